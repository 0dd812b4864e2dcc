package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// jsonObject has the field names of the API's description, so that the fakes are independent of the client libraries' types.
type jsonObject = map[string]any

// apiError is a handler's result for a response with an error status.
type apiError struct {
	status  int
	message string
}

// apiRequest is one authenticated request to the API.
type apiRequest struct {
	*http.Request
	responseHeader http.Header
	login          string
	jsonBody       jsonObject
	pull           *pullRequest // selected by the {n} wildcard of the route
}

// getField returns the value at path in the JSON body as text, or "" if it is absent.
func (r apiRequest) getField(path ...string) string {
	var value any = r.jsonBody
	for _, name := range path {
		parent, _ := value.(jsonObject)
		value = parent[name]
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// parseNumber returns 0 if digits is not an integer.
func parseNumber(digits string) int {
	number, _ := strconv.Atoi(digits)
	return number
}

// addRoute registers handler for pattern. The response is 404 unless a {n} wildcard is the number of a pull request or issue.
func (f *fakeForge) addRoute(pattern string, handler func(apiRequest) any) {
	f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		request := apiRequest{
			Request: r, responseHeader: w.Header(), login: f.authenticateRequest(r), pull: f.findPull(parseNumber(r.PathValue("n"))),
		}
		decodeErr := json.NewDecoder(r.Body).Decode(&request.jsonBody)
		var result any
		switch {
		case decodeErr != nil && r.Method != http.MethodGet:
			result = apiError{http.StatusBadRequest, "Problems parsing JSON"}
		case request.pull == nil && r.PathValue("n") != "":
			result = apiError{http.StatusNotFound, "Not Found"}
		default:
			result = handler(request)
		}
		w.Header().Set("Content-Type", "application/json")
		if apiErr, ok := result.(apiError); ok {
			w.WriteHeader(apiErr.status)
			result = jsonObject{"message": apiErr.message}
		}
		_ = json.NewEncoder(w).Encode(result) // the client reports a truncated response
	})
}

// selectPage returns the page of items that the query requests, and sets the pagination headers.
func (r apiRequest) selectPage(items []jsonObject) []jsonObject {
	query := r.URL.Query()
	page := max(parseNumber(query.Get("page")), 1)
	if page*pageSize < len(items) {
		query.Set("page", strconv.Itoa(page+1))
		if strings.HasPrefix(r.URL.Path, "/api/v4") {
			r.responseHeader.Set("X-Next-Page", query.Get("page"))
		}
		r.responseHeader.Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.EscapedPath(), query.Encode()))
	}
	return slicePage(items, (page-1)*pageSize)
}

// slicePage returns up to pageSize items from offset. The result is never nil, so it encodes as a JSON array.
func slicePage(items []jsonObject, offset int) []jsonObject {
	return append([]jsonObject{}, items[min(offset, len(items)):min(offset+pageSize, len(items))]...)
}

// renderList applies render to items, and omits the nil results.
func renderList[V any](items []V, render func(V) jsonObject) []jsonObject {
	objects := []jsonObject{}
	for _, item := range items {
		if object := render(item); object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// includeIf returns object if condition is true, and otherwise nil.
func includeIf(condition bool, object jsonObject) jsonObject {
	if !condition {
		return nil
	}
	return object
}

func selectValue[V any](condition bool, ifTrue, ifFalse V) V {
	if condition {
		return ifTrue
	}
	return ifFalse
}

func reverseList(objects []jsonObject) []jsonObject {
	slices.Reverse(objects)
	return objects
}

// findUserID returns 0 if login has no account.
func findUserID(login string) int { return slices.Index(logins, login) + 1 }

func findLogin(userID string) string { return logins[parseNumber(userID)-1] }

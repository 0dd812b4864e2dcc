package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

var allForgeKinds = []policies.ForgeKind{policies.GitHub, policies.GitLab, policies.Gitea}

// stubClient is a client of a stub server. It records retry delays instead of sleeping.
type stubClient struct {
	Forge
	requestCount atomic.Int64
	delays       []time.Duration
}

// newStubClient starts a server that sends responses in order, and an empty list for every later request.
func newStubClient(t *testing.T, kind policies.ForgeKind, token string, responses ...http.HandlerFunc) *stubClient {
	client := &stubClient{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if index := int(client.requestCount.Add(1)) - 1; index < len(responses) {
			responses[index](w, r)
		} else {
			fmt.Fprint(w, "[]")
		}
	}))
	t.Cleanup(server.Close)
	recordDelay := func(_ context.Context, delay time.Duration) error {
		client.delays = append(client.delays, delay)
		return nil
	}
	site := Site{Kind: kind, URL: parseBaseURL(server.URL), Project: "owner/name"}
	var err error
	client.Forge, err = site.newClientWithTransport(&transport{token: token, timeout: time.Minute, sleep: recordDelay})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// newResponse returns a handler whose Date header is Unix time 1000. headers alternates names and values.
func newResponse(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", time.Unix(1000, 0).UTC().Format(http.TimeFormat))
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestRetriesAndRateLimits(t *testing.T) {
	token := gittest.GenerateToken()
	abortConnection := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	const remaining, reset = "X-RateLimit-Remaining", "X-RateLimit-Reset"
	for name, test := range map[string]struct {
		response       http.HandlerFunc
		responseCount  int
		expectedDelays string
		expectedError  string
	}{
		"one server error":       {newResponse(502, "<html>"), 1, "[500ms]", ""},
		"an aborted connection":  {abortConnection, 1, "[500ms]", ""},
		"repeated server errors": {newResponse(500, ""), 3, "[500ms 1s]", "returned HTTP 500"},
		"Retry-After":            {newResponse(429, "", "Retry-After", "7"), 1, "[7s]", ""},
		"GitHub's quota":         {newResponse(403, "{}", remaining, "0", reset, "1030"), 1, "[30s]", ""},
		"GitLab's quota":         {newResponse(429, "", "RateLimit-Remaining", "0", "RateLimit-Reset", "1012"), 1, "[12s]", ""},
		"a secondary rate limit": {newResponse(403, `{"message": "You have exceeded a secondary rate limit"}`), 1, "[1m0s]", ""},
		"a long rate limit":      {newResponse(403, "{}", remaining, "0", reset, "4000"), 1, "[]", "resets in 50m"},
		"the end of the quota":   {newResponse(200, "[]", remaining, "0", reset, "4000"), 1, "[]", ""},
		"no access":              {newResponse(403, `{"message": "not for `+token+`"}`), 1, "[]", "403: not for [token]"},
		"an empty body":          {newResponse(200, ""), 3, "[500ms 1s]", "not JSON"},
		"a sign-in page":         {newResponse(200, "<html>"), 3, "[500ms 1s]", "not JSON"},
		"a null list":            {newResponse(200, "null"), 1, "[]", ""},
		"null objects":           {newResponse(200, `[{"user": null, "author": null, "head": null}]`), 1, "[]", ""},
	} {
		for _, kind := range allForgeKinds {
			client := newStubClient(t, kind, token, slices.Repeat([]http.HandlerFunc{test.response}, test.responseCount)...)
			_, err := client.ListOpenPullRequests(t.Context(), "")
			if delays := fmt.Sprint(client.delays); delays != test.expectedDelays {
				t.Errorf("%s on %s: the delays are %s, expected %s", name, kind, delays, test.expectedDelays)
			}
			if (err == nil) != (test.expectedError == "") || !strings.Contains(fmt.Sprint(err), test.expectedError) {
				t.Errorf("%s on %s: the error is %v, expected %q", name, kind, err, test.expectedError)
			}
			if err != nil && problem.Classify(err).Kind != problem.Blocked {
				t.Errorf("%s on %s: the error %v is not of kind Blocked", name, kind, err)
			}
		}
	}
}

func TestPostIsRetriedOnlyAfterRateLimit(t *testing.T) {
	for _, kind := range allForgeKinds {
		client := newStubClient(t, kind, "token", newResponse(429, "", "Retry-After", "1"), newResponse(502, ""))
		err := client.CreateComment(t.Context(), PullRequest{Number: 1}, "text")
		if HTTPStatus(err) != 502 || client.requestCount.Load() != 2 {
			t.Errorf("%s: %d requests returned %v, expected 2 requests and HTTP 502", kind, client.requestCount.Load(), err)
		}
	}
}

func TestRedirectsMustKeepOriginAndMethod(t *testing.T) {
	var wasOtherServerCalled atomic.Bool
	otherServer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { wasOtherServerCalled.Store(true) }))
	defer otherServer.Close()
	for _, kind := range allForgeKinds {
		client := newStubClient(t, kind, "token", newResponse(307, "", "Location", otherServer.URL))
		if _, err := client.ListOpenPullRequests(t.Context(), ""); err == nil || wasOtherServerCalled.Load() {
			t.Errorf("%s followed a redirect to another origin: %v", kind, err)
		}
		client = newStubClient(t, kind, "token", newResponse(301, "", "Location", "/renamed"), func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.Header.Get("Authorization"), " token") {
				fmt.Fprint(w, "[{}]")
			}
		})
		if pulls, err := client.ListClosedPullRequests(t.Context(), ""); len(pulls) != 1 {
			t.Errorf("%s did not follow a redirect to a renamed repository: %v", kind, err)
		}
		client = newStubClient(t, kind, "token", newResponse(301, "", "Location", "/renamed"), newResponse(200, "{}"))
		if client.CreateComment(t.Context(), PullRequest{Number: 1}, "text") == nil {
			t.Errorf("%s reported success for a POST that was redirected to a GET", kind)
		}
	}
}

func TestUnresponsiveServerTimesOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	skipSleep := func(context.Context, time.Duration) error { return nil }
	site := Site{Kind: policies.Gitea, URL: parseBaseURL(server.URL), Project: "a/b"}
	client, err := site.newClientWithTransport(&transport{token: "token", timeout: time.Millisecond, sleep: skipSleep})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.ListOpenPullRequests(t.Context(), ""); !strings.Contains(fmt.Sprint(err), "did not respond within 1ms") {
		t.Errorf("the error is %v, expected a timeout", err)
	}
}

func TestGraphQLErrorIsNotDecodedAsEmptyList(t *testing.T) {
	for _, body := range []string{`{"data": null, "errors": [{"type": "NOT_FOUND", "message": "gone"}]}`, `{"data": {"repository": null}}`, `{}`} {
		client := newStubClient(t, policies.GitHub, "token", newResponse(200, body))
		if _, err := client.ListThreads(t.Context(), PullRequest{Number: 1}); err == nil {
			t.Errorf("ListThreads returned no error for the response %s", body)
		}
	}
}

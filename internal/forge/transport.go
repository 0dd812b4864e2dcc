package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/version"
)

const (
	maxAttempts    = 3
	maxRedirects   = 5
	attemptTimeout = 20 * time.Second
	// maxTotalDelay limits the sum of the retry delays of one request.
	maxTotalDelay    = 90 * time.Second
	maxResponseBytes = 64 << 20
)

// httpError is a response with a status of 400 or above.
type httpError struct {
	status  int
	message string
}

func (e *httpError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the forge returned HTTP %d: %s", e.status, e.message), ": ")
}

// HTTPStatus returns the status with which the forge rejected a request. It returns 0 for
// any other err, including a rate limit.
func HTTPStatus(err error) int {
	if httpErr, ok := errors.AsType[*httpError](err); ok {
		return httpErr.status
	}
	return 0
}

// transport adds the token to each request; no API library has access to it. It sends requests only
// to origin, retries idempotent ones, and converts every failed response to an error, so that the
// three clients behave identically.
type transport struct {
	origin     *url.URL
	token      string
	authScheme string        // precedes token in the Authorization header
	timeout    time.Duration // of one attempt
	sleep      func(context.Context, time.Duration) error
}

func (t *transport) newHTTPClient() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: checkRedirect}
}

// checkRedirect rejects a redirect that changes the method, since a write that became a GET would appear to succeed.
func checkRedirect(request *http.Request, previousRequests []*http.Request) error {
	if len(previousRequests) > maxRedirects || request.Method != previousRequests[0].Method {
		return problem.Blockedf("the repository has moved").WithNextStep("git remote set-url origin NEW-URL")
	}
	return nil
}

// Sleep waits for duration. It returns the cause of ctx if ctx is done first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	requestBody, err := readRequestBody(request)
	if err != nil {
		return nil, err
	}
	if !isSameOrigin(request.URL, t.origin) {
		return nil, problem.Blockedf("the forge redirects to another origin, and the token is only for %s", t.origin.Host)
	}
	// A POST that failed may still have taken effect. The GraphQL mutations of this package are idempotent.
	isIdempotent := request.Method != http.MethodPost || strings.HasSuffix(request.URL.Path, "/graphql")
	var totalDelay time.Duration
	for attempt := 1; ; attempt++ {
		response, err := t.sendOnce(request, requestBody)
		if err == nil {
			return response, nil
		}
		delay := (time.Second << attempt) / 4
		shouldRetry := isIdempotent && HTTPStatus(err)/100 != 4
		if rateLimit, ok := errors.AsType[*rateLimitError](err); ok {
			delay = rateLimit.delay
			shouldRetry = true
		}
		totalDelay += delay
		if !shouldRetry || attempt == maxAttempts || totalDelay > maxTotalDelay || request.Context().Err() != nil {
			return nil, t.wrapBlocked(err)
		}
		if err := t.sleep(request.Context(), delay); err != nil {
			return nil, err
		}
	}
}

// readRequestBody reads and closes the body of request, so that each attempt can send it.
func readRequestBody(request *http.Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	body, readErr := io.ReadAll(request.Body)
	return body, errors.Join(readErr, request.Body.Close())
}

func (t *transport) wrapBlocked(err error) error {
	if HTTPStatus(err) == http.StatusUnauthorized {
		return problem.Blockedf("%w", err).WithNextStep("renew the token for " + t.origin.Host)
	}
	return problem.Blockedf("%w", err)
}

// sendOnce makes one attempt, and returns a validated response whose body is buffered.
func (t *transport) sendOnce(originalRequest *http.Request, requestBody []byte) (*http.Response, error) {
	timeoutErr := fmt.Errorf("the forge did not respond within %s", t.timeout)
	ctx, cancel := context.WithTimeoutCause(originalRequest.Context(), t.timeout, timeoutErr)
	defer cancel()
	request := originalRequest.Clone(ctx)
	request.Body = nil
	request.ContentLength = int64(len(requestBody))
	if len(requestBody) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(requestBody))
	}
	request.Header.Set("Authorization", t.authScheme+" "+t.token)
	request.Header.Set("User-Agent", "sentinel/"+version.Sentinel)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	responseBody, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	_ = response.Body.Close() // the result of the read decides
	if err != nil {
		return nil, err
	}
	response.Request = originalRequest
	response.Body = io.NopCloser(bytes.NewReader(responseBody))
	if err := t.validateResponse(response, responseBody); err != nil {
		return nil, err
	}
	return response, nil
}

// validateResponse returns an error for a failed response, and for one that an API library could decode as an empty list.
func (t *transport) validateResponse(response *http.Response, body []byte) error {
	isRedirect := response.StatusCode >= http.StatusMultipleChoices && response.Header.Get("Location") != ""
	isEmptyWriteResponse := len(body) == 0 && response.Request.Method != http.MethodGet
	switch {
	case len(body) > maxResponseBytes:
		return fmt.Errorf("the forge's response is larger than the limit of %d MiB", maxResponseBytes>>20)
	case isRateLimited(response, body):
		return &rateLimitError{delay: parseRateLimitDelay(response.Header)}
	case response.StatusCode >= http.StatusBadRequest:
		message := strings.ReplaceAll(extractErrorMessage(body), t.token, "[token]")
		return &httpError{status: response.StatusCode, message: text.Truncate(message, 300)}
	case isRedirect, isEmptyWriteResponse, json.Valid(body):
		return nil
	}
	return errors.New("the forge's response is not JSON")
}

// extractErrorMessage joins the message, error and errors fields of a JSON body. It returns "" for
// any other body, such as the HTML page of a proxy.
func extractErrorMessage(body []byte) string {
	var fields struct{ Message, Error, Errors json.RawMessage }
	_ = json.Unmarshal(body, &fields)
	var messages []string
	for _, field := range []json.RawMessage{fields.Message, fields.Error, fields.Errors} {
		message := string(field)
		_ = json.Unmarshal(field, &message) // a field that is not a string remains JSON text
		if message != "" && message != "null" {
			messages = append(messages, message)
		}
	}
	return strings.Join(messages, " ")
}

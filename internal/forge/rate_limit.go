package forge

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// rateLimitError is a response that tells the client to retry after delay.
type rateLimitError struct{ delay time.Duration }

func (e *rateLimitError) Error() string {
	return fmt.Sprintf("the forge's rate limit resets in %s", e.delay.Round(time.Second))
}

// isRateLimited reports whether response is a rate limit. Besides 429, GitHub uses 403, and 200 in GraphQL.
func isRateLimited(response *http.Response, body []byte) bool {
	hasRetryAfter := response.Header.Get("Retry-After") != ""
	switch {
	case response.StatusCode == http.StatusTooManyRequests:
		return true
	case response.StatusCode == http.StatusForbidden:
		return isQuotaExhausted(response.Header) || hasRetryAfter || bytes.Contains(body, []byte("rate limit"))
	case response.StatusCode == http.StatusServiceUnavailable && hasRetryAfter:
		return true
	}
	return isQuotaExhausted(response.Header) && bytes.Contains(body, []byte(`"RATE_LIMIT`))
}

func isQuotaExhausted(header http.Header) bool {
	return cmp.Or(header.Get("X-RateLimit-Remaining"), header.Get("RateLimit-Remaining")) == "0"
}

// parseRateLimitDelay returns the time until a rate limit resets, or one minute if header does not specify it.
func parseRateLimitDelay(header http.Header) time.Duration {
	serverTime, err := http.ParseTime(header.Get("Date")) // the local clock may differ
	if err != nil {
		serverTime = time.Now()
	}
	retryAfter := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(retryAfter, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if retryTime, err := http.ParseTime(retryAfter); err == nil {
		return max(retryTime.Sub(serverTime), 0)
	}
	resetTimestamp, err := strconv.ParseInt(cmp.Or(header.Get("X-RateLimit-Reset"), header.Get("RateLimit-Reset")), 10, 64)
	if err == nil && isQuotaExhausted(header) {
		return max(time.Unix(resetTimestamp, 0).Sub(serverTime), time.Second)
	}
	return time.Minute
}

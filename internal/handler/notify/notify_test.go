package notify_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/handler/notify"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

func TestWebhook(t *testing.T) {
	received := make(chan notify.Notification, 4)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved-password" {
			http.Redirect(w, r, "/password", http.StatusTemporaryRedirect)
			return
		}
		var notification notify.Notification
		if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
			t.Error(err)
		}
		received <- notification
	}))
	defer server.Close()
	repo, effective := gittest.New(t).Open(), &rules.Rules{Policy: policies.Default()}
	effective.Policy.Approval.Notify.Webhook = "$REVIEW_WEBHOOK"
	send := func(address string) error {
		t.Setenv("REVIEW_WEBHOOK", address)
		return notify.Send(t.Context(), repo, effective, notify.Notification{Text: "Review", Branch: "fix", Next: "sentinel approve `<!channel>"})
	}
	requireError := func(address, expected string) {
		t.Helper()
		if err := send(address); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "password") {
			t.Errorf("%q gives %v; expected %q, without the address", address, err, expected)
		}
	}

	if err := send(server.URL + "/password"); err != nil {
		t.Fatal(err)
	}
	if notification := <-received; notification.Branch != "fix" || notification.Text != "Review: `sentinel approve '&lt;!channel&gt;`" {
		t.Errorf("received %+v", notification)
	}
	requireError("", "REVIEW_WEBHOOK is not set")
	requireError("::password", "not a URL")
	requireError(server.URL+"/moved-password", "answered 307")
	if len(received) > 0 {
		t.Error("the redirect was followed")
	}
}

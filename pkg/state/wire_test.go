package state

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/cloud"
)

// The sandbox shares the caller's clock, so this takes a server with one of its own.
func TestLeaseAgeIsByS3sClock(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusPreconditionFailed)
			_, _ = io.WriteString(w, "<Error><Code>PreconditionFailed</Code></Error>")
			return
		}
		now := time.Now().Add(-time.Hour).UTC()
		w.Header().Set("Date", now.Format(http.TimeFormat))
		w.Header().Set("Last-Modified", now.Add(-5*time.Second).Format(http.TimeFormat))
		w.Header().Set("ETag", `"1"`)
		_, _ = io.WriteString(w, `{"nonce": "theirs"}`)
	}))
	defer server.Close()

	b := &bucket{name: "ours", owner: sandbox.AccountID}
	b.clients.Store(cloud.Connect(aws.Config{BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}, "us-east-1", false))
	_, err := takeLease(ctx, b, "c.lock")
	if held, ok := errors.AsType[*HeldError](err); !ok || held.LapsesIn != leaseTerm-5*time.Second {
		t.Errorf("got %v", err)
	}
}

package client

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/monitord/monitord/internal/upload"
)

// Whatever else answers at the address must not pass for a daemon that has stored the rows.
func TestOnlyStoredIsSuccess(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"is not monitord's": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Log in") },
		"did not say":       func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		"302 Found":         func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"no answer":         func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := httptest.NewServer(handler)
		c, err := New(server.URL, "", "")
		if err == nil {
			_, err = c.SendPart(t.Context(), "s", upload.Part{}, 0)
		}
		if server.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTLSTokenAndPath(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%q", r.Header.Get("Authorization")+" "+r.RequestURI)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for caFile, want := range map[string]string{
		authority: "Bearer t /prefix/api/v1/monitors/a%2Fb%3F/%2E%2E <nil>",
		"":        "--ca",
	} {
		c, err := New(server.URL+"/prefix/", "t", caFile)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintln(Get[string](t.Context(), c, Path("monitors", "a/b?", ".."), nil)); !strings.Contains(got, want) {
			t.Errorf("got %s", got)
		}
	}
}

package outbound

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/monitord/monitord/config"
)

func TestOnlyTheNamedAuthorityIsTrustedAndErrorsHoldNoSecret(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, r.Header.Get("Authorization")+" and more") //nolint:errcheck // the client checks it
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	post := func(credentials config.Credentials) ([]byte, error) {
		client, err := New(config.Secret(server.URL+"/hush?key=hush"), credentials)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		return client.Post(t.Context(), "", nil, nil, int64(len("Bearer hush")))
	}
	if answer, err := post(config.Credentials{Token: "hush", CA: config.Path(ca)}); err != nil || string(answer) != "Bearer hush" {
		t.Errorf("with the authority: %q, %v", answer, err)
	}
	if _, err := post(config.Credentials{Token: "hush"}); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("without it: %v", err)
	}
}

package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/monitord/monitord/internal/present/web"
)

// stopPatience is how long a stop waits for the requests under way.
const stopPatience = 5 * time.Second

func (d *Daemon) serveHTTP(context.Context) error {
	listener, err := net.Listen("tcp", d.options.Listen)
	if err != nil {
		return fmt.Errorf("%w; --listen gives the API another address", err)
	}
	server := web.NewServer(d, web.Options{Version: d.options.Version, Metrics: d.metricsHandler(), Log: d.log})
	serve := server.Serve
	d.url = "http://" + listener.Addr().String()
	if server.TLSConfig = d.serverTLS(); server.TLSConfig != nil {
		serve = func(l net.Listener) error { return server.ServeTLS(l, "", "") }
		d.url = "https://" + listener.Addr().String()
	}
	go func() {
		if err := serve(listener); !errors.Is(err, http.ErrServerClosed) {
			d.fail(err)
		}
	}()
	d.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
	})
	return nil
}

// serverTLS presents the certificate of the latest reload, or is nil.
func (d *Daemon) serverTLS() *tls.Config {
	if d.Config().Access.TLS == nil {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return d.settings.Load().certificate, nil }}
}

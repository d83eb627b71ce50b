package daemon

import (
	"net"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/monitord/monitord/internal/base/testenv"
)

// nodeOptions describe an outside NATS server, with the settings that one has out of the box.
type nodeOptions struct {
	Name, Dir, Token, Routes string
	Port, ClusterPort        int
}

func startNode(o nodeOptions) *server.Server {
	options := &server.Options{ServerName: o.Name, Host: "127.0.0.1", Port: o.Port, JetStream: true, StoreDir: o.Dir, Authorization: o.Token, NoSigs: true}
	if o.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	if o.Routes != "" {
		options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: o.ClusterPort}
		options.Routes = server.RoutesFromStr(o.Routes)
	}
	node := testenv.Must(server.NewServer(options))
	node.Start()
	return node
}

// outside is a NATS server in this process, which can go away and come back.
type outside struct {
	*server.Server
	options nodeOptions
}

func startOutside(t testing.TB, token string) *outside {
	o := &outside{options: nodeOptions{Dir: t.TempDir(), Token: token}}
	o.start()
	o.options.Port = o.Addr().(*net.TCPAddr).Port
	t.Cleanup(o.stop)
	return o
}

func (o *outside) start() { o.Server = startNode(o.options) }

func (o *outside) stop() {
	o.Shutdown()
	o.WaitForShutdown()
}

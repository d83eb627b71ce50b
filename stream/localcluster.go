package stream

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// LocalCluster is three NATS nodes on loopback, for trying out and testing several workers.
// Every client has the daemon's own rights there.
type LocalCluster struct{ Nodes []*server.Server }

// StartLocalCluster returns once the nodes have a leader. They take clients on port and the
// two after it, or on any free ports if it is 0.
func StartLocalCluster(ctx context.Context, dir string, port int, log *slog.Logger) (*LocalCluster, error) {
	const size, loopback = 3, "127.0.0.1"
	// Each node must be told the others' ports before any has started.
	routes, reserved := make([]*url.URL, size), make([]net.Listener, size)
	for i := range routes {
		l, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		routes[i], reserved[i] = &url.URL{Scheme: "nats", Host: l.Addr().String()}, l
	}
	c := &LocalCluster{}
	for i, l := range reserved {
		name := "nats-" + strconv.Itoa(i)
		options := &server.Options{
			ServerName: name, Host: loopback, Port: server.RANDOM_PORT, NoSigs: true, MaxPayload: maxPayload,
			JetStream: true, StoreDir: filepath.Join(dir, name), JetStreamMaxStore: 1 << 50,
			Cluster: server.ClusterOpts{Name: "monitord", Host: loopback, Port: l.Addr().(*net.TCPAddr).Port}, Routes: routes,
		}
		if port != 0 {
			options.Port = port + i
		}
		node, err := server.NewServer(options)
		if err != nil {
			c.Close()
			return nil, err
		}
		logger := &serverLog{log: log.With("component", name)}
		logger.hushed.Store(true) // about the nodes that have not started yet
		defer logger.hushed.Store(false)
		node.SetLogger(logger, false, false)
		l.Close()
		node.Start()
		c.Nodes = append(c.Nodes, node)
		if err := logger.fatal(); err != nil {
			c.Close()
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for ctx.Err() == nil {
		for _, node := range c.Nodes {
			if node.JetStreamIsLeader() && len(node.JetStreamClusterPeers()) == size {
				return c, nil
			}
		}
		time.Sleep(retryPause)
	}
	c.Close()
	return nil, ctx.Err()
}

// URLs is what to give a client.
func (c *LocalCluster) URLs() string {
	urls := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		urls[i] = node.ClientURL()
	}
	return strings.Join(urls, ",")
}

// Close stops the nodes.
func (c *LocalCluster) Close() {
	for _, node := range c.Nodes {
		node.Shutdown()
		node.WaitForShutdown()
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/daemon"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

type clusterCommand struct {
	Config     string `short:"c" required:"" placeholder:"FILE" help:"The config file."`
	Data       string `default:"monitord-cluster" placeholder:"DIR" help:"The folder for the data of every node and worker. Default: ${default}"`
	Port       uint16 `default:"9750" placeholder:"PORT" help:"The first worker's port; the second takes the next. 0 picks free ones. Default: ${default}"`
	NATSPort   uint16 `name:"nats-port" default:"4222" placeholder:"PORT" help:"The first NATS node's port; the others take the next. 0 picks free ones. Default: ${default}"`
	Partitions int    `default:"4" placeholder:"N" help:"Into how many parts the monitors are divided. Default: ${default}"`
	loggingFlags
}

func (cmd *clusterCommand) Run(ctx context.Context, c *console) error {
	const workers = 2
	if cmd.Partitions < 1 || cmd.Partitions > catalog.MaxPartitions {
		return usagef("--partitions must be between 1 and %d", catalog.MaxPartitions)
	}
	settings, err := config.Load(cmd.Config)
	if err != nil {
		return err
	}
	if len(settings.Access.Tokens) > 0 {
		return errors.New("the trial cluster's NATS lets anyone on this machine in, whatever access.tokens says: remove them, or use serve")
	}
	lock, err := store.Lock(cmd.Data)
	if err != nil {
		return err
	}
	defer lock.Close()
	log := cmd.logger(c)
	nodes, err := stream.StartLocalCluster(ctx, cmd.Data, int(cmd.NATSPort), log)
	if err != nil {
		return err
	}
	defer nodes.Close()

	running, ctx := errgroup.WithContext(ctx)
	var urls []string
	for i := range workers {
		name, port := fmt.Sprint("worker-", i), int(cmd.Port)
		if port != 0 {
			port += i
		}
		d, err := daemon.Start(ctx, daemon.Options{
			ConfigFile: cmd.Config, Dir: filepath.Join(cmd.Data, name), Listen: net.JoinHostPort("127.0.0.1", strconv.Itoa(port)),
			NATSURL: nodes.URLs(), Partitions: cmd.Partitions, Replicas: len(nodes.Nodes), Version: buildVersion(), Log: log.With("component", name),
		})
		running.Go(func() error {
			if err != nil {
				return err
			}
			select {
			case <-ctx.Done():
			case <-d.Done():
			}
			return d.Close()
		})
		if err != nil {
			return running.Wait()
		}
		urls = append(urls, d.URL())
	}
	c.notef("Workers: %s\nNATS: %s\nCtrl-C stops them all.", strings.Join(urls, " "), nodes.URLs())
	return running.Wait()
}

package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
)

type backupCommand struct {
	File string `arg:"" help:"Where to write the backup. An existing file is replaced only by a complete one."`
	daemonFlags
}

func (b *backupCommand) Run(ctx context.Context, c *console) error {
	daemon, err := b.client()
	if err != nil {
		return err
	}
	body, err := daemon.Open(ctx, client.Request{Method: http.MethodGet, Path: "/backup", Slow: true})
	if err != nil {
		return err
	}
	defer body.Close()
	partial, err := os.CreateTemp(filepath.Dir(b.File), filepath.Base(b.File)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	var size int64
	for err == nil {
		var n int64
		n, err = io.CopyN(partial, body, 1<<20)
		size += n
		c.progressf("%s bytes", plain.Count(size))
	}
	if errors.Is(err, io.EOF) {
		_, err = zip.NewReader(partial, size) // its index comes last
	}
	if err != nil {
		return fmt.Errorf("the backup was cut short; the daemon's log may say why: %w", err)
	}
	if err := errors.Join(partial.Sync(), partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), b.File); err != nil {
		return err
	}
	return c.sayf("Wrote %s (%s bytes).", b.File, plain.Count(size))
}

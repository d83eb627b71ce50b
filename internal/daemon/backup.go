package daemon

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/stream"
)

var askSnapshot = define("snapshot", func(s *shift, ctx context.Context, _ none) (none, error) {
	return none{}, s.snapshot(ctx)
})

// Backup writes an archive that Restore reads. Observations keep arriving meanwhile.
func (d *Daemon) Backup(ctx context.Context, w io.Writer) error {
	defer d.pin(ctx)()
	for partition := range d.partitions() {
		if _, err := askSnapshot.ask(ctx, d, partition, none{}); err != nil {
			return err
		}
	}
	log := d.bus.Log(stream.Observations)
	state, err := log.State(ctx)
	if err != nil {
		return err
	}
	covered, err := d.bus.Covered(ctx, state.ID, d.partitions())
	if err != nil {
		return err
	}
	return d.bus.Backup(ctx, w, covered+1)
}

// offline reaches a data folder's NATS without counting, publishing or listening.
func offline(ctx context.Context, options Options) (*Daemon, error) {
	d := newDaemon(options)
	d.settings.Store(&settings{Config: options.Config})
	if options.Config == nil {
		d.settings.Store(&settings{Config: &config.Config{}})
	}
	if err := d.connect(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Restore loads a backup into an empty data folder, or an outside NATS that has none of monitord's
// streams. The next Start rebuilds the stores from it.
func Restore(ctx context.Context, options Options, path string) error {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return fmt.Errorf("%s is cut short, or not a backup of monitord", path)
	} else if err != nil {
		return err
	}
	defer archive.Close()
	// A store that is ahead of the restored stream would stop its partition.
	entries, _ := os.ReadDir(options.Dir)
	for _, entry := range entries {
		if old, _ := filepath.Match("partition-*", entry.Name()); old {
			return fmt.Errorf("%s already holds a daemon's data: restore into an empty folder", options.Dir)
		}
	}
	d, err := offline(ctx, options)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.bus.Restore(ctx, &archive.Reader)
}

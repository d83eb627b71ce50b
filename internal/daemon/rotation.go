package daemon

import (
	"context"
	"time"

	"github.com/monitord/monitord/internal/base/wait"
)

const rotationEvery = 2 * time.Second

// followRotation puts in force the secrets and certificates whose files have changed, until ctx ends.
func (d *Daemon) followRotation(ctx context.Context) {
	for wait.For(ctx, rotationEvery) {
		d.troubles.report("secret files, which stay as they were", d.rotate())
	}
}

func (d *Daemon) rotate() error {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	c, err := d.Config().Rotated()
	if c == nil {
		return err
	}
	next, err := d.loadSettings(c)
	if err == nil {
		d.replaceSettings(next)
		d.log.Info("read the secret files again")
	}
	return err
}

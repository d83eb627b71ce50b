package daemon

import (
	"context"

	"github.com/monitord/monitord/internal/engine"
)

var askFlags = define("flags", func(s *shift, _ context.Context, _ none) (map[string]engine.Flags, error) {
	return inTurns(s.worker, func(r *replica, pause func()) (map[string]engine.Flags, error) {
		return r.engine.Flags(pause), nil
	})
})

// Flags has those of every monitor, from all partitions.
func (d *Daemon) Flags(ctx context.Context) (map[string]engine.Flags, error) {
	all := map[string]engine.Flags{}
	for partition := range d.partitions() {
		found, err := askFlags.ask(ctx, d, partition, none{})
		if err != nil {
			return nil, err
		}
		for name, flags := range found {
			flags.Add(all[name])
			all[name] = flags
		}
	}
	return all, nil
}

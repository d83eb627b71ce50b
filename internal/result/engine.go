package result

import (
	"context"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/engine"
)

// OfEngine reads an engine that nothing else is using. It blinds nothing: whoever ran it had the data.
func OfEngine(e *engine.Engine) Reader {
	return Reader{
		Source: engineSource{e}, Renderer: NewRenderer(),
		Sees: func(context.Context, *config.Monitor) (bool, error) { return true, nil },
	}
}

type engineSource struct{ engine *engine.Engine }

func (s engineSource) Monitors(ctx context.Context) ([]engine.Status, error) {
	return s.engine.Monitors(), ctx.Err()
}

func (s engineSource) Query(ctx context.Context, q Query) (View, error) {
	if err := ctx.Err(); err != nil {
		return View{}, err
	}
	return q.Run(s.engine)
}

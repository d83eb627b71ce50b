package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/result"
)

// failoverPatience is how long a question waits for its partition to get an owner.
const failoverPatience = 15 * time.Second

// question is something that only a partition's owner can answer. Asking twice does no harm.
type question[Q, A any] struct {
	name   string
	answer func(*shift, context.Context, Q) (A, error)
}

// answerers holds every question by name, for calls from other workers.
var answerers = map[string]func(*shift, context.Context, jsontext.Value) (jsontext.Value, error){}

func define[Q, A any](name string, answer func(*shift, context.Context, Q) (A, error)) question[Q, A] {
	answerers[name] = func(s *shift, ctx context.Context, encoded jsontext.Value) (jsontext.Value, error) {
		var q Q
		if err := json.Unmarshal(encoded, &q); err != nil {
			return nil, err
		}
		a, err := answer(s, ctx, q)
		if err != nil {
			return nil, err
		}
		return json.Marshal(a, jsontext.AllowInvalidUTF8(true))
	}
	return question[Q, A]{name, answer}
}

// none is the argument or the answer of a question that needs none.
type none struct{}

// ask waits out a change of owner.
func (q question[Q, A]) ask(ctx context.Context, d *Daemon, partition int, argument Q) (a A, err error) {
	var giveUp time.Time
	err = retry(ctx, func(err error) bool {
		if giveUp.IsZero() {
			giveUp = time.Now().Add(failoverPatience)
		}
		return errors.Is(err, errUnavailable) && d.ctx.Err() == nil && time.Now().Before(giveUp)
	}, func() error {
		a, err = q.askOnce(ctx, d, partition, argument)
		return err
	})
	return a, err
}

func (q question[Q, A]) askOnce(ctx context.Context, d *Daemon, partition int, argument Q) (a A, err error) {
	if s := d.shiftOf(partition); s != nil {
		return q.answer(s, ctx, argument)
	}
	if d.leases == nil {
		return a, errUnavailable
	}
	c := call{Partition: partition, Question: q.name, Argument: canonical.JSON(argument)}
	if deadline, ok := ctx.Deadline(); ok {
		c.Milliseconds = max(time.Until(deadline).Milliseconds(), 1)
	}
	var encoded []byte
	owner, err := d.leases.Owner(ctx, partition)
	if err == nil {
		encoded, err = d.bus.Call(ctx, owner, canonical.JSON(c))
	}
	var r reply
	if err == nil {
		err = json.Unmarshal(encoded, &r)
	}
	switch {
	case err != nil:
		return a, fmt.Errorf("%w (%w)", errUnavailable, err)
	case r.Error != nil:
		return a, r.Error
	}
	return a, json.Unmarshal(r.Answer, &a)
}

type call struct {
	Partition    int            `json:"partition"`
	Question     string         `json:"question"`
	Argument     jsontext.Value `json:"argument"`
	Milliseconds int64          `json:"milliseconds,omitzero"` // how long the caller will wait
}

type reply struct {
	Answer jsontext.Value `json:"answer,omitzero"`
	Error  *remoteError   `json:"error,omitzero"`
}

// errorKinds are the errors that errors.Is still finds after a call.
var errorKinds = []error{errUnavailable, errStopped, web.ErrInvalid, catalog.ErrNotFound, catalog.ErrConflict, result.ErrBadQuery}

type remoteError struct {
	Text string `json:"text"`
	Kind string `json:"kind,omitzero"`
}

func (e *remoteError) Error() string        { return e.Text }
func (e *remoteError) Is(target error) bool { return e.Kind == target.Error() }

func (d *Daemon) answerCall(ctx context.Context, request []byte) []byte {
	answer, err := d.answerTo(ctx, request)
	if err == nil {
		return canonical.JSON(reply{Answer: answer})
	}
	failure := &remoteError{Text: err.Error()}
	if ctx.Err() != nil {
		err = errUnavailable
	}
	if i := slices.IndexFunc(errorKinds, func(kind error) bool { return errors.Is(err, kind) }); i >= 0 {
		failure.Kind = errorKinds[i].Error()
	}
	return canonical.JSON(reply{Error: failure})
}

func (d *Daemon) answerTo(ctx context.Context, request []byte) (jsontext.Value, error) {
	var c call
	if json.Unmarshal(request, &c) != nil || answerers[c.Question] == nil || c.Partition < 0 || c.Partition >= len(d.held) {
		return nil, errors.New("the workers don't understand each other: run one version of monitord")
	}
	s := d.shiftOf(c.Partition)
	if s == nil {
		return nil, errUnavailable
	}
	if c.Milliseconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(c.Milliseconds)*time.Millisecond)
		defer cancel()
	}
	return answerers[c.Question](s, ctx, c.Argument)
}

package main

import (
	"context"
	"errors"
	"net/http"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/daemon"
)

type verifyCommand struct {
	Data string `placeholder:"DIR" help:"The data folder of a daemon that has stopped. Default: ask the running daemon."`
	jsonFlag
	daemonFlags
}

func (v *verifyCommand) Run(ctx context.Context, c *console) error {
	results, err := v.verify(ctx)
	if err != nil {
		return err
	}
	var verdict error
	for _, r := range results {
		if len(r.Problems) > 0 {
			verdict = errors.New("the verification failed")
		}
		if err := v.print(c, r); err != nil {
			return err
		}
	}
	return verdict
}

func (v *verifyCommand) verify(ctx context.Context) ([]api.Verification, error) {
	if v.Data != "" {
		return daemon.VerifyFolder(ctx, v.Data)
	}
	running, err := v.client()
	if err != nil {
		return nil, err
	}
	answer, err := client.Do[api.Verifications](ctx, running, client.Request{Method: http.MethodPost, Path: "/verify", Slow: true})
	return answer.Partitions, err
}

func (v *verifyCommand) print(c *console, r api.Verification) (err error) {
	switch {
	case v.JSON:
		return printJSON(c, r)
	case len(r.Problems) > 0:
		for _, problem := range r.Problems {
			err = errors.Join(err, c.sayf("Partition %d: %s.", r.Partition, problem))
		}
		return err
	case r.From > r.To:
		return c.sayf("Partition %d: the store is sound, and equals its snapshot. No later message is kept to recompute from.", r.Partition)
	}
	return c.sayf("Partition %d: the store is sound. Messages %d to %d give the same state and the same %s.",
		r.Partition, r.From, r.To, plain.Counted(r.Decisions, "decision"))
}

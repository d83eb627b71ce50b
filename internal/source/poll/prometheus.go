package poll

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/monitord/monitord/internal/base/outbound"
)

const maxAnswer = 64 << 20

// transport carries the requests of Prometheus's client library, with the config's credentials and our limits.
type transport struct {
	client *outbound.Client
	// settings go with every request.
	settings url.Values
}

// newAPI returns a client that looks back one step for a bare selector.
func newAPI(client *outbound.Client, step time.Duration) v1.API {
	seconds := strconv.Itoa(int(step.Seconds())) + "s"
	// VictoriaMetrics takes the lookback from step. Without nocache it moves a recent time into the past.
	return v1.NewAPI(transport{client, url.Values{"lookback_delta": {seconds}, "step": {seconds}, "nocache": {"1"}}})
}

func (t transport) URL(path string, _ map[string]string) *url.URL {
	return &url.URL{Path: path, RawQuery: t.settings.Encode()}
}

func (t transport) Do(ctx context.Context, r *http.Request) (*http.Response, []byte, error) {
	form, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, nil, err
	}
	body, err := t.client.Post(ctx, r.URL.Path, r.Header, form, maxAnswer)
	if len(body) == maxAnswer {
		return nil, nil, refusef("the answer is larger than %d MiB: select fewer series, or shorten every", maxAnswer>>20)
	}
	// With these two codes the body says what is wrong with the query.
	status, ok := errors.AsType[*outbound.StatusError](err)
	if ok && (status.Code == http.StatusBadRequest || status.Code == http.StatusUnprocessableEntity) {
		return &http.Response{StatusCode: status.Code}, body, nil
	}
	return &http.Response{StatusCode: http.StatusOK}, body, err
}

// query evaluates PromQL at one time, and fails unless the answer is whole.
func query(ctx context.Context, server v1.API, promQL string, at time.Time) (model.Value, error) {
	return whole(server.Query(ctx, promQL, at))
}

func whole(value model.Value, warnings v1.Warnings, _ v1.Infos, err error) (model.Value, error) {
	if failure, ok := errors.AsType[*v1.Error](err); ok {
		switch failure.Type {
		case v1.ErrBadResponse:
			return nil, errors.New("the answer is not that of Prometheus's API: check the url")
		case v1.ErrExec:
			return nil, refusef("the query failed: %.500s", failure.Msg)
		default: // VictoriaMetrics has one type for a bad query and a store that is down
			return nil, fmt.Errorf("the server refused the query: %.500s", failure.Msg)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		switch {
		case strings.HasPrefix(warning, "PromQL info:"): // a hint; Prometheus 2.48 to 2.53 lists them as warnings
		case strings.HasPrefix(warning, "PromQL warning:"):
			err = refusef("the answer leaves out samples: %.500s", warning)
		default: // such as a remote store that is down, and will have the samples later
			return nil, fmt.Errorf("the answer may be incomplete: %.500s", warning)
		}
	}
	return value, err
}

package poll

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/internal/base/outbound"
)

const maxAnswer = 64 << 20

// prometheus is a server with Prometheus's query API.
type prometheus struct{ client *outbound.Client }

type answer struct {
	Status    string   `json:"status"`
	ErrorType string   `json:"errorType"`
	Error     string   `json:"error"`
	Warnings  []string `json:"warnings"`
	Data      struct {
		ResultType string         `json:"resultType"`
		Result     jsontext.Value `json:"result"`
	} `json:"data"`
}

// A series has Value in an instant vector, and Values in a range vector.
type series struct {
	Labels map[string]string `json:"metric"`
	Value  *sample           `json:"value"`
	Values []sample          `json:"values"`
}

type sample struct {
	at    int64 // Unix milliseconds
	value float64
}

func (s sample) finite() bool { return !math.IsNaN(s.value) && !math.IsInf(s.value, 0) }

// UnmarshalJSONFrom reads [seconds, "value"].
func (s *sample) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	var numbers []float64
	for _, want := range []jsontext.Kind{'[', '0', '"', ']'} {
		token, err := in.ReadToken()
		if err != nil {
			return err
		}
		if token.Kind() != want {
			return errors.New(`a sample is not [time, "value"]`)
		}
		if want == '0' || want == '"' {
			number, err := strconv.ParseFloat(token.String(), 64)
			if err != nil {
				return err
			}
			numbers = append(numbers, number)
		}
	}
	s.at, s.value = int64(math.Round(1000*numbers[0])), numbers[1]
	return nil
}

// query evaluates PromQL at one time. A lookback of zero leaves the server's own.
func (p prometheus) query(ctx context.Context, promQL string, at time.Time, lookback time.Duration) (result []series, err error) {
	form := url.Values{"query": {promQL}, "time": {strconv.FormatInt(at.Unix(), 10)}}
	if lookback > 0 {
		form.Set("lookback_delta", seconds(lookback))
	}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	body, err := p.client.Post(ctx, "api/v1/query", header, []byte(form.Encode()), maxAnswer)
	var a answer
	malformed := json.Unmarshal(body, &a) != nil
	switch {
	case len(body) == maxAnswer:
		return nil, refusef("the answer is larger than %d MiB: select fewer series, or shorten every", maxAnswer>>20)
	case a.ErrorType == "bad_data":
		// No step can work until the config is mended, so none is left out.
		return nil, fmt.Errorf("the query is not valid: %.500s", a.Error)
	case a.ErrorType == "execution":
		return nil, refusef("the query failed: %.500s", a.Error)
	case err != nil:
		return nil, err
	case malformed || a.Status != "success":
		return nil, errors.New("the answer is not that of Prometheus's API: check the url")
	case len(a.Warnings) > 0:
		return nil, fmt.Errorf("the answer may be incomplete: %.500s", a.Warnings[0])
	case a.Data.ResultType == "scalar":
		result = make([]series, 1)
		err = json.Unmarshal(a.Data.Result, &result[0].Value)
	default:
		err = json.Unmarshal(a.Data.Result, &result)
	}
	if err != nil {
		return nil, refusef("the query gives a %s that holds no numbers", a.Data.ResultType)
	}
	return result, nil
}

// seconds writes a PromQL duration, rounded up.
func seconds(d time.Duration) string { return fmt.Sprintf("%.0fs", math.Ceil(d.Seconds())) }

package review

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/internal/result"
)

// Latest keeps the last recommendation of each run of each study.
type Latest struct {
	// Records are in the order in which the runs first came.
	Records []result.Record
	places  map[run]int
}

type run struct {
	study  string
	number int
}

// Add takes records of any type, oldest first.
func (l *Latest) Add(records ...result.Record) {
	if l.places == nil {
		l.places = map[run]int{}
	}
	for _, r := range records {
		switch place, seen := l.places[run{r.Study, r.Run}]; {
		case r.Type != result.TypeRecommendation:
		case seen:
			l.Records[place] = r
		default:
			l.places[run{r.Study, r.Run}], l.Records = len(l.Records), append(l.Records, r)
		}
	}
}

// Read returns the last recommendation of each run in JSON Lines of records.
func Read(in io.Reader) ([]result.Record, error) {
	var latest Latest
	decoder := jsontext.NewDecoder(in)
	for count := 1; ; count++ {
		var r result.Record
		switch err := json.UnmarshalDecode(decoder, &r); {
		case errors.Is(err, io.EOF):
			return latest.Records, nil
		case err != nil:
			return nil, fmt.Errorf("record %d is not as replay --json or decisions --json prints it: %w", count, err)
		}
		latest.Add(r)
	}
}

package row

import (
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var errEncodedData = errors.New("the event's data_base64 must be the base64 of a JSON object")

// decodeData reads the last object again, with data in place, if it is a CloudEvent that has data_base64.
// SDKs write that for data which they were given as bytes.
func (o *objectReader) decodeData(object []byte) error {
	encoded := o.cells[len(o.fields)+encodedData]
	if encoded.Kind == Missing {
		return nil
	}
	data, err := base64.StdEncoding.AppendDecode(nil, encoded.Text)
	if value := jsontext.Value(data); err != nil || !value.IsValid() || value.Kind() != '{' {
		return errEncodedData
	}
	_, err = o.read(slices.Concat([]byte(`{"data":`), data, []byte(","), object[1:]))
	return err
}

func appendEventID(b, source, id []byte) []byte {
	b = append(strconv.AppendInt(b, int64(len(source)), 10), ':')
	return append(append(b, source...), id...)
}

// BinaryEventID is the EventID that a CloudEvent would have in structured mode, from the key that its headers
// give it in binary mode: its source, a zero byte and its id. For any other key it is nil.
func BinaryEventID(key string) []byte {
	source, id, ok := strings.Cut(key, "\x00")
	if !ok {
		return nil
	}
	return appendEventID(nil, []byte(source), []byte(id))
}

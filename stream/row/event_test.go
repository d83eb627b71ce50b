package row

import (
	"encoding/base64"
	"fmt"
	"testing"
)

func TestAnEventsDataMayBeInBase64(t *testing.T) {
	for data, want := range map[string]string{`{"value": 7}`: "7", `7`: "", `{"value":7},"id":"2"`: "", "\xff": ""} {
		event := fmt.Sprintf(`{"specversion":"1.0","id":"1","source":"s","data_base64":%q}`, base64.StdEncoding.EncodeToString([]byte(data)))
		d := NewDecoder([]string{"value"})
		d.Reset([]byte("[" + event + "," + event + "]\n" + event))
		rows := 0
		for r, ok := d.Next(); ok; r, ok = d.Next() {
			if rows++; string(r.Cells[0].Text) != want || (r.Err == nil) != (want != "") || (r.EventID == nil) != (want == "") {
				t.Errorf("%q: got %q, %v", data, r.Cells[0].Text, r.Err)
			}
		}
		if rows != 3 {
			t.Errorf("%q: %d rows", data, rows)
		}
	}
}

package row

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"
)

// decodeAll writes each row as "line:cell|cell", or "line!error".
func decodeAll(d *Decoder, body string) string {
	var rows []string
	d.Reset([]byte(body))
	for r, ok := d.Next(); ok; r, ok = d.Next() {
		var cells []string
		for _, c := range r.Cells {
			cells = append(cells, map[Kind]string{Missing: "-", Other: "?"}[c.Kind]+string(c.Text))
		}
		text := fmt.Sprintf("%d:%s", r.Line, strings.Join(cells, "|"))
		if r.Err != nil {
			text = fmt.Sprintf("%d!%.26v", r.Line, r.Err)
		}
		if r.EventID != nil {
			text += "#" + string(r.EventID)
		}
		rows = append(rows, text)
	}
	return strings.Join(rows, " ")
}

var decoderCases = []struct{ name, body, want string }{
	{"object", `{"value":1.5,"user":{"arm":"a"}}`, "1:1.5|a"},
	{"lines", "\uFEFF{\"value\":1}\r\n\n  {\"value\":true}\n", "1:1|- 3:true|-"},
	{"array", ` [ {"value":1} , {"value":2} ] `, "1:1|- 2:2|-"},
	{"arrays on lines", "[]\n[{\"value\":1}]\n{\"value\":2}", "1:1|- 3:2|-"},
	{"laid out", "{\n \"value\": 1\n}\n{\n \"value\": 2\n}", "1:1|- 4:2|-"},
	{"nothing", " \n", ""},
	{"null and blank", `{"value":null,"user":{"arm":" "}}`, "1:-|-"},
	{"not a scalar", `{"value":[1],"user":{"arm":{}}}`, "1:?|?"},
	{"escapes", `{"v\u0061lue":" \u00e9\"","user":{"arm":"ü"}}`, `1:é"|ü`},
	{"dotted name", `{"user.arm":"a"}`, "1:-|a"},
	{"inside an array", `{"user":[{"arm":"a"}]}`, "1:-|-"},
	{"other case", `{" Value":1,"USER ":{"Arm":"a"}}`, "1:1|a"},
	{"exact name wins", `{"Value":1,"value":2,"VALUE":3}`, "1:2|-"},
	{"two near names", `{"Value":1,"VALUE":3}`, "1!two members could be the f"},
	{"duplicate", "{\"value\":1,\"x\":1,\"x\":2}\n{\"value\":2}", "1!malformed JSON: duplicate  2:2|-"},
	{"duplicate in an array", `[{"value":1,"value":1},7,{"value":2}]`, "1!malformed JSON: duplicate  2!an observation must be a J 3:2|-"},
	{"cut line", "{\"value\":1}\n{\"value\":\n{\"value\":3}", "1:1|- 2!malformed JSON: unexpected 3:3|-"},
	{"bad scalars in a known shape", "{\"value\":1}\n{\"value\":01}\n{\"value\":NaN}\n{\"value\":\"\xff\"}", "1:1|- 2!malformed JSON: invalid ch 3!malformed JSON: invalid ch 4!malformed JSON: invalid UT"},
	{"text after the object", `{"value":1} x`, "1!malformed JSON: the line g"},
	{"cut array", "[{\"value\":1},\n{\"value\":2}\n", "1!malformed JSON: an array's"},
	{"damage hides inner objects", "{\n \"a\": [\n  {\"value\":1}\n oops\n{\"value\":2}", "1!malformed JSON: invalid ch 5:2|-"},
	{"too deep", strings.Repeat(`{"a":`, MaxDepth+1) + "1" + strings.Repeat("}", MaxDepth+1), "1!the observation is nested "},
	{"deep enough", strings.Repeat(`{"a":`, MaxDepth) + "1" + strings.Repeat("}", MaxDepth), "1:-|-"},
	{"CloudEvent", `{"specversion":"1.0","id":"7","source":"/s","value":0,"data":{"value":1,"id":"x"}}`, "1:1|-#2:/s7"},
	{"data outside a CloudEvent", `{"id":"7","data":{"value":1}}`, "1:-|-"},
}

func TestDecoder(t *testing.T) {
	shared := NewDecoder([]string{"value", "user.arm"})
	for _, c := range decoderCases {
		for _, d := range []*Decoder{NewDecoder([]string{"value", "user.arm"}), shared, shared} {
			if got := decodeAll(d, c.body); got != c.want {
				t.Errorf("%s: got %q, want %q", c.name, got, c.want)
			}
		}
	}
}

func TestOneValueFillsSeveralCells(t *testing.T) {
	if got := decodeAll(NewDecoder([]string{"id", "ID", "id"}), `{"id":4}`); got != "1:4|4|4" {
		t.Error(got)
	}
}

func TestTooLarge(t *testing.T) {
	body := "{\"value\":\"a\"}\n{\"value\":\"" + strings.Repeat("x", MaxBytes) + "\"}\n{\"value\":2}"
	if got := decodeAll(NewDecoder([]string{"value"}), body); got != "1:a 2!the observation is larger  3:2" {
		t.Errorf("%.100s", got)
	}
}

// FuzzDecoder holds the matching of shapes to a full parse: two objects go through one decoder.
func FuzzDecoder(f *testing.F) {
	for _, c := range decoderCases {
		f.Add(`{"value":1}`, c.body)
	}
	f.Add(`{"a":"x","value":-0.5e+3}`, `{"a":null,"value":"\ud83d\ude00"}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		fields := []string{"value", "user.arm"}
		warm := NewDecoder(fields)
		decodeAll(warm, first)
		if got, want := decodeAll(warm, second), decodeAll(NewDecoder(fields), second); got != want {
			t.Fatalf("after %q: got %q, want %q", first, got, want)
		}
		warm.Reset([]byte(second))
		for r, ok := warm.Next(); ok; r, ok = warm.Next() {
			var members map[string]jsontext.Value
			err := json.Unmarshal(r.Input, &members)
			if r.Err != nil {
				continue
			}
			if err != nil {
				t.Fatalf("accepted %q: %v", r.Input, err)
			}
			want := members["value"]
			if want.Kind() == '"' {
				want, _ = jsontext.AppendUnquote(nil, want)
				want = norm.NFC.Bytes(want)
			} else if want.Kind() != '0' {
				continue
			}
			if r.Cells[0].Kind != Other && !bytes.Equal(r.Cells[0].Text, bytes.TrimSpace(want)) && members["specversion"] == nil {
				t.Fatalf("%q: got value %q", r.Input, r.Cells[0].Text)
			}
		}
	})
}

var eventFields = []string{"value", "arm", "key", "time"}

// events returns lines in the given number of shapes.
func events(n, shapes int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var body []byte
	for range n {
		body = fmt.Appendf(body, `{"key":"k%d","arm":"%c","value":%.4f,"time":%d`, random.IntN(1000), 'a'+random.IntN(2), random.NormFloat64(), 1_700_000_000+random.IntN(1e6))
		if shapes > 1 {
			body = fmt.Appendf(body, `,"x%d":"é"`, random.IntN(shapes))
		}
		body = append(body, "}\n"...)
	}
	return body
}

func readValues(tb testing.TB, d *Decoder, body []byte) {
	d.Reset(body)
	for r, ok := d.Next(); ok; r, ok = d.Next() {
		if _, err := r.Cells[0].Float(); err != nil {
			tb.Fatal(err, r.Err)
		}
	}
}

func TestNoAllocation(t *testing.T) {
	for _, shapes := range []int{1, 4, 100} {
		d, body := NewDecoder(eventFields), events(200, shapes)
		readValues(t, d, body)
		if n := testing.AllocsPerRun(3, func() { readValues(t, d, body) }); n != 0 {
			t.Errorf("%d shapes: %v allocations for 200 rows", shapes, n)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	const rows = 1000
	perRow := func(b *testing.B) { b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row") }
	for _, shapes := range []int{1, 4, 1000} {
		body := events(rows, shapes)
		b.Run(fmt.Sprintf("shapes=%d/monitord", shapes), func(b *testing.B) {
			d := NewDecoder(eventFields)
			for b.Loop() {
				readValues(b, d, body)
			}
			perRow(b)
		})
		b.Run(fmt.Sprintf("shapes=%d/encoding-json", shapes), func(b *testing.B) {
			var event struct {
				Key, Arm string
				Value    float64
				Time     int64
			}
			for b.Loop() {
				for line := range bytes.Lines(body) {
					if err := stdjson.Unmarshal(line, &event); err != nil {
						b.Fatal(err)
					}
				}
			}
			perRow(b)
		})
	}
}

package row

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// listed gives the line and the first cell of each row, or its error and input.
func listed(body string, fields ...string) string {
	var rows strings.Builder
	d := NewDecoder(fields)
	d.Reset([]byte(body))
	for r, ok := d.Next(); ok; r, ok = d.Next() {
		if r.Err != nil {
			fmt.Fprintf(&rows, "%d:%v:%s;", r.Line, r.Err, r.Input)
		} else {
			fmt.Fprintf(&rows, "%d:%s;", r.Line, r.Cells[0].Text)
		}
	}
	return rows.String()
}

func TestPathsIntoArrays(t *testing.T) {
	const event = `{"id":7,"items":[{"sku":"a","price":1},{"sku":"b.c","price":2,"sizes":[[8,9]]}],"user":{"params":[` +
		`{"key":"page","value":"/"},{"Name":"zone","Value":" e\u0301 "},{"key":"both","value":{"a":1,"b":2}},` +
		`{"key":"variant","value":{"int_value":null,"string_value":"b"}}]}}`
	for field, want := range map[string]string{
		"items.1.price": "2", "items[0].price": "1", "Items[0].PRICE": "1", "items[sku=b.c].price": "2", "items.1.sizes[0][1]": "9",
		"user.params.page": "/", "user.params.PAGE": "/", "user.params.zone": "é", "user.params.variant": "b", "user.params.variant.string_value": "b",
		"user.params.variant.value.string_value": "b", "user.params[key=page].value": "/", "user.params.both.b": "2",
		"user.params.both": "", "user.params.absent": "", "items.2.price": "", "items.-1.price": "", "items[0": "", "items.0": "",
	} {
		// The second row has the first's shape, with other arrays.
		body := event + "\n" + `{"id":8,"items":[],"user":{"params":[]}}` + "\n" + `{"specversion":"1.0","id":9,"data":` + event + "}"
		if got := listed(body, field, "id"); got != "1:"+want+";2:;3:"+want+";" {
			t.Errorf("%s: got %s, want %s", field, got, want)
		}
	}
	if got := listed(`{"p":[1]}`+"\n"+`{"p":[1,]}`+"\n"+`{"p":null}`, "p.0"); !strings.HasPrefix(got, "1:1;2:malformed") ||
		!strings.HasSuffix(got, "3:;") {
		t.Error(got)
	}
}

func TestRowsUnderOneMember(t *testing.T) {
	for body, want := range map[string]string{
		`{"Label":"x","Datapoints":[{"v":1},{"v":2}],"Tags":[{"a":1}]}` + "\n" + `{"v":3}`: "1:1;2:2;2:3;",
		`{"v":1,"items":[{"v":2}]}`:     "1:1;",
		`{"a":[{"v":1}],"b":[{"v":2}]}`: "1:;",
	} {
		if got := listed(body, "v"); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
	large := `{"rows":[` + strings.Repeat(`{"v":1},`, MaxBytes/8) + `{"v":2}]}`
	if got := listed(large, "v"); !strings.HasSuffix(got, fmt.Sprint(MaxBytes/8+1, ":2;")) {
		t.Errorf("got %.100s", got)
	}
}

func TestBodyKeepsTheLinesAndFaultsOfAFile(t *testing.T) {
	body := append(AppendLine(nil, 41), "{\"v\":1}\n{\"v\":2}\n"...)
	body = append(AppendUnreadable(body, errors.New("too\tmany"), []byte("a,\"1\n5")), '\n')
	body = append(AppendUnreadable(AppendLine(body, 7), errors.New("why"), nil), "\n\x1e{\"v\":3}"...)
	if got, want := listed(string(body), "v"), "41:1;42:2;43:too\tmany:a,\"1\n5;7:why:;8:3;"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzPaths checks that a row gives the same cells whatever came before it, and that no body makes the decoder panic.
func FuzzPaths(f *testing.F) {
	f.Add(`{"p":[{"key":"a","value":{"x":1}},[2]]}`, `{"p":[{"key":"b","value":"c"}]}`, "p.a")
	f.Add(`{"rows":[{"p":[1]}]}`, "\x1e7 {\"p\":[[3]]}\n\x1e\"why\"\t\"x\"", "p[0][0]")
	f.Fuzz(func(t *testing.T, before, text, field string) {
		listed(before+"\n"+text, field)
		used, fresh := NewDecoder([]string{field}), NewDecoder([]string{field})
		used.Object([]byte(before))
		got, want := used.Object([]byte(text)), fresh.Object([]byte(text))
		if (got.Err == nil) != (want.Err == nil) || string(got.Cells[0].Text) != string(want.Cells[0].Text) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

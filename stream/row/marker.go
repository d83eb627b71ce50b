package row

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A body that was made from a file keeps what only the file knew. ASCII's record separator, which valid JSON
// never holds, starts each such remark:
//
//	␞41 {"arm":"a"}                           this row was on line 41, and the next on line 42
//	␞"the row has 3 cells"␉"a,1,5"            this row could not be read: the reason, and its text
//
// A separator on its own is skipped, so a JSON text sequence (RFC 7464) is read too. Stored streams hold these.
const marker = 0x1e

// AppendLine appends a remark that the next row comes from this line of its file.
func AppendLine(body []byte, line int) []byte {
	return append(strconv.AppendInt(append(body, marker), int64(line), 10), ' ')
}

// AppendUnreadable appends a row that a Decoder gives back with this error and input.
func AppendUnreadable(body []byte, reason error, input []byte) []byte {
	body, _ = jsontext.AppendQuote(append(body, marker), reason.Error()) // bad UTF-8 is replaced
	body, _ = jsontext.AppendQuote(append(body, '\t'), input)
	return body
}

// readMarker moves past a remark. It returns the row, if the remark is one.
func (d *Decoder) readMarker(start int) *Row {
	d.pos = start + 1
	if end := skipDigits(d.body, d.pos); hasByte(d.body, end, ' ') {
		if line, err := strconv.ParseInt(string(d.body[d.pos:end]), 10, 48); err == nil {
			d.pos, d.line = end, int(line)
		}
	}
	if !hasByte(d.body, start+1, '"') {
		return nil
	}
	line, _, _ := bytes.Cut(d.body[d.pos:], []byte("\n"))
	quotedReason, quotedInput, _ := bytes.Cut(line, []byte("\t"))
	var reason, input string
	if json.Unmarshal(quotedReason, &reason) != nil || json.Unmarshal(quotedInput, &input) != nil {
		return d.emit(start, d.pos+len(line), d.line, errNotObject)
	}
	r := d.emit(start, d.pos+len(line), d.line, errors.New(reason[:min(len(reason), maxReasonBytes)]))
	r.Input = []byte(input)
	return r
}

const maxReasonBytes = 1024

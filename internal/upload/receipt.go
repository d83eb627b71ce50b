package upload

import (
	"errors"
	"fmt"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/intake"
)

// Receipt is what one monitor made of an upload.
type Receipt struct {
	Monitor string `json:"monitor"`
	intake.Receipt
}

// OfTable reports whether the monitor took the upload for its whole table.
func (r Receipt) OfTable() bool { return r.Hash != "" }

// Changes says what a table changed.
func (r Receipt) Changes() string {
	text := fmt.Sprintf("%s added, %s changed, %s removed, %s unchanged",
		plain.Count(r.Added), plain.Count(r.Changed), plain.Count(r.Removed), plain.Count(r.Unchanged))
	if r.Pending > 0 {
		text += "; " + plain.Count(r.Pending) + " with no outcome yet"
	}
	if r.Refused > 0 {
		text += "; " + plain.Counted(r.Refused, "row") + " refused"
	}
	return text
}

// Refusal says why any of the monitors refused an upload, and how to confirm it if that would help.
func Refusal(receipts []Receipt, toConfirm string) (err error) {
	for _, r := range receipts {
		if r.Applied {
			continue
		}
		if r.Unconfirmed {
			r.Reason += ": " + toConfirm
		}
		err = errors.Join(err, fmt.Errorf("monitor %q refused the table, and keeps the one it had: %s", r.Monitor, r.Reason))
	}
	return err
}

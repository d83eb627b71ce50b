package detect

import (
	"errors"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// The first byte of a stored detector. Only Rank and Objective have a second format.
const firstFormat, secondFormat = 1, 2

// AppendBinary appends the detector's state.
func (d *Detector) AppendBinary(b []byte) ([]byte, error) {
	f := codec.Writer(b, d.model.format)
	d.code(&f)
	return f.Bytes, nil
}

// UnmarshalBinary restores what AppendBinary wrote under the same design, in this version or an earlier one.
func (d *Detector) UnmarshalBinary(b []byte) error {
	restored, f := d.model.NewDetector(), codec.Reader(b, d.model.format)
	if old, ok := restored.watcher.(migrator); ok && f.Failed {
		f = codec.Reader(b, firstFormat)
		old.migrate(&f, restored.codeHeader(&f), restored.latest.n)
	} else {
		restored.code(&f)
	}
	if !f.Whole() {
		return errors.New("detect: the stored state is damaged, or is of another design or a later version")
	}
	*d = *restored
	return nil
}

// A migrator is a watcher that can go on from its state in the first format, after n observations.
type migrator interface {
	migrate(f *codec.Fields, firing bool, n int64)
}

func (d *Detector) codeHeader(f *codec.Fields) (firing bool) {
	firing = d.watcher.firing()
	codec.Int(f, &d.latest.n)
	codec.Int(f, &d.alarms)
	f.Flag(&firing)
	d.last.code(f)
	return firing
}

func (d *Detector) code(f *codec.Fields) {
	firing := d.codeHeader(f)
	if d.model.design.AbsentAfter > 0 || d.model.format == secondFormat {
		f.Flag(&d.absent)
		codec.Int(f, &d.latest.micros)
	}
	if d.outlook != nil {
		d.outlook.code(f)
	}
	d.watcher.code(f, firing)
}

func (m *moment) code(f *codec.Fields) {
	codec.Int(f, &m.n)
	codec.Int(f, &m.micros)
}

func (c *Change) code(f *codec.Fields) {
	onset, kind := moment{n: c.OnsetN, micros: c.Onset.UnixMicro()}, int(c.Kind)
	onset.code(f)
	codec.Int(f, &c.Direction)
	f.Require(c.Direction >= eprocess.Below && c.Direction <= eprocess.Above)
	codec.Int(f, &c.Label)
	f.Floats(&c.Size)
	f.Flag(&c.Sized)
	f.Index(&kind, int(kinds))
	f.Flag(&c.NewLevel)
	if f.Reading {
		c.OnsetN, c.Onset, c.Kind = onset.n, onset.time(), Kind(kind)
	}
}

func codeSingles(f *codec.Fields, fields ...*float32) {
	for _, x := range fields {
		single := [1]float32{*x}
		if f.Singles(single[:]); f.Reading {
			*x = single[0]
		}
	}
}

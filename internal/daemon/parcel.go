package daemon

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/stream"
)

// A parcel is a tar archive. It has a label, then blocks of the ledger, each named by the number of its space, and
// then chunks of the engine's state.
const (
	parcelLabel = "label"
	parcelState = "state"
)

type label struct {
	Monitors []string        `json:"monitors"`
	Halted   map[string]halt `json:"halted"`
}

// spacesOf lists the ledger's spaces of some monitors. Those of one study may share theirs.
func (r *replica) spacesOf(names []string) (spaces []uint32) {
	for _, name := range names {
		spaces = append(spaces, withIDs(r.engine.Space(name))...)
	}
	slices.Sort(spaces)
	return slices.Compact(spaces)
}

func (r *replica) pack(w io.Writer, names []string) error {
	archive := tar.NewWriter(w)
	add := func(name string, content []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	}
	about := label{names, map[string]halt{}}
	for _, name := range names {
		if h, halted := r.Halted[name]; halted {
			about.Halted[name] = h
		}
	}
	if err := add(parcelLabel, canonical.JSON(about)); err != nil {
		return err
	}
	state := r.engine.Export(names) // which writes to the ledger what the engine had held back
	for _, space := range r.spacesOf(names) {
		if err := r.ledger.Export(space, func(block []byte) error { return add(spaceName(space), block) }); err != nil {
			return err
		}
	}
	for _, chunk := range state {
		if err := add(parcelState, chunk); err != nil {
			return err
		}
	}
	return archive.Close()
}

func spaceName(space uint32) string { return strconv.FormatUint(uint64(space), 10) }

var errParcel = errors.New("a parcel of monitors that have moved is not what was sent")

func (r *replica) unpack(ctx context.Context, parcel stream.Snapshot) error {
	return pipe(func(w io.Writer) error { return r.site.broker.ReadSnapshot(ctx, parcel, w) }, r.unpackFrom)
}

func (r *replica) unpackFrom(parcel io.Reader) error {
	archive := tar.NewReader(parcel)
	var content bytes.Buffer
	next := func() (name string, _ error) {
		header, err := archive.Next()
		if err != nil {
			return "", err
		}
		content.Reset()
		_, err = content.ReadFrom(archive)
		return header.Name, err
	}
	var about label
	if name, err := next(); err != nil || name != parcelLabel || json.Unmarshal(content.Bytes(), &about) != nil {
		return cmp.Or(err, errParcel)
	}
	if slices.ContainsFunc(about.Monitors, func(name string) bool { _, err := r.engine.Metric(name); return err != nil }) {
		return errParcel
	}
	for name, h := range about.Halted {
		r.halt(name, h)
	}
	spaces := map[string]uint32{}
	for _, space := range r.spacesOf(about.Monitors) {
		spaces[spaceName(space)] = space
	}
	return r.engine.Import(about.Monitors, func(load func([]byte) error) error {
		for whole := false; ; {
			name, err := next()
			space, isBlock := spaces[name]
			switch {
			case errors.Is(err, io.EOF) && whole:
				return nil
			case err != nil:
			case isBlock:
				err = r.ledger.Import(space, content.Bytes())
			case name == parcelState:
				whole, err = true, load(content.Bytes())
			default:
				err = errParcel
			}
			if err != nil {
				return err
			}
		}
	})
}

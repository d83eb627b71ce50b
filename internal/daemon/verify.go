package daemon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

var askVerify = define("verify", func(s *shift, ctx context.Context, _ none) (api.Verification, error) {
	if s.commit() != nil {
		return api.Verification{}, errUnavailable
	}
	return s.partition.verify(ctx, s.store, s.index)
})

// Verify checks each partition's store, and recomputes its state and decisions from the retained stream.
func (d *Daemon) Verify(ctx context.Context) ([]api.Verification, error) {
	defer d.pin(ctx)()
	results := make([]api.Verification, d.partitions())
	for partition := range results {
		var err error
		if results[partition], err = askVerify.ask(ctx, d, partition, none{}); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// VerifyFolder is Verify for the data folder of a daemon that has stopped, and whose NATS was embedded.
func VerifyFolder(ctx context.Context, dir string) ([]api.Verification, error) {
	if _, err := os.Stat(natsDir(dir)); err != nil {
		return nil, fmt.Errorf("%s is not the data folder of a daemon with an embedded NATS", dir)
	}
	d, err := offline(ctx, Options{Dir: dir})
	if err != nil {
		return nil, err
	}
	defer d.Close()
	if err := d.countPartitions(ctx); err != nil {
		return nil, err
	}
	results := make([]api.Verification, d.partitions())
	for index := range results {
		if results[index], err = d.verifyStopped(ctx, index); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (d *Daemon) verifyStopped(ctx context.Context, index int) (api.Verification, error) {
	dir := partitionDir(d.options.Dir, index)
	if _, err := os.Stat(dir); err != nil {
		return api.Verification{}, fmt.Errorf("%s has no store yet: serve builds it", d.options.Dir)
	}
	st, err := store.Open(dir, store.Options{})
	if errors.Is(err, store.ErrDamaged) {
		return api.Verification{Partition: index, Problems: []string{err.Error()}}, nil
	} else if err != nil {
		return api.Verification{}, err
	}
	defer st.Close()
	return d.verify(ctx, st, index)
}

// scratchDir holds the copies that a verification works on.
func scratchDir(dir string) string { return filepath.Join(dir, "scratch") }

func (d *Daemon) verify(ctx context.Context, st *store.Store, index int) (api.Verification, error) {
	if err := os.MkdirAll(scratchDir(d.options.Dir), 0o700); err != nil {
		return api.Verification{}, err
	}
	dir, err := os.MkdirTemp(scratchDir(d.options.Dir), "")
	if err != nil {
		return api.Verification{}, err
	}
	defer os.RemoveAll(dir)
	v := &verifier{Daemon: d, dir: dir, result: api.Verification{Partition: index}}
	err = v.run(ctx, st)
	if _, broken := errors.AsType[*stream.Break](err); broken || isDamage(err) {
		v.problemf("%v", err)
		err = nil
	}
	return v.result, err
}

// verifier compares a copy of a store with a second worker, which starts as far back as the stream allows.
type verifier struct {
	*Daemon
	dir    string
	result api.Verification
	faults faults
}

func (v *verifier) problemf(format string, args ...any) {
	const listed = 100
	if len(v.result.Problems) < listed {
		v.result.Problems = append(v.result.Problems, fmt.Sprintf(format, args...))
	}
}

func (v *verifier) run(ctx context.Context, st *store.Store) error {
	stored, err := v.openCopy(filepath.Join(v.dir, "stored"), st)
	if err != nil {
		return err
	}
	defer stored.close()
	v.faults = faultsOf(stored.Halted)
	again, err := v.rewind(ctx, stored.store, stored.progress)
	if err != nil {
		return err
	}
	defer again.close()
	v.result.From, v.result.To = again.At.Seq+1, stored.At.Seq
	if err := v.recompute(ctx, again, stored.At); err != nil {
		if state, failure := v.bus.Log(stream.Observations).State(ctx); failure == nil && state.First > again.At.Seq+1 {
			return errOutpaced
		}
		return err
	}
	if again.At != stored.At || again.digest() != stored.digest() {
		v.problemf("the stored state is not the one that the stream leads to")
	}
	for i, o := range again.outboxes {
		if o.holdsDecisions() {
			if err := v.compareDecisions(ctx, o, stored.outboxes[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// openCopy gives a store that stands still. Making it reads every byte through its checksum.
func (v *verifier) openCopy(dir string, st *store.Store) (*worker, error) {
	if err := restoreFrom(dir, func(w io.Writer) error { _, err := st.Backup(w); return err }); err != nil {
		return nil, cmp.Or(st.Err(), err)
	}
	return v.open(dir)
}

func (v *verifier) open(dir string) (*worker, error) {
	site := v.site(dir, v.result.Partition)
	site.options, site.faults = store.Options{NoSync: true}, v.faults
	w, err := site.open()
	if err == nil {
		w.published = func() bool { return true } // it publishes nothing
	}
	return w, err
}

var errOutpaced = errors.New("retention overtook the verification: run it again, when there is less traffic")

// rewind returns a worker at the earliest point from which the stream leads to a position.
func (v *verifier) rewind(ctx context.Context, st *store.Store, stored progress) (*worker, error) {
	to := stored.At
	dir := filepath.Join(v.dir, "again")
	state, err := v.bus.Log(stream.Observations).State(ctx)
	if err != nil {
		return nil, err
	}
	upgraded := *stored.Native > 0 && to.Epoch == 0
	if state.First > 1 || to.Epoch > 0 || v.result.Partition >= v.founded || upgraded {
		list, err := v.bus.Snapshots(ctx, v.result.Partition)
		if err != nil {
			return nil, err
		}
		list = slices.DeleteFunc(list, func(s stream.Snapshot) bool {
			// Another release's engine made other states and decisions of the same rows.
			return upgraded && s.At.Seq <= *stored.Native || s.At.Epoch == to.Epoch && stored.Absences.firstNeeded(s.At.Seq) < state.First
		})
		oldest, ok := stream.Oldest(list, state)
		if !ok && upgraded {
			return v.openCopy(dir, st)
		} else if !ok {
			return nil, &stream.Break{Problem: "it has been trimmed, and no snapshot covers what is gone"}
		}
		if err := v.site(dir, v.result.Partition).restore(ctx, oldest); err != nil {
			return nil, err
		}
	}
	w, err := v.open(dir)
	if err == nil && w.At.After(to) {
		w.close()
		return nil, errOutpaced
	}
	return w, err
}

func (v *verifier) recompute(ctx context.Context, w *worker, to stream.Position) error {
	reader := &stream.Reader{Log: v.bus.Log(stream.Observations), At: to}
	if err := reader.Check(ctx); err != nil { // or else the end might never come
		return err
	}
	reader.At = w.At
	commit := func() error {
		batch, output, err := w.begin()
		if batch == nil {
			return err
		}
		output.Refusals = nil
		enqueue(batch, output)
		return w.store.Commit(batch)
	}
	read := 0
	err := reader.FollowTo(ctx, to.Seq, func(m *stream.Message) error {
		if err := w.take(ctx, reader.At, m); err != nil {
			return err
		}
		if read += len(m.Data); read < 64<<20 && w.engine.Backlog() < maxUncommitted {
			return nil
		}
		read = 0
		return commit()
	})
	if err != nil {
		return err
	}
	return commit()
}

type digest = [sha256.Size]byte

// digest leaves the replica unfit for further commits.
func (r *replica) digest() digest {
	sum := sha256.New()
	for _, chunk := range r.engine.Snapshot() {
		sum.Write(chunk)
	}
	return digest(sum.Sum(nil))
}

// compareDecisions checks that each decision is kept as the stream leads to it, and published once, to the byte.
func (v *verifier) compareDecisions(ctx context.Context, again, stored *outbox) error {
	if made, want := stored.bounds().Next, again.bounds().Next; made != want {
		v.problemf("%s: %d decisions were made, but the stream leads to %d", stored.name, made-1, want-1)
	}
	state, err := stored.log.State(ctx)
	if err != nil {
		return err
	}
	expected, owed := map[string]digest{}, map[string]bool{} // by id; owed are those that the stream must have
	for ordinal := again.bounds().First; ordinal < min(stored.bounds().First, again.bounds().Next); ordinal++ {
		entries, err := again.store.Read(again.name, ordinal, 1)
		if err != nil {
			return err
		}
		record, err := again.render(entries[0])
		if err != nil {
			return err
		}
		expected[record.ID], owed[record.ID] = sha256.Sum256(record.Data), state.First == 1
	}
	recomputed := maps.Clone(expected)
	bounds := stored.store.Bounds(stored.keptName())
	for ordinal := bounds.First; ordinal < bounds.Next; ordinal += refusalsAtOnce {
		some, err := stored.readKept(ordinal, refusalsAtOnce)
		if err != nil {
			return err
		}
		for _, k := range some {
			if want, ok := recomputed[k.ID]; ok && want != sha256.Sum256(k.Data) {
				v.problemf("%s: decision %s was published with other figures than it has now", stored.name, k.ID)
			} else if ok {
				v.result.Decisions++
			}
			delete(recomputed, k.ID)
			expected[k.ID], owed[k.ID] = sha256.Sum256(k.Data), k.Seq >= state.First || k.lost(state)
		}
	}
	from, to := state.First, min(stored.outlet.Cursor().Seq, state.Last)
	if stored.keeping == nil && again.outlet.Cursor().Stream == state.ID { // a store of format 1 knows of no earlier ones
		from = again.outlet.Cursor().Seq + 1
	}
	err = stream.Scan(ctx, stored.log, from, state.Last, func(m *stream.Message) {
		id := m.RecordID()
		switch want, ok := expected[id]; {
		case !m.WrittenBy(v.result.Partition):
			return
		case !ok && m.Seq <= to:
			v.problemf("%s: decision %s is there twice, or does not follow from the stream", stored.name, id)
		case ok && want != sha256.Sum256(m.Data):
			v.problemf("%s: decision %s is published with other figures than it has now", stored.name, id)
		}
		if _, onlyHere := recomputed[id]; onlyHere {
			v.result.Decisions++
		}
		delete(expected, id)
	})
	if now, failure := stored.log.State(ctx); err != nil || failure != nil || now.First != state.First {
		return cmp.Or(err, failure) // else the stream has dropped some for room during the scan
	}
	for _, id := range slices.Sorted(maps.Keys(expected)) {
		if owed[id] {
			v.problemf("%s: decision %s is missing", stored.name, id)
		}
	}
	return nil
}

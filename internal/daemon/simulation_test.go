package daemon

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/internal/upload"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// The simulation drives the real engine, store, reader and outlets, one step at a time, over a NATS
// made of slices. It compares the end with one engine that saw each entry once and never failed.

func TestSimulation(t *testing.T) {
	t.Parallel()
	happened := map[string]int{}
	for seed := range testenv.Runs(12, 1000) {
		if err := simulate(t, seed, "", happened); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	t.Log(happened)
	for _, event := range []string{
		"crash", "redelivery", "failed write", "failed sync", "torn write", "rebuild", "lost ack", "takeover", "fenced", "trim",
		"growth", "move", "wait for a move", "absence", "lost decisions",
	} {
		if happened[event] == 0 {
			t.Errorf("no seed had a %s", event)
		}
	}
}

// The bugs that TestSimulationCatchesPlantedFaults plants.
const (
	noFence        = "the decision stream takes writes from a stale owner"
	stateLeftOut   = "a commit stores the position without the state"
	outputLeftOut  = "a commit stores the position without the decisions"
	countedAgain   = "a redelivered message is counted again"
	cursorAhead    = "a new worker takes its predecessor's writes for others'"
	idsForgotten   = "a restart forgets the ids"
	trimmedTooSoon = "retention trims what no snapshot covers"
)

func TestSimulationCatchesPlantedFaults(t *testing.T) {
	t.Parallel()
planted:
	for _, bug := range []string{noFence, stateLeftOut, outputLeftOut, countedAgain, cursorAhead, idsForgotten, trimmedTooSoon} {
		for seed := range 100 {
			if err := simulate(t, seed, bug, map[string]int{}); err != nil {
				t.Logf("%s: caught by seed %d: %v", bug, seed, err)
				continue planted
			}
		}
		t.Errorf("not caught: %s", bug)
	}
}

const simulated = workload + `
  - {name: windowed, source: s, fields: {unit: key}, window: {length: 20s}, model: {type: gaussian, sd: 20}}
  - {name: fleeting, source: s, by: [key], expire: 15s, model: {type: t}}` + changingData

var simulatedRenderer result.Renderer

type simulation struct {
	*rand.Rand
	dir      string
	bug      string
	happened map[string]int
	calm     bool // no more faults

	logs      map[string]*fakeLog
	snapshots []fakeSnapshot // newest first, with parcels
	// owners has those of each partition. The first has the lease. Any other has lost it, and doesn't know.
	owners      [][]*owner
	sites       int
	partitions  int
	needed      uint64 // the last change that may make a monitor catch up
	republished bool
	absent      bool // a monitor is left out of the config, which the oracle doesn't hear of

	sent, relayed, studied, parts int
	oracle                        *engine.Engine
}

type fakeSnapshot struct {
	stream.Snapshot
	content []byte
}

type owner struct {
	*worker
	site    site
	begun   *store.Batch
	failing store.Step
}

func simulate(t *testing.T, seed int, bug string, happened map[string]int) error {
	s := &simulation{
		Rand: rand.New(rand.NewPCG(uint64(seed), 0)), dir: testenv.Must(os.MkdirTemp(t.TempDir(), "")), bug: bug, happened: happened,
		logs: map[string]*fakeLog{}, oracle: engine.New(engine.Options{History: true}), partitions: 1,
	}
	defer os.RemoveAll(s.dir)
	defer func() {
		for _, o := range slices.Concat(s.owners...) {
			o.close()
		}
	}()
	for _, name := range append(outputStreams, stream.Observations) {
		s.logs[name] = &fakeLog{simulation: s, first: 1, id: fakeID}
	}
	testenv.OK(s.oracle.Apply(s.change(catalog.Change{Action: catalog.Reload, Monitors: parse(simulated).Monitors})))
	err := s.takeOver(0)
	for range 400 {
		if err != nil {
			return err
		}
		owners := slices.Concat(s.owners...)
		if err = s.step(owners[s.IntN(len(owners))]); err == nil {
			err = s.takeSeeded()
		}
		if seed%2 == 1 {
			s.operate()
		}
	}
	if err != nil {
		return err
	}
	return s.finish()
}

func (s *simulation) chance(oneIn int, event string) bool {
	if s.calm || s.IntN(oneIn) != 0 {
		return false
	}
	s.happened[event]++
	return true
}

func (s *simulation) step(o *owner) (err error) {
	switch roll := s.IntN(100); {
	case roll < 28:
		s.publish()
	case roll < 52:
		err = s.read(o)
	case roll < 72:
		err = s.commit(o)
	case roll < 94:
		err = publishSome(o.outboxes[2*s.IntN(3)%4]) // decisions twice as often as refusals
		if errors.Is(err, errLostAck) {
			err = nil
		}
	case roll < 96:
		err = s.snapshot(o)
	case roll < 97:
		return s.takeOver(o.index)
	default:
		s.happened["crash"]++
		return s.restart(o, nil)
	}
	if err != nil {
		return s.restart(o, err)
	}
	return nil
}

func (s *simulation) store(m stream.Message) intake.Message {
	log := s.logs[stream.Observations]
	m.Seq = uint64(len(log.messages) + 1)
	m.Time = int64(m.Seq) * int64(time.Second)
	log.messages = append(log.messages, m)
	return intake.Message{Seq: m.Seq, Time: time.Unix(0, m.Time), Source: "s"}
}

// publish stores a message as a publisher, a relay or the clock would. Either of the first two may repeat itself.
func (s *simulation) publish() {
	body := batch(s.sent, 4)
	switch s.IntN(7) {
	case 5:
		s.upload()
		return
	case 6:
		body = users(s.studied)
		m := s.store(stream.Message{Subject: stream.ObservationPrefix + "u", Data: body})
		m.Source, m.Body = "u", body
		s.oracle.Observe(m)
		s.studied++
		return
	case 0:
		s.oracle.Tick(s.store(stream.Pack(stream.Entry{Kind: stream.Ticked})).Time)
		return
	case 1:
		s.relayed++
		packed := stream.Pack(stream.Entry{Source: "s", Body: body, From: stream.Position{Stream: "theirs", Seq: uint64(s.relayed), Time: 1}})
		m := s.store(packed)
		m.Body = body
		s.oracle.Observe(m)
		if s.chance(4, "relayed twice") {
			s.store(packed)
		}
	default:
		key := fmt.Sprint(s.sent)
		for again := true; again; again = s.chance(6, "sent twice") {
			m := s.store(stream.Message{Subject: stream.ObservationPrefix + "s", Header: map[string][]string{"Nats-Msg-Id": {key}}, Data: body})
			m.Key, m.Body = key, body
			s.oracle.Observe(m)
		}
	}
	s.sent++
}

// upload stores the next half of a weekly table.
func (s *simulation) upload() {
	week, half := s.parts/2, s.parts%2
	rows := export(week)
	body := slices.Concat(rows[half*len(rows)/2 : (half+1)*len(rows)/2]...)
	header := upload.Header{Upload: intake.Upload{ID: fmt.Sprint(week), Part: half, Last: half == 1}}
	packed := stream.Pack(stream.Entry{Source: "t", Body: body, Upload: canonical.JSON(header)})
	packed.Subject += ".t"
	m := s.store(packed)
	m.Source, m.Body, m.Upload = "t", body, &header.Upload
	s.oracle.Observe(m)
	s.parts++
}

func (s *simulation) read(o *owner) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	log := s.logs[stream.Observations]
	reader := &stream.Reader{Log: hangingUp{log, cancel}, At: o.At}
	if s.bug == countedAgain && o.At.Seq > log.first && s.chance(10, "bug") {
		reader.At.Seq, reader.At.Hash = o.At.Seq-1, 0
	}
	if o.begun != nil && s.partitions > 1 { // a real commit holds a lock from one half to the other
		o.committing.Lock()
		defer o.committing.Unlock()
	}
	err := reader.Follow(ctx, o.handler(context.Background(), reader))
	if errors.Is(err, errNotYet) {
		s.happened["wait for a move"]++
	} else if !errors.Is(err, context.Canceled) && !errors.Is(err, errRewired) {
		return err
	}
	return nil
}

// commit does half of one, since reading and publishing go on between the halves.
func (s *simulation) commit(o *owner) error {
	if batch := o.begun; batch != nil {
		o.begun = nil
		if s.chance(40, "failed write") {
			o.failing = store.StepWrite
		} else if s.chance(40, "failed sync") {
			o.failing = store.StepSync
		}
		return o.store.Commit(batch)
	}
	if s.bug == stateLeftOut && s.chance(5, "bug") {
		o.engine.Changes(nil)
	} else if s.bug == outputLeftOut && s.chance(5, "bug") {
		o.engine.Drain()
	}
	batch, output, err := o.begin()
	if o.begun = batch; batch != nil {
		enqueue(batch, output)
	}
	return err
}

func publishSome(o *outbox) error {
	if o.holdsDecisions() {
		if err := o.mend(context.Background()); err != nil {
			return err
		}
	}
	return o.publish(context.Background())
}

// change stores a change as a daemon would.
func (s *simulation) change(c catalog.Change) catalog.Change {
	c.Setting = &catalog.Setting{Retained: s.logs[stream.Observations].first}
	c.Time = s.store(stream.Pack(stream.Entry{Kind: stream.Changed, Body: canonical.JSON(c)})).Time
	return c
}

// operate does what an operator might, none of which may change any result.
func (s *simulation) operate() {
	monitors := parse(simulated).Monitors
	switch {
	case s.partitions < 3 && s.chance(60, "growth"):
		s.partitions++
		s.change(catalog.Change{Action: catalog.Grow, Partitions: s.partitions})
	case s.partitions > 1 && s.chance(40, "move"):
		s.change(catalog.Change{Action: catalog.Move, Name: monitors[s.IntN(len(monitors))].Name, To: []int{s.IntN(s.partitions)}})
	case s.chance(60, "absence"):
		if s.absent = !s.absent; s.absent {
			left := monitors[s.IntN(len(monitors))].StudyName()
			monitors = slices.DeleteFunc(monitors, func(m config.Monitor) bool { return m.StudyName() == left })
		}
		s.change(catalog.Change{Action: catalog.Reload, Monitors: monitors})
		s.needed = uint64(len(s.logs[stream.Observations].messages))
	case s.chance(300, "lost decisions"):
		log := s.logs[stream.Decisions]
		if s.IntN(2) == 0 {
			log.messages, log.id = nil, log.id+"'"
		} else {
			log.messages = log.messages[:s.IntN(len(log.messages)+1)]
		}
		s.republished = true
	}
}

func (s *simulation) snapshot(o *owner) error {
	var content bytes.Buffer
	checkpoint, err := o.store.Backup(&content)
	if err != nil || checkpoint.Sequence == 0 {
		return err
	}
	testenv.OK(s.PutSnapshot(context.Background(), stream.Snapshot{Partition: o.index, At: stream.Position{Seq: checkpoint.Sequence}}, &content))
	covered := s.newest(0).Seq
	for partition := range s.partitions {
		covered = min(covered, s.newest(partition).Seq)
	}
	if log := s.logs[stream.Observations]; s.bug == trimmedTooSoon {
		log.first = max(log.first, o.At.Seq)
	} else if !s.absent && covered >= s.needed && s.chance(2, "trim") {
		log.first = max(log.first, covered)
	}
	return nil
}

func (s *simulation) newest(partition int) stream.Position {
	if list := testenv.Must(s.Snapshots(context.Background(), partition)); len(list) > 0 {
		return list[0].At
	}
	return stream.Position{}
}

// takeSeeded gives the next added partition its first owner, once it can have one.
func (s *simulation) takeSeeded() error {
	if s.newest(len(s.owners)).Seq == 0 {
		return nil
	}
	return s.takeOver(len(s.owners))
}

func (s *simulation) takeOver(partition int) error {
	if partition == len(s.owners) {
		s.owners = append(s.owners, nil)
	}
	s.happened["takeover"] += min(len(s.owners[partition]), 1)
	s.sites++
	o := &owner{}
	o.site = site{
		dir: filepath.Join(s.dir, fmt.Sprint(s.sites)), index: partition, founded: 1, faults: faults{}, broker: s, renderer: &simulatedRenderer, log: slog.New(slog.DiscardHandler),
		options: store.Options{NoSync: true, LedgerMemory: 8 << 10, Fault: func(step store.Step) error {
			if step != store.StepRun && step == o.failing {
				return errDisk
			}
			return nil
		}},
	}
	if owners := s.owners[partition]; len(owners) == 2 {
		owners[1].close()
		s.owners[partition] = owners[:1]
	}
	err := s.resume(o, false)
	if err == nil {
		s.owners[partition] = slices.Insert(s.owners[partition], 0, o)
	}
	return err
}

var errDisk = errors.New("the disk failed")

// restart fails for any cause but one that the simulation itself gave.
func (s *simulation) restart(o *owner, cause error) error {
	if f, panicked := errors.AsType[*fault](cause); panicked {
		return fmt.Errorf("%w\n%s", f, f.stack)
	}
	_, broken := errors.AsType[*stream.Break](cause)
	overtaken := broken && s.newest(o.index).After(o.At)
	if cause != nil && !overtaken && !isDamage(cause) && !errors.Is(cause, errDisk) {
		return cause
	}
	o.close()
	if s.chance(3, "torn write") {
		s.tear(o.site.dir)
	}
	return s.resume(o, isDamage(cause))
}

// tear cuts a file of the store short, or zeroes or garbles a sector of it.
func (s *simulation) tear(dir string) {
	path := filepath.Join(dir, "store.db")
	if runs := testenv.Must(filepath.Glob(filepath.Join(dir, "*.run"))); s.IntN(4) == 0 && len(runs) > 0 {
		path = runs[0]
	}
	content := testenv.Must(os.ReadFile(path))
	at := int(s.Float64()*float64(len(content))) &^ 511
	switch sector := content[at:min(at+512, len(content))]; s.IntN(3) {
	case 0:
		content = content[:at]
	case 1:
		clear(sector)
	default:
		for i := range sector {
			sector[i] ^= byte(i + 1)
		}
	}
	testenv.OK(os.WriteFile(path, content, 0o600))
}

func (s *simulation) resume(o *owner, damaged bool) error {
	o.begun, o.failing = nil, ""
	w, err := o.site.resume(context.Background(), damaged)
	if err != nil {
		return err
	}
	o.worker = w
	if discarded := filepath.Join(o.site.dir, "discarded"); len(testenv.Must(filepath.Glob(discarded))) > 0 {
		s.happened["rebuild"]++
		testenv.OK(os.RemoveAll(discarded))
	}
	switch s.bug {
	case idsForgotten:
		o.store.Ledger().Drop(1)
	case cursorAhead:
		log := s.logs[stream.Decisions]
		o.outboxes[0].outlet = stream.NewOutlet(log, 0, stream.Cursor{Stream: fakeID, Seq: uint64(len(log.messages))})
	}
	return nil
}

// finish lets the owners catch up, and compares what they then have on disk.
func (s *simulation) finish() error {
	s.calm = true
	s.change(catalog.Change{Action: catalog.Reload, Monitors: parse(simulated).Monitors})
	end := uint64(len(s.logs[stream.Observations].messages))
	for round, behind := 0, true; behind; round++ {
		if err := s.takeSeeded(); err != nil || round == 200 {
			return cmp.Or(err, errors.New("the partitions never catch up"))
		}
		behind = round < 2 || len(s.owners) < s.partitions
		for _, owners := range s.owners {
			o := owners[0]
			if err := s.restart(o, nil); err != nil {
				return err
			}
			behind = behind || o.At.Seq < end
			if cause := s.drain(o); cause != nil {
				if behind = true; s.restart(o, cause) != nil {
					return cause
				}
			}
		}
	}
	if err := s.compareStates(); err != nil {
		return err
	}
	return s.compareOutput()
}

func (s *simulation) compareStates() error {
	for _, d := range s.owners[0][0].engine.Definitions() {
		name := d.Config.Name
		state := func(e *engine.Engine) string {
			status, view := testenv.Must(e.Monitor(name)), testenv.Must(result.Query{Monitor: name}.Run(e))
			status.Definition = catalog.Definition{}
			counts := testenv.Must(json.Marshal(status, json.Deterministic(true)))
			return string(counts) + string(canonical.JSON(view.Snapshots))
		}
		if got, want := state(s.owners[d.Partitions(1)[0]][0].engine), state(s.oracle); got != want {
			return fmt.Errorf("the state of %s differs:\n%s", name, firstDifference(got, want))
		}
	}
	return nil
}

func firstDifference(a, b string) string {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return fmt.Sprintf("%.200s\n%.200s", a[max(0, i-100):], b[max(0, i-100):])
}

// compareOutput wants each monitor's records in order, but for decisions that were published again.
func (s *simulation) compareOutput() error {
	got, want, output := map[string][]string{}, map[string][]string{}, s.oracle.Drain()
	add := func(to map[string][]string, name string, data []byte) {
		var record struct {
			Monitor string `json:"monitor"`
			Study   string `json:"study"`
		}
		testenv.OK(json.Unmarshal(data, &record))
		if owner := record.Study + record.Monitor; owner != "" { // an absent monitor's source may have had no reader
			to[name+" of "+owner] = append(to[name+" of "+owner], string(data))
		}
	}
	for _, pending := range output.Decisions {
		add(want, stream.Decisions, canonical.JSON(testenv.Must(simulatedRenderer.Decision(pending))))
	}
	for _, refusal := range output.Refusals {
		add(want, stream.Rejected, canonical.JSON(refusal))
	}
	for _, name := range outputStreams {
		s.happened[name] += len(s.logs[name].messages)
		for _, m := range s.logs[name].messages {
			add(got, name, m.Data)
		}
	}
	for _, records := range []map[string][]string{got, want} {
		for name := range records {
			if s.republished || s.partitions > 1 && strings.HasPrefix(name, stream.Rejected) {
				slices.Sort(records[name])
			}
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		if !slices.Equal(got[name], want[name]) {
			return fmt.Errorf("%s differs: it has %d records, and should have %d\n%s",
				name, len(got[name]), len(want[name]), firstDifference(fmt.Sprint(got[name]), fmt.Sprint(want[name])))
		}
	}
	return nil
}

func (s *simulation) drain(o *owner) error {
	if err := s.read(o); err != nil {
		return err
	}
	if err := o.commit(); err != nil {
		return err
	}
	for _, box := range o.outboxes {
		for more := true; more; more = box.bounds().Len() > 0 {
			if err := publishSome(box); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *simulation) Log(name string) stream.Log { return s.logs[name] }

func (s *simulation) Snapshots(_ context.Context, partition int) (list []stream.Snapshot, err error) {
	for _, snapshot := range s.snapshots {
		if snapshot.Partition == partition && snapshot.To == nil {
			list = append(list, snapshot.Snapshot)
		}
	}
	return list, nil
}

func (s *simulation) PutSnapshot(_ context.Context, snapshot stream.Snapshot, content io.Reader) error {
	data, err := io.ReadAll(content)
	if err == nil {
		snapshot.ID = fmt.Sprint(len(s.snapshots))
		s.snapshots = append(s.snapshots, fakeSnapshot{snapshot, data})
		slices.SortStableFunc(s.snapshots, func(a, b fakeSnapshot) int { return cmp.Compare(b.At.Seq, a.At.Seq) })
	}
	return err
}

func (s *simulation) Parcel(_ context.Context, from, to int, at stream.Position) (stream.Snapshot, bool, error) {
	for _, parcel := range s.snapshots {
		if parcel.Partition == from && parcel.To != nil && *parcel.To == to && parcel.At.Seq == at.Seq {
			return parcel.Snapshot, true, nil
		}
	}
	return stream.Snapshot{}, false, nil
}

func (s *simulation) ReadSnapshot(_ context.Context, wanted stream.Snapshot, w io.Writer) error {
	i := slices.IndexFunc(s.snapshots, func(have fakeSnapshot) bool { return have.ID == wanted.ID })
	_, err := w.Write(s.snapshots[i].content)
	return err
}

const fakeID = "fake"

var errLostAck = errors.New("no ack")

// fakeLog does the worst that JetStream's promises allow.
type fakeLog struct {
	*simulation
	messages []stream.Message
	first    uint64
	id       string
}

// hangingUp ends a reading with its first delivery.
type hangingUp struct {
	stream.Log
	hangUp func()
}

func (h hangingUp) Deliver(ctx context.Context, seq uint64, check func() error, handle func(*stream.Message) error) error {
	err := h.Log.Deliver(ctx, seq, check, handle)
	if err == nil {
		h.hangUp()
	}
	return err
}

func (l *fakeLog) State(context.Context) (stream.State, error) {
	return stream.State{ID: l.id, First: l.first, Last: uint64(len(l.messages))}, nil
}

func (l *fakeLog) Next(_ context.Context, seq uint64) (*stream.Message, error) {
	if seq = max(seq, l.first); seq > uint64(len(l.messages)) {
		return nil, stream.ErrNoMessage
	}
	return &l.messages[seq-1], nil
}

func (l *fakeLog) Deliver(_ context.Context, seq uint64, check func() error, handle func(*stream.Message) error) error {
	if err := check(); err != nil {
		return err
	}
	for seq = max(seq, l.first); seq <= uint64(len(l.messages)) && !l.chance(8, "interruption"); seq++ {
		if err := handle(&l.messages[seq-1]); err != nil {
			return err
		}
		if l.chance(8, "redelivery") {
			seq = max(seq-min(seq, 1+l.Uint64N(3)), l.first-1)
		}
	}
	return nil
}

func (l *fakeLog) Extend(_ context.Context, last uint64, messages []stream.Message) error {
	if last != uint64(len(l.messages)) && l.bug != noFence {
		l.happened["fenced"]++
		return stream.ErrOutrun
	}
	var err error
	if l.chance(5, "lost ack") {
		messages, err = messages[:l.IntN(len(messages)+1)], errLostAck
	}
	for _, m := range messages {
		m.Seq = uint64(len(l.messages) + 1)
		l.messages = append(l.messages, m)
	}
	return err
}

package stream

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"

	"github.com/monitord/monitord/internal/base/canonical"
)

// backedUp is in the order that makes a backup consistent without a pause: the outputs reach
// at least as far as the snapshots know of, and the observations as far as the outputs.
var backedUp = []string{snapshotStream, Decisions, Rejected, BlindedDecisions, BlindedRejected, Observations}

const (
	backupChunk   = 128 << 10
	backupTimeout = time.Minute // for one step of a transfer
)

// streamCopy describes a stream to JetStream's snapshot and restore API, which the client library lacks.
type streamCopy struct {
	Config jsontext.Value `json:"config"`
	State  jsontext.Value `json:"state"`
}

type transferReply struct {
	streamCopy
	DeliverSubject string              `json:"deliver_subject"`
	Error          *jetstream.APIError `json:"error"`
}

// api is the subject of a request to JetStream.
func (b *Bus) api(request string) string {
	if domain := b.js.Options().Domain; domain != "" {
		return "$JS." + domain + ".API." + request
	}
	return jetstream.DefaultAPIPrefix + request
}

func transferStep(ctx context.Context, conn *nats.Conn, subject string, data []byte) (reply transferReply, err error) {
	ctx, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	m, err := conn.RequestWithContext(ctx, subject, data)
	if err != nil || len(m.Data) == 0 {
		return reply, err
	}
	if err = json.Unmarshal(m.Data, &reply); err == nil && reply.Error != nil {
		err = reply.Error
	}
	return reply, err
}

// Backup writes a zip file of every stream, from which each partition can be rebuilt. It fails
// unless the observations in it reach back to message from.
func (b *Bus) Backup(ctx context.Context, w io.Writer, from uint64) error {
	archive := zip.NewWriter(w)
	for _, name := range backedUp {
		if err := b.backUp(ctx, archive, name, from); err != nil {
			return fmt.Errorf("back up %s: %w", name, err)
		}
	}
	return archive.Close()
}

func (b *Bus) backUp(ctx context.Context, archive *zip.Writer, name string, from uint64) error {
	conn := b.account(name).Conn()
	chunks, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	defer chunks.Unsubscribe() //nolint:errcheck // fails only once the connection is closed
	reply, err := transferStep(ctx, conn, b.api("STREAM.SNAPSHOT."+name), fmt.Appendf(nil, `{"deliver_subject":%q,"chunk_size":%d}`, chunks.Subject, backupChunk))
	if err != nil {
		return err
	}
	var state jetstream.StreamState
	if err := json.Unmarshal(reply.State, &state); err != nil {
		return err
	}
	if name == Observations && state.FirstSeq > from {
		return errors.New("retention overtook the backup: run it again")
	}
	description, err := archive.Create(name + ".json")
	if err != nil {
		return err
	}
	if err := json.MarshalWrite(description, reply.streamCopy); err != nil {
		return err
	}
	data, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".s2", Method: zip.Store}) // compressed already
	if err != nil {
		return err
	}
	for {
		m, err := chunks.NextMsg(backupTimeout)
		if err != nil {
			return err
		}
		if len(m.Data) == 0 {
			if status := m.Header.Get("Status"); status != "" && status != "204" {
				return fmt.Errorf("NATS gave up: %s %s", status, m.Header.Get("Description"))
			}
			return nil
		}
		if _, err := data.Write(m.Data); err != nil {
			return err
		}
		if m.Reply != "" {
			if err := m.Respond(nil); err != nil {
				return err
			}
		}
	}
}

// Restore loads a backup into a NATS that has none of monitord's streams. If it fails, it
// leaves none.
func (b *Bus) Restore(ctx context.Context, archive *zip.Reader) error {
	for _, name := range backedUp {
		if _, err := b.account(name).Stream(ctx, name); err == nil {
			return fmt.Errorf("the stream %s exists, and restoring would replace it: restore into an empty folder or NATS account", name)
		} else if !errors.Is(err, ErrNoStream) {
			return err
		}
	}
	asFolder := semver.Compare("v"+b.Conn().ConnectedServerVersion(), archiveVersion) < 0
	for i, name := range backedUp {
		if err := b.restore(ctx, archive, name, asFolder); err != nil {
			for _, done := range backedUp[:i] {
				err = errors.Join(err, b.account(done).DeleteStream(context.WithoutCancel(ctx), done))
			}
			return fmt.Errorf("restore %s: %w", name, err)
		}
	}
	return nil
}

func (b *Bus) restore(ctx context.Context, archive *zip.Reader, name string, asFolder bool) error {
	description, err := fs.ReadFile(archive, name+".json")
	if err != nil {
		return err
	}
	conn := b.account(name).Conn()
	stream, err := refit(description, conn.ConnectedClusterName() != "")
	if err != nil {
		return err
	}
	file, err := archive.Open(name + ".s2")
	if err != nil {
		return err
	}
	defer file.Close()
	var data io.Reader = file
	if asFolder {
		r, w := io.Pipe()
		defer r.Close()
		go func() { w.CloseWithError(writeAsFolder(w, file, name, stream.Config)) }()
		data = r
	}
	reply, err := transferStep(ctx, conn, b.api("STREAM.RESTORE."+name), canonical.JSON(stream))
	if err != nil {
		return err
	}
	chunk := make([]byte, backupChunk)
	for {
		n, err := io.ReadFull(data, chunk)
		if err != nil && err != io.EOF && err != io.ErrUnexpectedEOF { //nolint:errorlint // a wrapped one is damage
			return err
		}
		// The empty chunk ends the transfer.
		if _, err := transferStep(ctx, conn, reply.DeliverSubject, chunk[:n]); err != nil || n == 0 {
			return err
		}
	}
}

// refit lets a stream into a lone server or a small account, and keeps the settings that the client library doesn't know.
// It gets just the size that it needs, until Prepare.
func refit(description []byte, clustered bool) (stream streamCopy, err error) {
	var config map[string]jsontext.Value
	var state jetstream.StreamState
	if json.Unmarshal(description, &stream) != nil || json.Unmarshal(stream.State, &state) != nil ||
		json.Unmarshal(stream.Config, &config) != nil || config == nil {
		return stream, errors.New("its description is damaged")
	}
	if !clustered {
		config["num_replicas"] = jsontext.Value("1")
	}
	config["max_bytes"] = fmt.Append(nil, state.Bytes+leastObservationBytes/2)
	stream.Config, err = json.Marshal(config)
	return stream, err
}

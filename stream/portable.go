package stream

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/mod/semver"
)

// archiveVersion is a NATS that is known to restore the archives that the embedded one writes.
// Older ones take a tar file of the stream's folder, which every version does.
const archiveVersion = "v2.15.0"

// An opener returns a stream's content in a form that the server restores.
type opener func(name string) (io.ReadCloser, error)

// opener makes tar files for an older server, by restoring into an embedded one under scratch.
func (b *Bus) opener(ctx context.Context, archive *zip.Reader, scratch string) (opener, error) {
	if semver.Compare("v"+b.Conn().ConnectedServerVersion(), archiveVersion) >= 0 {
		return func(name string) (io.ReadCloser, error) { return archive.Open(name + ".s2") }, nil
	}
	s, err := StartServer(ServerOptions{Dir: scratch, Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	embedded, err := s.Connect()
	if err != nil {
		return nil, err
	}
	defer embedded.Close()
	return func(name string) (io.ReadCloser, error) {
		folders, _ := filepath.Glob(filepath.Join(scratch, server.JetStreamStoreDir, "*", "streams", name))
		if len(folders) != 1 {
			return nil, fs.ErrNotExist
		}
		r, w := io.Pipe()
		go func() { w.CloseWithError(writeFolder(w, os.DirFS(folders[0]))) }()
		return r, nil
	}, embedded.Restore(ctx, archive, scratch)
}

// writeFolder leaves out the indexes, whose format differs between versions, and which a server rebuilds.
func writeFolder(w io.Writer, folder fs.FS) error {
	compressed := s2.NewWriter(w)
	files := tar.NewWriter(compressed)
	blocks, _ := fs.Glob(folder, "msgs/*.blk")
	for _, name := range append([]string{server.JetStreamMetaFile, server.JetStreamMetaFileSum}, blocks...) {
		content, err := fs.ReadFile(folder, name)
		if err == nil {
			err = files.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))})
		}
		if err == nil {
			_, err = files.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(files.Close(), compressed.Close())
}

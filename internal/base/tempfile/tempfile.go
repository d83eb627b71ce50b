// Package tempfile makes files that last only while they are open.
package tempfile

import "os"

// File is a temporary file.
type File struct{ *os.File }

// New returns an empty file in the system's temporary folder.
func New() (*File, error) {
	f, err := os.CreateTemp("", "monitord-")
	if err != nil {
		return nil, err
	}
	os.Remove(f.Name()) // where an open file can be removed, not even a kill leaves the data behind
	return &File{f}, nil
}

// Close removes the file.
func (f *File) Close() error {
	defer os.Remove(f.Name())
	return f.File.Close()
}

package config

import (
	"crypto/sha256"
	"maps"
)

// origin is the text that a config was read from, and the state of the files that it names.
type origin struct {
	path    string
	content []byte
	files   map[string][sha256.Size]byte
}

// note remembers what a file holds, before it is read for use.
func (o *origin) note(path string) {
	if o.files == nil {
		o.files = map[string][sha256.Size]byte{}
	}
	content, _ := readFile(path) // a file that has gone has changed too
	o.files[path] = sha256.Sum256(content)
}

// Rotated returns the same config with what its secret files and certificates hold now, or nil if none has
// changed. It doesn't read the config's own file again, since that may be half edited.
func (c *Config) Rotated() (*Config, error) {
	var now origin
	for path := range c.origin.files {
		now.note(path)
	}
	if maps.Equal(now.files, c.origin.files) {
		return nil, nil //nolint:nilnil // no change
	}
	return Parse(c.origin.path, c.origin.content)
}

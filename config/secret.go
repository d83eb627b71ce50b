package config

import (
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Secret is a password, token or key. A config gives it as text, as {env: NAME} or as {file: PATH}.
// It prints and marshals as a placeholder, so it stays out of logs and the API.
type Secret string

const hiddenSecret = "<secret>"

// Reveal returns the secret itself.
func (s Secret) Reveal() string { return string(s) }

func (s Secret) String() string { return hiddenSecret }

// GoString hides the secret from %#v.
func (s Secret) GoString() string { return hiddenSecret }

// MarshalText hides the secret from JSON and from slog.
func (s Secret) MarshalText() ([]byte, error) { return []byte(hiddenSecret), nil }

// secretSource says where a secret is kept, so that the config itself can be shared.
type secretSource struct {
	Env  string `json:"env,omitzero" doc:"The environment variable that holds it."`
	File Path   `json:"file,omitzero" doc:"The file that holds it."`
}

func (d *decoder) secret(node *yaml.Node, p problems) string {
	if node.Kind == yaml.ScalarNode {
		if strings.HasPrefix(node.Value, "${") {
			p.add("", "variables are not expanded: write {env: NAME}")
		}
		return node.Value
	}
	var source secretSource
	d.decodeStruct(node, reflect.ValueOf(&source).Elem(), p)
	switch {
	case (source.Env == "") == (source.File == ""):
		p.add("", "needs either env or file")
	case !d.readSecrets && (d.secretsOf == "" || !strings.HasPrefix(p.path, d.secretsOf)):
	case source.Env != "":
		secret := strings.TrimSpace(os.Getenv(source.Env))
		if secret == "" {
			p.add("env", "the environment variable %s is not set", source.Env)
		}
		return secret
	default:
		content, err := readFile(string(source.File))
		if err != nil {
			p.add("file", "%v", err)
		}
		return strings.TrimSpace(string(content))
	}
	return ""
}

package config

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

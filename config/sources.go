package config

// Source feeds a named source from somewhere other than monitord's own subject and endpoint.
type Source struct {
	Name    string `json:"name" required:"true" doc:"What a monitor's source calls it."`
	Subject string `json:"subject,omitzero" doc:"An existing NATS subject."`
}

func (s *Source) check(p problems) {
	if s.Subject == "" {
		p.add("", "has nothing to read: add subject")
	}
}

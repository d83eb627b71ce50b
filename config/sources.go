package config

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Source feeds a named source from somewhere other than monitord's own subject and endpoint.
type Source struct {
	Name       string      `json:"name" required:"true" doc:"What a monitor's source calls it."`
	Subject    string      `json:"subject,omitzero" doc:"An existing NATS subject, wildcards allowed. With stream, the part of it to read."`
	Stream     string      `json:"stream,omitzero" doc:"An existing JetStream stream. Unlike a bare subject, it loses nothing while monitord is down."`
	Server     Secret      `json:"server,omitzero" doc:"The URL of the NATS that has them. Default: the daemon's own."`
	Domain     string      `json:"domain,omitzero" doc:"With server and stream: the JetStream domain that has the stream. Default: the server's own."`
	Prometheus *Prometheus `json:"prometheus,omitzero" doc:"A query to poll."`
}

func (s *Source) check(p problems) {
	if checkDomain(p, s.Domain); s.Domain != "" && (s.Server == "" || s.Stream == "") {
		p.add("domain", "goes with server and stream: add them, or remove it")
	}
	switch onNATS := s.Subject != "" || s.Stream != ""; {
	case s.Prometheus != nil && (onNATS || s.Server != ""):
		p.add("prometheus", "can't share a source with subject, stream or server: make it a source of its own")
	case s.Prometheus != nil:
		s.Prometheus.check(p.in("prometheus"))
	case onNATS:
		s.checkNATS(p)
	default:
		p.add("", "has nothing to read: add subject, stream or prometheus")
	}
}

var validSubject = regexp.MustCompile(`^(([^\s.*>]+|\*)\.)*([^\s.*>]+|\*|>)$`)

func checkDomain(p problems, domain string) {
	if strings.ContainsAny(domain, ".*>") || strings.ContainsFunc(domain, unicode.IsSpace) {
		p.add("domain", "%.80q is not the name of a JetStream domain: write one word, such as hub", domain)
	}
}

func (s *Source) checkNATS(p problems) {
	if s.Server != "" {
		for address := range strings.SplitSeq(s.Server.Reveal(), ",") {
			checkURL(p.in("server"), Secret(strings.TrimSpace(address)), "nats", "tls", "ws", "wss")
		}
	}
	if strings.ContainsAny(s.Stream, `.*>/\`) || strings.ContainsFunc(s.Stream, unicode.IsSpace) {
		p.add("stream", "%.80q is not a stream's name; if it is a subject, write it under subject", s.Stream)
	}
	// Reading its own subjects would feed monitord its own input again, without end.
	first, _, _ := strings.Cut(s.Subject, ".")
	switch {
	case s.Subject != "" && !validSubject.MatchString(s.Subject):
		p.add("subject", "%.80q is not a NATS subject: write words with dots between them, such as orders.*.paid", s.Subject)
	case s.Stream == "" && slices.Contains([]string{"monitord", "*", ">"}, first):
		p.add("subject", "can match monitord's own subjects: start it with another word than %s", first)
	case strings.HasPrefix(s.Stream, "MONITORD_"):
		p.add("stream", "is one of monitord's own: name the stream that your events are in")
	}
}

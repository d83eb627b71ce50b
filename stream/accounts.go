package stream

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
)

// Rights is what a client of the embedded server may do. No right lets it publish a decision
// or a control message, read raw observations, or change a stream.
type Rights struct {
	Ingest    bool // publish observations
	Read      bool // consume decisions and refusals
	Unblinded bool // consume those of blinded monitors too
}

// accountKeys are the daemon's own tokens, which never leave the process.
type accountKeys struct{ open, blinded string }

func newAccountKeys() accountKeys { return accountKeys{rand.Text(), rand.Text()} }

// doorkeeper puts each client in an account for its rights, which imports only what they allow.
// Permissions within one account would not do: a client there could listen to the inboxes of
// others, and have the server write its replies to the daemon's subjects.
type doorkeeper struct {
	keys      accountKeys
	authorize func(secret string) (Rights, bool)
	users     atomic.Pointer[users]
}

type users struct {
	open, blinded *server.User
	lobby         *server.User // of an account that stays empty
	clients       map[Rights]*server.User
}

// Check implements server.Authentication.
func (d *doorkeeper) Check(c server.ClientAuthentication) bool {
	all := d.users.Load()
	if all == nil {
		return false
	}
	secret := cmp.Or(c.GetOpts().Token, c.GetOpts().Password)
	switch {
	case subtle.ConstantTimeCompare([]byte(secret), []byte(d.keys.open)) == 1:
		c.RegisterUser(all.open)
	case subtle.ConstantTimeCompare([]byte(secret), []byte(d.keys.blinded)) == 1:
		c.RegisterUser(all.blinded)
	default:
		rights, ok := d.authorize(secret)
		rights.Read = rights.Read || rights.Unblinded
		if !ok || all.clients[rights] == nil {
			return false
		}
		c.RegisterUser(all.clients[rights])
	}
	return true
}

// grant is a set of subjects that one of the daemon's accounts shares.
type grant struct {
	from     *server.Account
	requests []string // that a client may publish on
	feeds    []string // that it may subscribe to
}

func readGrant(from *server.Account, prefixes, streams []string) grant {
	g := grant{from: from, feeds: []string{"_INBOX.>"}} // where push consumers deliver
	for _, prefix := range prefixes {
		g.feeds = append(g.feeds, prefix+">")
	}
	for _, name := range streams {
		for _, pattern := range []string{
			"$JS.API.STREAM.INFO.%s", "$JS.API.STREAM.MSG.GET.%s",
			"$JS.API.CONSUMER.CREATE.%s", "$JS.API.CONSUMER.CREATE.%s.>", "$JS.API.CONSUMER.DURABLE.CREATE.%s.*",
			"$JS.API.CONSUMER.INFO.%s.*", "$JS.API.CONSUMER.DELETE.%s.*", "$JS.API.CONSUMER.MSG.NEXT.%s.*",
			"$JS.API.CONSUMER.NAMES.%s", "$JS.API.CONSUMER.LIST.%s", "$JS.ACK.%s.>", "$JS.FC.%s.>",
		} {
			g.requests = append(g.requests, fmt.Sprintf(pattern, name))
		}
	}
	return g
}

func (g grant) export() (err error) {
	for _, subject := range g.requests {
		err = errors.Join(err, g.from.AddServiceExportWithResponse(subject, server.Streamed, nil))
	}
	for _, subject := range g.feeds {
		err = errors.Join(err, g.from.AddStreamExport(subject, nil))
	}
	return err
}

func (g grant) give(user *server.User) (err error) {
	for _, subject := range g.requests {
		err = errors.Join(err, user.Account.AddServiceImport(g.from, subject, subject))
	}
	for _, subject := range g.feeds {
		err = errors.Join(err, user.Account.AddStreamImport(g.from, subject, ""))
	}
	// The imports decide what arrives. The permission tells a client why something did not.
	user.Permissions.Publish.Allow = append(user.Permissions.Publish.Allow, g.requests...)
	return err
}

func (d *doorkeeper) createAccounts(s *server.Server, ingestSubjects []string) error {
	var all users
	for name, user := range map[string]**server.User{"monitord": &all.open, "blinded": &all.blinded, "lobby": &all.lobby} {
		account, err := s.RegisterAccount(name)
		if err != nil {
			return err
		}
		if err := account.EnableJetStream(nil, nil); err != nil {
			return err
		}
		*user = &server.User{Username: name, Account: account}
	}
	ingest := grant{from: all.open.Account, requests: append([]string{ObservationPrefix + ">"}, ingestSubjects...)}
	read := readGrant(all.open.Account, []string{decisionPrefix, rejectedPrefix}, []string{Decisions, Rejected})
	read.requests = append(read.requests, "$JS.API.STREAM.NAMES")
	// Some clients begin by asking about their account. The sizes in the daemon's would tell of each blinded row.
	lobby := grant{from: all.lobby.Account, requests: []string{"$JS.API.INFO"}}
	unblinded := readGrant(all.blinded.Account, []string{blindedDecisionPrefix, blindedRejectedPrefix}, []string{BlindedDecisions, BlindedRejected})
	err := errors.Join(ingest.export(), read.export(), lobby.export(), unblinded.export())

	all.clients = map[Rights]*server.User{}
	for name, kind := range map[string]struct {
		rights Rights
		grants []grant
	}{
		"ingest":           {Rights{Ingest: true}, []grant{ingest}},
		"read":             {Rights{Read: true}, []grant{read, lobby}},
		"unblinded":        {Rights{Read: true, Unblinded: true}, []grant{read, lobby, unblinded}},
		"ingest+read":      {Rights{Ingest: true, Read: true}, []grant{ingest, read, lobby}},
		"ingest+unblinded": {Rights{Ingest: true, Read: true, Unblinded: true}, []grant{ingest, read, lobby, unblinded}},
	} {
		account, failure := s.RegisterAccount(name)
		if failure != nil {
			return failure
		}
		user := &server.User{Username: name, Account: account, Permissions: &server.Permissions{
			Publish: &server.SubjectPermission{},
			// Publishers share an account, and must not see each other's observations.
			Subscribe: &server.SubjectPermission{Deny: ingest.requests},
		}}
		for _, g := range kind.grants {
			err = errors.Join(err, g.give(user))
		}
		all.clients[kind.rights] = user
	}
	d.users.Store(&all)
	return err
}

package main

import (
	"fmt"
	"strconv"

	"github.com/alecthomas/kong"

	"github.com/monitord/monitord/internal/api/client"
)

// defaultAddress is where serve listens and the other commands call.
const defaultAddress = "127.0.0.1:9750"

// jsonFlag is for a command that prints results.
type jsonFlag struct {
	JSON bool `help:"Print JSON Lines in place of tables."`
}

// daemonFlags are for a command that calls a running daemon.
type daemonFlags struct {
	URL   string `group:"Daemon" env:"MONITORD_URL" default:"http://${default_address}" placeholder:"URL" help:"The daemon's address. Default: ${default}"`
	Token string `group:"Daemon" env:"MONITORD_TOKEN" help:"An access token. The variable keeps it out of the process list."`
	CA    string `group:"Daemon" env:"MONITORD_CA" placeholder:"FILE" help:"A PEM file with the authorities to trust, in place of the system's."`
}

func (f daemonFlags) client() (*client.Client, error) {
	c, err := client.New(f.URL, f.Token, f.CA)
	if err != nil {
		return nil, usageError{err}
	}
	return c, nil
}

// signedNumber is a flag's value that may start with a minus sign, which would otherwise be taken for a flag.
type signedNumber float64

func (n *signedNumber) Decode(ctx *kong.DecodeContext) error {
	text := fmt.Sprint(ctx.Scan.Pop().Value)
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fmt.Errorf("expected a number, but got %q", text)
	}
	*n = signedNumber(x)
	return nil
}

// Command monitord watches streams of observations and says what is true as soon as the evidence allows.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

// commands is the command line. Each command has a file, and a method Run(context.Context, *console) error.
type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	// Start here.
	Demo   demoCommand   `cmd:"" group:"Start here" help:"Watch the whole system work on simulated traffic, with no set-up."`
	Check  checkCommand  `cmd:"" group:"Start here" help:"Check a config, and say what each monitor will test and promise."`
	Replay replayCommand `cmd:"" group:"Start here" help:"Run monitors over a file, with no server."`

	// Design and analysis.
	Plan     planCommand     `cmd:"" group:"Design and analysis" help:"Simulate a monitor: its power, how long it takes, and the horizon that it needs."`
	Backtest backtestCommand `cmd:"" group:"Design and analysis" help:"Show when a detector would have paged, over a Prometheus or a file, beside a rule."`
	Decide   decideCommand   `cmd:"" group:"Design and analysis" help:"Find the safest action under a loss chosen now, from a daemon or a data file."`

	// Finished tables.
	Adjust adjustCommand `cmd:"" group:"Design and analysis" help:"Correct a finished table of estimates for the selection of its winners."`
	Review reviewCommand `cmd:"" group:"Design and analysis" help:"Look back over finished studies: their adjusted effects, the sum of those adopted, and a prior."`

	Report reportCommand `cmd:"" group:"Design and analysis" help:"Write an open or closed report for a committee, from a data file or a daemon."`

	// Talk to a daemon.
	Send      sendCommand      `cmd:"" group:"Talk to a daemon" help:"Send a file's rows. It is safe to run again after a failure."`
	Status    statusCommand    `cmd:"" group:"Talk to a daemon" help:"Show the evidence as it stands."`
	Decisions decisionsCommand `cmd:"" group:"Talk to a daemon" help:"List the decisions."`
	Refusals  refusalsCommand  `cmd:"" group:"Talk to a daemon" help:"List the refused observations, with their reasons."`
	Audit     auditCommand     `cmd:"" group:"Talk to a daemon" help:"List the changes to monitors and the looks at blinded results."`
	Studies   studiesCommand   `cmd:"" group:"Talk to a daemon" help:"List, search, create, update, archive or restart studies."`
	Allocate  allocateCommand  `cmd:"" group:"Talk to a daemon" help:"Declare a change in the arms' shares: a ramp, or an arm that joins or leaves."`
	Monitors  monitorsCommand  `cmd:"" group:"Talk to a daemon" help:"List, create, update, archive, restart or reload monitors."`

	// Run a daemon.
	Serve   serveCommand   `cmd:"" group:"Run a daemon" help:"Run the daemon."`
	Cluster clusterCommand `cmd:"" group:"Run a daemon" help:"Try out a cluster: three NATS nodes and two workers on this machine."`
	Backup  backupCommand  `cmd:"" group:"Run a daemon" help:"Copy all of a running daemon's data to one file."`
	Restore restoreCommand `cmd:"" group:"Run a daemon" help:"Load a backup into an empty data folder."`
	Verify  verifyCommand  `cmd:"" group:"Run a daemon" help:"Check the store, and recompute every decision from the retained stream."`

	// Set up.
	Schema     schemaCommand     `cmd:"" group:"Set up an editor or shell" help:"Print the config's JSON Schema."`
	Completion completionCommand `cmd:"" group:"Set up an editor or shell" help:"Print a completion script: source <(monitord completion bash)."`
}

// The exit statuses.
const (
	exitFailure = 1
	exitUsage   = 2
)

// version is set by the linker in a release.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// usageError is a mistake on the command line that only a command can find.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends a stop that takes too long
	os.Exit(run(ctx, os.Args[1:], newConsole()))
}

func newParser(c *console) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("monitord"),
		kong.Description("Watches streams of observations and says, as soon as the evidence allows, what is true, how large the effect is and what acting on it risks."),
		kong.Writers(c.out, c.err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 120}),
		kong.Vars{"version": "monitord " + buildVersion(), "default_address": defaultAddress},
	)
}

func run(ctx context.Context, args []string, c *console) int {
	parser := newParser(c)
	answerShell(parser)
	command, err := parser.Parse(args)
	if mistake, ok := errors.AsType[*kong.ParseError](err); ok {
		if len(args) == 0 {
			parser.Stdout = c.err
			_ = mistake.Context.PrintUsage(false)
			return exitUsage
		}
		return c.wrongUsage(err, mistake.Context)
	}
	if err == nil {
		command.BindTo(ctx, (*context.Context)(nil))
		err = command.Run(c)
	}
	c.endProgress()
	switch _, wrongUsage := errors.AsType[usageError](err); {
	case err == nil:
		return 0
	case wrongUsage:
		return c.wrongUsage(err, command)
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	c.notef("monitord: %v", err)
	return exitFailure
}

func (c *console) wrongUsage(err error, command *kong.Context) int {
	name := "monitord"
	if node := command.Selected(); node != nil {
		name = node.FullPath()
	}
	c.notef("monitord: %v\nSee %s --help.", err, name)
	return exitUsage
}

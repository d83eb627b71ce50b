package main

import (
	"context"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Each script calls monitord with the line so far in COMP_LINE, so it never goes out of date.
var completionScripts = map[string]string{
	"bash": `complete -o default -C monitord monitord`,
	"zsh": `#compdef monitord
_monitord() { compadd -- ${(f)"$(COMP_LINE="${words[1,CURRENT]}" monitord)"} || _files }
if [[ $funcstack[1] == _monitord ]]; then _monitord; else compdef _monitord monitord; fi`,
	"fish": `complete -f -c monitord -a '(COMP_LINE=(commandline -cp) monitord)'`,
}

func (k *completionCommand) Run(_ context.Context, c *console) error {
	return c.sayf("%s", completionScripts[k.Shell])
}

// answerShell prints completions and exits, if a shell is asking for them.
func answerShell(parser *kong.Kong) {
	kongplete.Complete(parser, kongplete.WithPredictor("file", complete.PredictFiles("*")))
}

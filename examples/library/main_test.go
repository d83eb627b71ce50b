package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheProgramFindsTheLift(t *testing.T) {
	var out strings.Builder
	run(&out)
	if !regexp.MustCompile(`^reject after \d+ visits: a lift of 0\.0.*\nadjusted for selection: 0\.0\d+\nship, with a risk bound of [01]\.`).MatchString(out.String()) {
		t.Error(out.String())
	}
}

func TestTheGuideQuotesTheProgram(t *testing.T) {
	guide, err := os.ReadFile("../../docs/library.md")
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(guide, -1)
	if len(blocks) == 0 {
		t.Fatal("the guide has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(strings.ReplaceAll(string(program), "\n\t", "\n"), string(block[1])) {
			t.Errorf("main.go doesn't have:\n%s", block[1])
		}
	}
}

package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/go-json-experiment/json"
)

// printJSON prints each value as a line of JSON.
func printJSON[T any](c *console, values ...T) error {
	return c.print(func(w io.Writer) error {
		for _, value := range values {
			if err := json.MarshalWrite(w, value, json.Deterministic(true)); err != nil {
				return err
			}
			fmt.Fprintln(w)
		}
		return nil
	})
}

// printTable prints rows under a header, without the columns that are empty in every row.
func (c *console) printTable(header []string, rows [][]string) error {
	var columns []int
	for i := range header {
		if slices.ContainsFunc(rows, func(row []string) bool { return row[i] != "" }) {
			columns = append(columns, i)
		}
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		for _, i := range columns {
			fmt.Fprint(table, printable(row[i]), "\t")
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	return c.print(func(w io.Writer) error {
		for line := range strings.Lines(text.String()) {
			fmt.Fprintln(w, strings.TrimRight(line, " \n"))
		}
		return nil
	})
}

// printable spells out the characters with which users' text could steer a terminal.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

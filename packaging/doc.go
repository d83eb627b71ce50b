// Package packaging holds the files that deploy and watch monitord, and the tests that keep them true to it.
package packaging

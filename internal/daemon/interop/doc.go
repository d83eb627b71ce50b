// Package interop holds the tests of a whole daemon against a real Alertmanager and a real Prometheus.
// They start those on loopback, and skip where they are not installed.
package interop

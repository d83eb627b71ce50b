// Package interop holds the tests of a whole daemon against real servers: Alertmanager, Prometheus,
// VictoriaMetrics and an older NATS. They start those on loopback, and skip where they are not installed.
package interop

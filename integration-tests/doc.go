// Package integration tests upup's commands as a whole. Every test runs on the sandbox. With the
// e2e build tag the scenarios also run over the wire against moto, beside OpenTofu and cfn-lint.
package integration

// Command upup builds and updates the AWS infrastructure of a Kubernetes cluster from kops manifests.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/klog/v2"
)

// The exit codes. Any error or refusal is exitError, with or without --detailed-exitcode.
const (
	exitOK      = 0
	exitError   = 1
	exitPending = 2
)

func main() {
	ctx, interrupt := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		signal.Stop(signals) // A second signal ends the process at once.
		fmt.Fprintln(os.Stderr, "\nStopping once the calls under way have ended.")
		interrupt(errors.New("interrupted"))
	}()

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	err := errors.Join(a.rootCommand().ExecuteContext(ctx), a.close())
	klog.Flush()
	switch {
	case err != nil:
		a.fail(err)
		os.Exit(exitError)
	case a.pending && a.detailedExitCode:
		os.Exit(exitPending)
	}
	os.Exit(exitOK)
}

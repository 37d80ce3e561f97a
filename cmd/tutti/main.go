// Command tutti plans and deploys Unfurl ensembles from a terminal.
package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/tutti-ops/tutti/cmd/tutti/internal/cli"
)

func main() {
	if !slices.Contains(os.Args, "cloudmap") { // it waits on forges, so the memory would buy nothing
		delayCollection()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A reader that closes our output must not kill a job before it saves its state.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	code := cli.Main(ctx, os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	stop()
	os.Exit(code)
}

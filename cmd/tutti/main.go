// Command tutti plans and deploys Unfurl ensembles from a terminal.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/tutti-ops/tutti/cmd/tutti/internal/cli"
	_ "github.com/tutti-ops/tutti/cmd/tutti/internal/gc"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A reader that closes our output must not kill a job before it saves its state.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	code := cli.Main(ctx, os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	stop()
	os.Exit(code)
}

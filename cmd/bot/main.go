// Command bot plans pull requests and deploys merges for the repositories of a
// whole organisation, from webhooks. Run it with --help for its settings.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // freeze windows name time zones, which a small image lacks

	"github.com/tutti-ops/tutti/gitops/server"
	"github.com/tutti-ops/tutti/gitops/server/sandbox"
)

func main() {
	sandbox.Enter()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := server.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

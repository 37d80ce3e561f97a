// Command bot plans pull requests and deploys merges for the repositories of a
// whole organisation, from webhooks. Run it with --help for its settings.
package main

import (
	"context"
	"os"
	_ "time/tzdata" // freeze windows name time zones, which a small image lacks

	"github.com/tutti-ops/tutti/gitops/server"
)

func main() {
	os.Exit(server.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

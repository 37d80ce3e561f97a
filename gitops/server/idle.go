package server

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/tutti-ops/tutti/gitops/server/internal/memory"
)

// idleAfter is how long after its last work the bot gives memory back.
const idleAfter = time.Second

// idleness gives memory back once after each spell of work, starting up included.
type idleness struct{ timer *time.Timer }

func newIdleness(log *slog.Logger) *idleness {
	return &idleness{time.AfterFunc(idleAfter, func() {
		if err := memory.GiveBack(); err != nil {
			log.Debug("cannot give memory back", "error", err)
		}
	})}
}

func (i *idleness) worked() { i.timer.Reset(idleAfter) }
func (i *idleness) stop()   { i.timer.Stop() }

// watch counts a handler's requests as work. Probes must not, or there would be no rest.
func (i *idleness) watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer i.worked()
		next.ServeHTTP(w, r)
	})
}

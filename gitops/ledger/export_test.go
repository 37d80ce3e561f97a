package ledger

// Die does to a lease what the death of its process does.
func (e *Lease) Die() {
	e.close()
	e.presence.leave(false)
}

// Package recovery holds end-to-end tests of committing back, and of what the
// action does when it is killed, cancelled or refused.
package recovery

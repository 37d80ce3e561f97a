// Package recovery holds end-to-end tests of committing back, and of what the
// action does when it is killed, cancelled or refused. One test of each kind
// runs by default, and the others with:
//
//	go test ./e2e/recovery -all
package recovery

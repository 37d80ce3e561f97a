//go:build !linux

package packaging

import "testing"

func inPrivateNetwork(t *testing.T, _ ...string) bool {
	t.Skip("this test needs a private network namespace, which only Linux has")
	return false
}

package memory

import "testing"

// The second call meets the mappings as the first has left them.
func TestTheProgramRunsOn(t *testing.T) {
	for range 2 {
		if err := GiveBack(); err != nil {
			t.Fatal(err)
		}
	}
}

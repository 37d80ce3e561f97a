package memory

import (
	"slices"
	"testing"
)

func TestOnlyUnchangedMappingsOfTheProgramAreGivenBack(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7    /opt/a bot
Rss:                   4 kB
Anonymous:             0 kB
Swap:                  0 kB
VmFlags: rd ex mr mw me
2000-3000 r--p 00001000 fe:00 7    /opt/a bot
Anonymous:             4 kB
Swap:                  0 kB
3000-4000 r--p 00002000 fe:00 7    /opt/a bot
Anonymous:             0 kB
Swap:                  4 kB
4000-5000 rw-p 00003000 fe:00 7    /opt/a bot
Anonymous:             0 kB
Swap:                  0 kB
5000-6000 r--p 00000000 fe:00 8    /data/opt/a bot
Anonymous:             0 kB
Swap:                  0 kB
6000-7000 r--p 00000000 00:00 0
Anonymous:             0 kB
Swap:                  0 kB
7000-8000 r--p 00004000 fe:00 7    /opt/a bot
Anonymous:             0 kB
Swap:                  0 kB
`
	if got, want := unchanged(smaps, "/opt/a bot"), []span{{0x1000, 0x2000}, {0x7000, 0x8000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

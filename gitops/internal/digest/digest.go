// Package digest hashes lists of strings. Its digests are stored in notes and
// receipts, so they must never change.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Of returns the SHA-256 of the parts, each delimited, in hexadecimal.
func Of(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

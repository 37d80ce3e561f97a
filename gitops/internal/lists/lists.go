// Package lists treats short slices as ordered sets.
package lists

import "slices"

// Last returns at most n items from the end.
func Last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// Subset reports whether each of some is among all.
func Subset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}

// AddNew appends the items that are neither zero nor in the list.
func AddNew[T comparable](list []T, items ...T) []T {
	var zero T
	for _, item := range items {
		if item != zero && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

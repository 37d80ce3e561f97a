package rest

import (
	"errors"
	"fmt"
)

// Pages reads a whole list. get returns a page, counted from 1, and the number
// of the next, or 0 after the last. Only numbers are taken from the forge's
// links, never addresses.
func Pages[Raw, T any](convert func(*Raw) T, get func(page int) (items []*Raw, next int, err error)) ([]T, error) {
	var all []T
	for page := 1; ; {
		items, next, err := get(page)
		if err != nil {
			return nil, err
		}
		all = append(all, Convert(items, convert)...)
		if next == 0 {
			return all, nil
		}
		if next <= page {
			return nil, fmt.Errorf("the forge's list leads from page %d back to page %d", page, next)
		}
		page = next
	}
}

// Convert converts each item of a reply, skipping nulls.
func Convert[Raw, T any](items []*Raw, convert func(*Raw) T) []T {
	converted := make([]T, 0, len(items))
	for _, item := range items {
		if item != nil {
			converted = append(converted, convert(item))
		}
	}
	return converted
}

// Keep is the conversion that changes nothing.
func Keep[T any](item *T) *T { return item }

// Value returns what an optional field points to, or else its zero value.
func Value[T any](field *T) (value T) {
	if field != nil {
		return *field
	}
	return value
}

// One returns a function that converts what a client library's call returns.
func One[Raw, T any](convert func(*Raw) T) func(item *Raw, response any, err error) (T, error) {
	return func(item *Raw, _ any, err error) (converted T, _ error) {
		switch {
		case err != nil:
			return converted, err
		case item == nil:
			return converted, errors.New("the forge's reply is empty")
		}
		return convert(item), nil
	}
}

// Optional returns a field that is left out of a request if it is zero.
func Optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

package checks

import (
	"sync"
)

// Memo caches one value for each name, so that the changes of one push can share expensive preparation. A nil Memo caches nothing.
type Memo struct{ values sync.Map }

type memoEntry[T any] struct {
	version string
	value   T
}

// MemoizeByRules is Memoize for a value that depends only on the rule files.
func MemoizeByRules[T any](in *Input, name string, compute func() (T, error)) (T, error) {
	root, _ := in.Rules.FindEntry(".") // the root entry needs no read
	return Memoize(in.Memo, name, string(root.ID), compute)
}

// Memoize returns the value cached under name if it has version, and otherwise computes and caches it.
func Memoize[T any](memo *Memo, name, version string, compute func() (T, error)) (T, error) {
	if memo == nil {
		return compute()
	}
	stored, _ := memo.values.Load(name)
	if entry, ok := stored.(memoEntry[T]); ok && entry.version == version {
		return entry.value, nil
	}
	value, err := compute()
	if err == nil {
		memo.values.Store(name, memoEntry[T]{version, value})
	}
	return value, err
}

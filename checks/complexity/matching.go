package complexity

import (
	"path"
	"slices"
)

// functionPair holds the base and head versions of a function. A missing version is the zero value.
type functionPair struct{ base, head goFunction }

// matchKey is equal for two versions of the same function. The zero key matches nothing.
type matchKey struct {
	path, name string
	hash       uint64
}

// matchKeyFuncs lists the matching strategies in order of decreasing confidence.
var matchKeyFuncs = []func(*goFunction) matchKey{
	func(function *goFunction) matchKey { return matchKey{path: function.headPath, hash: function.textHash} },
	func(function *goFunction) matchKey { return matchKey{hash: function.textHash} }, // moved
	func(function *goFunction) matchKey { return matchKey{path: function.headPath, name: function.name} },
	func(function *goFunction) matchKey {
		return matchKey{path: path.Dir(function.headPath), name: function.name}
	},
	func(function *goFunction) matchKey { // renamed, or moved to another package
		if function.complexity < 3 { // the structure of a simple function is not distinctive
			return matchKey{}
		}
		return matchKey{hash: function.structureHash}
	},
	func(function *goFunction) matchKey { // the first line was replaced within one hunk
		if function.hunkNumber == 0 {
			return matchKey{}
		}
		return matchKey{path: function.headPath, hash: uint64(function.hunkNumber)}
	},
	func(function *goFunction) matchKey { return matchKey{name: function.name} },
}

// matchFunctions pairs each head function with its base version, so that a moved or renamed function does not
// count as new.
func matchFunctions(baseFunctions, headFunctions []*goFunction) []functionPair {
	var pairs []functionPair
	for _, getKey := range matchKeyFuncs {
		candidates := map[matchKey][]*goFunction{}
		matched := map[*goFunction]bool{}
		for _, base := range baseFunctions {
			if key := getKey(base); key != (matchKey{}) {
				candidates[key] = append(candidates[key], base)
			}
		}
		for _, head := range headFunctions {
			if key := getKey(head); len(candidates[key]) > 0 {
				base := candidates[key][0]
				pairs = append(pairs, functionPair{*base, *head})
				candidates[key] = candidates[key][1:]
				matched[base] = true
				matched[head] = true
			}
		}
		isMatched := func(function *goFunction) bool { return matched[function] }
		baseFunctions = slices.DeleteFunc(baseFunctions, isMatched)
		headFunctions = slices.DeleteFunc(headFunctions, isMatched)
	}
	for _, base := range baseFunctions {
		pairs = append(pairs, functionPair{base: *base})
	}
	for _, head := range headFunctions {
		pairs = append(pairs, functionPair{head: *head})
	}
	return pairs
}

package shell

import (
	"path"
	"strings"
)

// An Interpreter represents each part of a word that is unknown until run time by one of these private-use characters.
const (
	Computed  = "\uf8f0" // any text
	Inherited = "\uf8f1" // the value of a variable that the script does not set
	NonOption = "\uf8f2" // a name or a number, which never starts with "-"
	// UnknownMarkers is the set of all three.
	UnknownMarkers = Computed + Inherited + NonOption
)

// arraySeparator precedes each element in the stored value of an array variable.
const arraySeparator = "\uf8f3"

// IsKnown reports whether word has none of UnknownMarkers.
func IsKnown(word string) bool { return !strings.ContainsAny(word, UnknownMarkers) }

// IsOption reports whether word starts with "-" and is not "-" alone.
func IsOption(word string) bool { return len(word) > 1 && word[0] == '-' }

// MayBeAnyOption reports whether word can expand to an arbitrary option at run time.
func MayBeAnyOption(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return strings.HasPrefix(word, Computed) || strings.HasPrefix(word, Inherited) || (IsOption(word) && !IsKnown(name))
}

// NormalizeProgram returns the lower-case base name of the program that word runs, without ".exe".
func NormalizeProgram(word string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(word, `\`, "/"))), ".exe")
}

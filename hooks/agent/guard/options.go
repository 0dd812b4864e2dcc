package guard

import (
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
)

type option struct{ name, value string }

// arguments are a command's words, classified as by getopt.
type arguments struct {
	options          []option // a group such as -am is split
	operands         []string // before the "--" separator
	trailingOperands []string // after the separator
	hasSeparator     bool
}

// parseArguments classifies words. valueOptions lists the options that take a value;
// an option with the suffix "?" takes only an attached value.
func parseArguments(words []string, valueOptions string) arguments {
	var a arguments
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case word == "--" || word == "--end-of-options":
			a.trailingOperands, a.hasSeparator = words[i+1:], true
			return a
		case strings.HasPrefix(word, "--"):
			name, value, attached := strings.Cut(word, "=")
			if !attached && text.IsOneOf(name, valueOptions) {
				i++
				value = wordAt(words, i)
			}
			a.options = append(a.options, option{name, value})
		case shell.IsOption(word):
			if a.parseShortOptions(word[1:], wordAt(words, i+1), valueOptions) {
				i++
			}
		default:
			a.operands = append(a.operands, word)
		}
	}
	return a
}

// parseShortOptions appends the options in letters, and reports whether the last one consumed next as its value.
func (a *arguments) parseShortOptions(letters, next, valueOptions string) bool {
	for i, letter := range letters {
		name := "-" + string(letter)
		if text.IsOneOf(name, valueOptions) || text.IsOneOf(name+"?", valueOptions) {
			value := letters[i+1:]
			takesNext := value == "" && text.IsOneOf(name, valueOptions)
			if takesNext {
				value = next
			}
			a.options = append(a.options, option{name, strings.TrimPrefix(value, "=")})
			return takesNext
		}
		a.options = append(a.options, option{name: name})
	}
	return false
}

func (a arguments) hasOption(names string) bool { return len(a.optionValues(names)) > 0 }

func (a arguments) optionValues(names string) []string {
	var values []string
	for _, o := range a.options {
		if text.IsOneOf(o.name, names) {
			values = append(values, o.value)
		}
	}
	return values
}

func (a arguments) optionValue(names string) string {
	values := a.optionValues(names)
	return wordAt(values, len(values)-1)
}

// hasAbbreviation reports whether an option is a prefix of fullName that starts with minimumPrefix.
func (a arguments) hasAbbreviation(fullName, minimumPrefix string) bool {
	return slices.ContainsFunc(a.options, func(o option) bool {
		return strings.HasPrefix(fullName, o.name) && strings.HasPrefix(o.name, minimumPrefix)
	})
}

func (a arguments) hasUnknownOption() bool {
	return slices.ContainsFunc(a.options, func(o option) bool { return !shell.IsKnown(o.name) })
}

func (a arguments) allOperands() []string { return slices.Concat(a.operands, a.trailingOperands) }

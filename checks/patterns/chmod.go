package patterns

import (
	"slices"
	"strconv"
	"strings"
)

var chmodKeywords = []string{"hmod", "777", "_mode(", "fromString("}

// Bits of a file mode.
const (
	othersWriteBit = 0o002
	ownerReadBit   = 0o400
	stickyBit      = 0o1000
)

var permissionStringPattern = compileLazily(`^fromString\("[r-][w-][x-][r-][w-][x-][r-]w[x-]"`)

func hasWorldWritableMode(line *sourceLine) bool {
	for i, word := range iterateWords(line.text) {
		inCode := line.kinds[i] == codeToken
		switch {
		case word == "fromString" && inCode && permissionStringPattern().MatchString(line.getTextAfter(i)),
			isOneOf(word, "chmod mkdir install") && isWorldWritableCommand(line, i, word),
			inCode && line.language.family != shellFamily && isChmodFunction(word) && isWorldWritableCall(line, i+len(word)):
			return true
		}
	}
	return false
}

func isChmodFunction(name string) bool {
	return isOneOf(strings.ToLower(name), "chmod fchmod lchmod fchmodat chmodsync fchmodsync lchmodsync chmod_r from_mode set_mode")
}

func isWorldWritableCommand(line *sourceLine, i int, word string) bool {
	if option, ok := strings.CutPrefix(line.getTextAfter(i), "chmod="); ok && line.language.family == shellFamily && line.kinds[i] == codeToken {
		mode, _, _ := strings.Cut(option, " ") // COPY --chmod=777, rsync --chmod=a+w
		return strings.HasSuffix(line.getTextBefore(i), " --") && isWorldWritableMode(mode)
	}
	args, _ := line.parseCommand(i, word)
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "," })
	for j, arg := range args {
		isOption := strings.HasPrefix(arg, "-")
		switch {
		case word == "chmod" && !isOption:
			return isWorldWritableMode(arg)
		case word == "chmod" || !isOption:
		case strings.HasPrefix(arg, "--mode="):
			return isWorldWritableMode(strings.TrimPrefix(arg, "--mode="))
		case strings.HasSuffix(arg, "m") && j+1 < len(args):
			return isWorldWritableMode(args[j+1])
		case !strings.HasPrefix(arg, "--") && strings.Contains(arg, "m"):
			return isWorldWritableMode(arg[strings.IndexByte(arg, 'm')+1:])
		}
	}
	return false
}

// isWorldWritableCall tests every argument, because the position of the mode depends on the language.
func isWorldWritableCall(line *sourceLine, end int) bool {
	args, _ := line.parseCall(end)
	return slices.ContainsFunc(args, func(arg callArgument) bool {
		if mode := strings.Trim(arg.text, `"'`); mode != arg.text {
			// A quoted mode follows the path in Node, and precedes it in Ruby.
			isFirst := arg == args[0]
			return len(mode) > 2 && isWorldWritableMode(mode) && isFirst == (line.language.family == rubyFamily)
		}
		mode, ok := line.evaluateConstant(arg)
		return ok && mode >= ownerReadBit && mode <= 0o7777 && int(mode)&(othersWriteBit|stickyBit) == othersWriteBit
	})
}

// isWorldWritableMode reports whether mode, in the octal or symbolic syntax of chmod, grants write permission
// to others. A mode with the sticky bit is accepted, as for a shared directory.
func isWorldWritableMode(mode string) bool {
	if bits, err := strconv.ParseUint(mode, 8, 12); err == nil {
		return bits&(othersWriteBit|stickyBit) == othersWriteBit
	}
	isWritable := false
	for clause := range strings.SplitSeq(mode, ",") {
		actions := strings.TrimLeft(clause, "ugoa")
		if strings.Trim(actions, "+-=rwxXst") != "" {
			return false
		}
		affectsOthers := strings.ContainsAny(clause[:len(clause)-len(actions)], "oa")
		var operator rune
		for _, c := range actions {
			switch {
			case c == '+' || c == '-' || c == '=':
				operator = c
				isWritable = isWritable && (c != '=' || !affectsOthers)
			case c == 't' && operator != '-':
				return false
			case c == 'w' && affectsOthers && operator != 0:
				isWritable = operator != '-'
			}
		}
	}
	return isWritable
}

package secrets

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// regexpProgram is the compiled regular expression of a rule, with the results of its static analysis.
type regexpProgram struct {
	*syntax.Prog
	// hasAssertions is set if the expression contains a zero-width assertion such as \b or $.
	hasAssertions bool
	// maxKeywordOffset bounds the distance in bytes from the start of a match to its keyword. It is
	// unboundedOffset if the analysis found no bound.
	maxKeywordOffset int
}

const unboundedOffset = -1

// newProgram compiles pattern, and panics if it is invalid.
func newProgram(pattern string, keywords []string) *regexpProgram {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic(err)
	}
	prog, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		panic(err)
	}
	compiled := &regexpProgram{Prog: prog, maxKeywordOffset: unboundedOffset}
	compiled.hasAssertions = slices.ContainsFunc(prog.Inst, func(inst syntax.Inst) bool { return inst.Op == syntax.InstEmptyWidth })
	analysis := keywordOffsetAnalysis{prog: prog, keywords: keywords, remainingSteps: 1000}
	if len(keywords) > 0 && !slices.ContainsFunc(keywords, isUnindexable) && analysis.visitPaths(uint32(prog.Start), nil) {
		compiled.maxKeywordOffset = analysis.maxOffset
	}
	return compiled
}

// keywordOffsetAnalysis follows every path through prog until the consumed bytes end in a keyword.
type keywordOffsetAnalysis struct {
	prog           *syntax.Prog
	keywords       []string
	remainingSteps int
	maxOffset      int
}

func (a *keywordOffsetAnalysis) visitPaths(pc uint32, consumed []byte) bool {
	a.remainingSteps--
	if a.remainingSteps < 0 {
		return false
	}
	switch inst := &a.prog.Inst[pc]; inst.Op {
	case syntax.InstMatch:
		return false
	case syntax.InstFail:
		return true
	case syntax.InstAlt, syntax.InstAltMatch:
		return a.visitPaths(inst.Out, consumed) && a.visitPaths(inst.Arg, consumed)
	case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
		return a.visitPaths(inst.Out, consumed)
	default:
		letters := listAcceptedBytes(inst)
		if letters == nil { // assume any character, of the maximum encoded length
			return a.visitPaths(inst.Out, append(consumed, make([]byte, utf8.UTFMax)...))
		}
		return !slices.ContainsFunc(letters, func(letter byte) bool {
			extended := append(consumed, letter)
			return !a.endsInKeyword(extended) && !a.visitPaths(inst.Out, extended)
		})
	}
}

func (a *keywordOffsetAnalysis) endsInKeyword(consumed []byte) bool {
	for _, keyword := range a.keywords {
		if bytes.HasSuffix(consumed, []byte(keyword)) {
			a.maxOffset = max(a.maxOffset, len(consumed)-len(keyword))
			return true
		}
	}
	return false
}

// listAcceptedBytes returns the lower-case bytes that inst accepts, or nil if it accepts more than maxLetters
// or a non-ASCII character. The Kelvin sign and the long s are not folded to k and s.
func listAcceptedBytes(inst *syntax.Inst) (letters []byte) {
	const maxLetters = 4
	ranges := inst.Rune
	if len(ranges) == 1 {
		ranges = []rune{ranges[0], ranges[0]}
	}
	for runeRange := range slices.Chunk(ranges, 2) {
		for r := runeRange[0]; r <= runeRange[1]; r++ {
			if r >= utf8.RuneSelf || len(letters) == maxLetters {
				return nil
			}
			if letter := toLowerASCII(byte(r)); !slices.Contains(letters, letter) {
				letters = append(letters, letter)
			}
		}
	}
	return letters
}

// acceptsSymbol reports whether inst may consume symbol, which is an ASCII character or nonASCIISymbol.
func acceptsSymbol(inst *syntax.Inst, symbol byte) bool {
	if symbol != nonASCIISymbol {
		return inst.MatchRune(rune(symbol))
	}
	if len(inst.Rune) == 1 && syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
		for r := unicode.SimpleFold(inst.Rune[0]); r != inst.Rune[0]; r = unicode.SimpleFold(r) {
			if r >= utf8.RuneSelf {
				return true
			}
		}
	}
	return len(inst.Rune) > 0 && inst.Rune[len(inst.Rune)-1] >= utf8.RuneSelf
}

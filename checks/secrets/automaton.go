package secrets

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// span is a range of bytes in a text.
type span struct{ start, end int }

func (s span) substring(text string) string { return text[s.start:s.end] }
func (s span) size() int                    { return s.end - s.start }
func (s span) overlaps(other span) bool     { return s.start < other.end && other.start < s.end }

const (
	nonASCIISymbol = utf8.RuneSelf // the symbol for every character that is not ASCII
	maxStates      = 1000
)

// automaton is a lazily built DFA that finds the candidate spans of a text, outside which a regular expression
// cannot match. It costs one table lookup per byte; Go's regexp takes a hundred times as long. It
// over-approximates: every assertion succeeds, and all non-ASCII characters are one symbol. It is not safe for
// concurrent use.
type automaton struct {
	*regexpProgram
	startState *automatonState // the initial threads of a match
	idleState  *automatonState // the state with no active thread
	states     map[string]*automatonState
	visited    []bool
	isExact    bool // whether a match found in the current transition is free of approximation
}

type automatonState struct {
	next    [nonASCIISymbol + 1]*automatonState
	threads []uint32 // instructions that consume the next character, in priority order
	isMatch bool
	// isApproximate is set once the candidate has consumed a non-ASCII character, which a thread may have accepted
	// wrongly.
	isApproximate bool
}

func newAutomaton(compiled *regexpProgram) *automaton {
	a := &automaton{
		regexpProgram: compiled,
		startState:    &automatonState{},
		idleState:     &automatonState{},
		states:        map[string]*automatonState{},
		visited:       make([]bool, len(compiled.Inst)),
	}
	a.startState.threads, a.startState.isMatch = a.addEpsilonClosure(nil, uint32(compiled.Start))
	return a
}

// findCandidates returns spans of text that contain all matches. Every keyword of the rule must start within
// one of keywordSpans, end offset included.
func (a *automaton) findCandidates(text string, keywordSpans []span) (candidates []span) {
	if a.startState.isMatch {
		return []span{{0, len(text)}}
	}
	for i := 0; i < len(text); {
		if a.maxKeywordOffset != unboundedOffset {
			for len(keywordSpans) > 0 && keywordSpans[0].end < i {
				keywordSpans = keywordSpans[1:]
			}
			if len(keywordSpans) == 0 {
				break
			}
			i = max(i, keywordSpans[0].start-a.maxKeywordOffset)
		}
		candidate := span{start: i}
		for state := a.idleState; i < len(text); {
			symbol := text[i]
			size := 1
			if symbol >= utf8.RuneSelf {
				symbol = nonASCIISymbol
				_, size = utf8.DecodeRuneInString(text[i:])
			}
			next := state.next[symbol]
			if next == nil {
				next = a.computeTransition(state, symbol)
			}
			state = next
			i += size
			if state == a.idleState {
				break
			}
			if state.isMatch {
				candidate.end = i
			}
		}
		if candidate.end > 0 {
			candidates = append(candidates, candidate)
		}
	}
	return candidates
}

// computeTransition computes and caches the successor of state from for symbol.
func (a *automaton) computeTransition(from *automatonState, symbol byte) *automatonState {
	clear(a.visited)
	isApproximate := from.isApproximate || symbol == nonASCIISymbol
	a.isExact = !a.hasAssertions && !isApproximate
	var threads []uint32
	var matched bool
	for _, pc := range slices.Concat(from.threads, a.startState.threads) {
		if inst := &a.Inst[pc]; acceptsSymbol(inst, symbol) {
			var reachesMatch bool
			threads, reachesMatch = a.addEpsilonClosure(threads, inst.Out)
			matched = matched || reachesMatch
			if a.canPruneThreads(matched) {
				break
			}
		}
	}
	next := a.internState(threads, matched, isApproximate)
	from.next[symbol] = next
	return next
}

// canPruneThreads reports whether lower-priority threads can be dropped, which is the case after an exact
// match. Pruning terminates a lazy repetition.
func (a *automaton) canPruneThreads(matched bool) bool { return matched && a.isExact }

// addEpsilonClosure appends the threads that are reachable from pc without consuming a character.
func (a *automaton) addEpsilonClosure(threads []uint32, pc uint32) (_ []uint32, matched bool) {
	if a.visited[pc] {
		return threads, false
	}
	a.visited[pc] = true
	switch inst := &a.Inst[pc]; inst.Op {
	case syntax.InstMatch:
		return threads, true
	case syntax.InstFail:
		return threads, false
	case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
		return a.addEpsilonClosure(threads, inst.Out)
	case syntax.InstAlt, syntax.InstAltMatch:
		threads, matched = a.addEpsilonClosure(threads, inst.Out)
		if a.canPruneThreads(matched) {
			return threads, true
		}
		threads, alternativeMatched := a.addEpsilonClosure(threads, inst.Arg)
		return threads, matched || alternativeMatched
	default:
		return append(threads, pc), false
	}
}

func (a *automaton) internState(threads []uint32, matched, isApproximate bool) *automatonState {
	if len(threads) == 0 && !matched {
		return a.idleState
	}
	key := make([]byte, 0, 4*len(threads)+2)
	for _, pc := range threads {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	if matched {
		key = append(key, 'm')
	}
	if isApproximate {
		key = append(key, 'u')
	}
	state := a.states[string(key)]
	if state == nil {
		if len(a.states) == maxStates {
			clear(a.states)
			*a.idleState = automatonState{}
		}
		state = &automatonState{threads: threads, isMatch: matched, isApproximate: isApproximate}
		a.states[string(key)] = state
	}
	return state
}

package secrets

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

const (
	// maxLineSearchBytes limits the search for a line boundary. Beyond it, the pattern receives
	// longLineContextBytes on that side of a candidate.
	maxLineSearchBytes, longLineContextBytes = 1 << 10, 64
	// longCandidateBytes is the minimum size of a candidate that goes to trimmedPattern.
	longCandidateBytes = 2 << 10
	// maxValueBytes is the length to which a base64 value is truncated for the pattern.
	maxValueBytes = 64 << 10
	// Keyword occurrences within keywordMergeDistance bytes share one span, as do all after maxKeywordSpans spans.
	// This bounds memory use.
	keywordMergeDistance, maxKeywordSpans = 32, 8 << 10
	// maxContextBytes is the largest distance from a provider's name to the value of a contextual rule.
	maxContextBytes = 400
)

// textOrigin is the commit and file path of a text. Either may be empty.
type textOrigin struct {
	commit git.ID
	path   string
}

// secretMatch is a secret in a text. For an encoded secret, the spans cover the encoded form.
type secretMatch struct {
	rule           string
	value          string
	fullMatch      span // the match of the whole expression
	secret         span
	line           int // the 0-based line on which fullMatch starts
	confidence     confidence
	suppressionIDs []string
}

func newMatch(text string, fullMatch, secret span, grade confidence) secretMatch {
	return secretMatch{value: secret.substring(text), fullMatch: fullMatch, secret: secret, confidence: grade}
}

func isGenericRule(ruleID string) bool {
	return ruleID == kubernetesRuleID || strings.Contains(strings.ToLower(ruleID), "generic")
}

// textScanner applies a ruleset to texts. It runs a rule's pattern only on the lines where the rule can match. It
// is not safe for concurrent use.
type textScanner struct {
	*ruleset
	// isExcerpt is set during triage, where any line of the text may be the first line of a hunk.
	isExcerpt     bool
	automata      []*automaton
	keywordSpans  [][]span // the keyword offsets of each rule in the current text
	pathRuleCache struct { // the path-only rules that match the most recent path
		path  string
		rules []int
	}
}

func newTextScanner(rules *ruleset) *textScanner {
	return &textScanner{ruleset: rules, automata: make([]*automaton, len(rules.rules)), keywordSpans: make([][]span, len(rules.rules))}
}

// findMatches returns the secrets in text, sorted by offset and including duplicates.
func (s *textScanner) findMatches(text string, origin textOrigin) []secretMatch {
	matches := s.scanLayers(decodedRegion{text: text}, origin, nil, 0)
	if len(matches) == 0 {
		return nil
	}
	slices.SortStableFunc(matches, func(a, b secretMatch) int { return cmp.Compare(a.fullMatch.start, b.fullMatch.start) })
	line := 0
	countedOffset := 0
	for i, match := range matches {
		line += strings.Count(text[countedOffset:match.fullMatch.start], "\n")
		matches[i].line = line
		countedOffset = match.fullMatch.start
	}
	return matches
}

// scanLayers scans region and, recursively, its decoded regions. A keyword triggers its rule for the whole
// text, so inheritedRules carries the rules triggered in the outer layers.
func (s *textScanner) scanLayers(region decodedRegion, origin textOrigin, inheritedRules []int, depth int) (matches []secretMatch) {
	ruleIndexes := s.findTriggeredRules(region.text, inheritedRules)
	for _, i := range ruleIndexes {
		matches = append(matches, s.applyRule(i, region, origin)...)
		s.keywordSpans[i] = s.keywordSpans[i][:0]
	}
	if depth < maxDecodeDepth {
		forEachDecodedRegion(region.text, func(inner decodedRegion) {
			for _, match := range s.scanLayers(inner, origin, ruleIndexes, depth+1) {
				match.fullMatch = inner.mapSpan(match.fullMatch)
				match.secret = inner.mapSpan(match.secret)
				matches = append(matches, match)
			}
		})
	}
	return matches
}

// findTriggeredRules returns inheritedRules plus the indexes of the rules whose keywords occur in text, and
// fills s.keywordSpans.
func (s *textScanner) findTriggeredRules(text string, inheritedRules []int) []int {
	ruleIndexes := slices.Clone(inheritedRules)
	s.keywords.forEachKeyword(text, func(ruleIndex, offset int) {
		spans := s.keywordSpans[ruleIndex]
		if len(spans) == 0 {
			ruleIndexes = append(ruleIndexes, ruleIndex)
		} else if last := &spans[len(spans)-1]; offset-last.end <= keywordMergeDistance || len(spans) == maxKeywordSpans {
			last.end = offset
			return
		}
		s.keywordSpans[ruleIndex] = append(spans, span{offset, offset})
	})
	for _, i := range s.keywords.unindexedRules {
		if containsKeyword(text, s.catalog.entries[i].keywords) {
			ruleIndexes = append(ruleIndexes, i)
		}
	}
	slices.Sort(ruleIndexes)
	return slices.Compact(ruleIndexes)
}

// applyRule returns the matches of one rule. In a decoded region, only matches adjacent to a decoded segment
// are returned.
func (s *textScanner) applyRule(ruleIndex int, region decodedRegion, origin textOrigin) (matches []secretMatch) {
	rule := s.rules[ruleIndex]()
	if !rule.coversPath(origin.path) {
		return nil
	}
	isCustom := s.catalog.extendsDefault && !rule.isDefault
	for _, match := range s.findRuleMatches(ruleIndex, region, origin) {
		match.rule = rule.ID
		match.suppressionIDs = rule.listSuppressionIDs()
		switch {
		case !region.isDecodedAt(match.fullMatch):
		case rule.Regex == "" && !region.isDecodedAt(span{match.fullMatch.start, match.fullMatch.start}): // find decodes values itself
		case (isCustom || rule.isDefault && rule.isHeuristic()) && isThirdPartyFile(origin.path):
		case isCustom && isTemplate(match.value):
		case s.isAccepted(rule, filterSubject{origin, region.text, match}):
			matches = append(matches, match)
		}
	}
	if len(matches) == 0 {
		return nil
	}
	for _, required := range rule.Required {
		matches = s.filterByRequiredRule(matches, required, region.text, origin)
	}
	return matches
}

// isAccepted reports whether subject has the entropy that rule requires, and is in no allowlist.
func (s *textScanner) isAccepted(rule *compiledRule, subject filterSubject) bool {
	return (rule.Entropy == 0 || computeEntropy(subject.match.value) > rule.Entropy) && !s.isAllowlisted(rule, subject)
}

// findRuleMatches returns the matches of one rule before its conditions are applied.
func (s *textScanner) findRuleMatches(ruleIndex int, region decodedRegion, origin textOrigin) (matches []secretMatch) {
	rule := s.rules[ruleIndex]()
	switch {
	case rule.Regex == "":
		return rule.find(finderInput{text: region.text, path: origin.path, keywordSpans: s.keywordSpans[ruleIndex]})
	case rule.isContextual:
		for _, window := range findContextWindows(region.text, s.keywordSpans[ruleIndex]) {
			matches = append(matches, rule.extractMatches(rule.pattern(), region.text, window)...)
		}
		return matches
	}
	if s.automata[ruleIndex] == nil {
		s.automata[ruleIndex] = newAutomaton(rule.program())
	}
	candidates := s.automata[ruleIndex].findCandidates(region.text, s.keywordSpans[ruleIndex])
	if s.isExcerpt {
		candidates = appendLineSuffixes(region.text, candidates)
	}
	for _, candidate := range candidates {
		if !region.isDecodedAt(candidate) {
			continue
		}
		getPattern := rule.pattern
		if candidate.size() >= longCandidateBytes {
			getPattern = rule.trimmedPattern
		}
		window, isTruncated := findPatternWindow(region.text, candidate)
		for _, match := range rule.extractMatches(getPattern(), region.text, window) {
			if isTruncated && match.secret.end == window.end {
				match.secret.end = candidate.end
				match.fullMatch.end = candidate.end
			}
			if match.secret.overlaps(candidate) {
				matches = append(matches, match)
			}
		}
	}
	return matches
}

// findContextWindows returns the disjoint line ranges in which a keyword is followed by a random value. The
// expressions of the contextual rules are large, and most texts that name a provider need none of them compiled.
func findContextWindows(text string, keywordSpans []span) (windows []span) {
	offset := 0
	for _, keywords := range keywordSpans {
		for offset = max(offset, keywords.start); offset < min(keywords.end+maxContextBytes, len(text)); offset++ {
			run := span{offset, findRunEnd(text, offset, base64Byte)}
			offset = run.end
			if run.size() < minRandomKeyBytes || !isRandom(run.substring(text)) {
				continue
			}
			window := extendToLines(text, span{keywords.start, run.end})
			if last := len(windows) - 1; last >= 0 && window.start < windows[last].end {
				windows[last].end = window.end
			} else {
				windows = append(windows, window)
			}
		}
	}
	return windows
}

// filterByRequiredRule returns the matches near which the required rule matches in text.
func (s *textScanner) filterByRequiredRule(matches []secretMatch, required requiredSpec, text string, origin textOrigin) []secretMatch {
	ruleIndex := s.catalog.indexOf(required.ID)
	if ruleIndex < 0 || s.rules[ruleIndex]().Regex == "" {
		return matches
	}
	rule := s.rules[ruleIndex]()
	components := slices.DeleteFunc(rule.extractMatches(rule.pattern(), text, span{0, len(text)}), func(component secretMatch) bool {
		return !rule.coversPath(origin.path) || !s.isAccepted(rule, filterSubject{origin, text, component})
	})
	getColumn := func(offset int) int { return offset - strings.LastIndexByte(text[:offset], '\n') }
	return slices.DeleteFunc(matches, func(match secretMatch) bool {
		return !slices.ContainsFunc(components, func(component secretMatch) bool {
			first := min(match.fullMatch.start, component.fullMatch.start)
			second := max(match.fullMatch.start, component.fullMatch.start)
			columnDistance := getColumn(first) - getColumn(second)
			return (required.WithinLines == nil || strings.Count(text[first:second], "\n") <= *required.WithinLines) &&
				(required.WithinColumns == nil || max(columnDistance, -columnDistance) <= *required.WithinColumns)
		})
	})
}

// appendLineSuffixes appends the suffix of each candidate from each of its later lines, because a match that
// starts on an earlier line can mask another.
func appendLineSuffixes(text string, candidates []span) []span {
	for _, candidate := range candidates {
		suffix := candidate
		for line := range strings.Lines(candidate.substring(text)) {
			suffix.start += len(line)
			if suffix.size() > 0 && suffix.size() < longCandidateBytes {
				candidates = append(candidates, suffix)
			}
		}
	}
	return candidates
}

// matchPathRules returns the ids of the path-only rules that match origin.path.
func (s *textScanner) matchPathRules(file git.FileDiff, origin textOrigin) (ruleIDs []string) {
	if s.pathRuleCache.path != origin.path { // triage visits the versions of one file consecutively
		s.pathRuleCache.path = origin.path
		s.pathRuleCache.rules = slices.DeleteFunc(slices.Clone(s.pathRuleIndexes), func(i int) bool {
			return s.rules[i]().SkipReport || !s.rules[i]().coversPath(origin.path)
		})
	}
	for _, i := range s.pathRuleCache.rules {
		rule := s.rules[i]()
		keywords := s.catalog.entries[i].keywords
		isTriggered := len(keywords) == 0 ||
			slices.ContainsFunc(file.Hunks, func(hunk git.Hunk) bool { return containsKeyword(hunk.Text, keywords) })
		if isTriggered && !s.isAllowlisted(rule, filterSubject{textOrigin: origin}) {
			ruleIDs = append(ruleIDs, rule.ID)
		}
	}
	return ruleIDs
}

func widenSpan(text string, inner span, margin int) span {
	return span{max(inner.start-margin, 0), min(inner.end+margin, len(text))}
}

// extendToLines extends inner to full lines, including the final line break. A side with no line boundary
// within maxLineSearchBytes is extended by longLineContextBytes.
func extendToLines(text string, inner span) span {
	searchRange := widenSpan(text, inner, maxLineSearchBytes)
	lines := widenSpan(text, inner, longLineContextBytes)
	before := strings.LastIndexByte(text[searchRange.start:inner.start], '\n')
	after := strings.IndexByte(text[inner.end:searchRange.end], '\n')
	if before >= 0 || searchRange.start == 0 {
		lines.start = searchRange.start + before + 1
	}
	if after >= 0 {
		lines.end = inner.end + after + 1
	} else if searchRange.end == len(text) {
		lines.end = len(text)
	}
	return lines
}

// findPatternWindow returns the pattern's input for candidate: its lines and the preceding line break. A base64
// value, such as an embedded file, is truncated to maxValueBytes.
func findPatternWindow(text string, candidate span) (window span, isTruncated bool) {
	const maxTerminatorBytes = len(`===\n`)
	window = extendToLines(text, candidate)
	window.start = max(window.start-1, 0)
	isTruncated = candidate.size() > maxValueBytes &&
		findRunEnd(text, candidate.start+longCandidateBytes, base64Byte) >= candidate.end-maxTerminatorBytes
	if isTruncated {
		window.end = candidate.start + maxValueBytes
	}
	return window, isTruncated
}

// deduplicateMatches removes the duplicates of a match on its line, and each match of a generic rule that overlaps
// the match of a specific rule or an earlier generic match.
func deduplicateMatches(matches []secretMatch) (unique []secretMatch) {
	type matchKey struct {
		rule, value string
		line        int
	}
	isReported := map[int]bool{} // the offsets of the reported secrets, up to longCandidateBytes of each
	seen := map[matchKey]bool{}
	for _, isGenericPass := range []bool{false, true} {
		for _, match := range matches {
			key := matchKey{match.rule, match.value, match.line}
			if isGenericRule(match.rule) != isGenericPass {
				continue
			}
			overlaps := false
			for i := match.secret.start; i < min(match.secret.end, match.secret.start+longCandidateBytes); i++ {
				overlaps = overlaps || isReported[i]
				isReported[i] = true
			}
			if !seen[key] && (!isGenericPass || !overlaps) {
				unique = append(unique, match)
			}
			seen[key] = true
		}
	}
	return unique
}

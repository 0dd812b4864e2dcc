package patterns

import "strings"

var todoKeywords = []string{"TODO", "Todo", "todo", "ToDo", "FIXME", "Fixme", "fixme", "FixMe"}

var (
	// deferralPattern matches a phrase that defers work. "Later" must end a clause, which excludes "a later pass".
	deferralPattern = compileLazily(`(?i)\blater( on)?\s*($|[^\w\s]|(if|when|once|after|with|to|by|as|and|but|maybe|please|sentinel:allow)\b)|` +
		`\b(some ?day|one day|eventually|tomorrow|at some point|some other time|(for now|in (the )?future)\s*($|[^\w\s,]|sentinel:allow)|` +
		`next (week|month|sprint)|at a later (date|time|point|stage)|(when|if) (i|we) (have|get|find) (the |more |some )?time|time permits)`)
	// nonDeferralPattern matches the other uses of "later", such as "1.21 or later".
	nonDeferralPattern = compileLazily(
		`(?i)["'\x60]later\b|\b(or|and|no|in|a|the|any|\w+ed|(is|are) \w+|ms|seconds?|minutes?|lines?) later\b`)
	// instructionPattern must follow a marker that is not upper case, which could otherwise be a noun.
	instructionPattern = compileLazily(`(?i)^(\s*[:(-]|\s+(fix|do|add|remove|implement|handle|clean|refactor)\b)`)
)

func isDeferredTodo(line *sourceLine) bool {
	for i, word := range iterateWords(line.text) {
		if line.kinds[i] != commentToken || !strings.EqualFold(word, "todo") && !strings.EqualFold(word, "fixme") {
			continue
		}
		suffix := line.getTextAfter(i + len(word))
		if !isTodoMarker(line.text[line.findTokenStart(i):i], suffix) {
			continue
		}
		if word != strings.ToUpper(word) && !instructionPattern().MatchString(suffix) {
			continue
		}
		for _, match := range deferralPattern().FindAllStringIndex(suffix, 4) {
			if strings.HasSuffix(suffix[:match[0]], ".") { // require.Eventually
				continue
			}
			phrase := suffix[:min(match[0]+len("later"), len(suffix))]
			exclusions := nonDeferralPattern().FindAllStringIndex(phrase, -1)
			if len(exclusions) == 0 || exclusions[len(exclusions)-1][1] != len(phrase) || passiveDeferralPattern().MatchString(phrase) {
				return true
			}
		}
	}
	return false
}

// passiveDeferralPattern matches "to be fixed later", but not a description such as "the value is used later".
var passiveDeferralPattern = compileLazily(
	`(?i)\b(be|get) (fix|remov|implement|add|handl|clean|improv|refactor|replac|address|revisit|chang)ed later$`)

// isTodoMarker reports whether the keyword between the comment texts before and after starts an annotation. A
// quoted keyword, or one inside a sentence, does not.
func isTodoMarker(before, after string) bool {
	if strings.Count(before, `"`)%2 == 1 || strings.Count(before, "`")%2 == 1 || strings.HasSuffix(before, "'") {
		return false
	}
	prefix := strings.TrimRight(before, " \t@[(")
	switch {
	case strings.HasSuffix(before, "."), strings.HasPrefix(after, "()"): // context.TODO()
		return false
	case strings.HasSuffix(prefix, "e.g."), strings.HasSuffix(prefix, ":"):
		return false
	}
	return prefix == "" || !isAlphanumeric(prefix[len(prefix)-1]) && !strings.HasSuffix(prefix, ",")
}

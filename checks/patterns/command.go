package patterns

import (
	"path"
	"strings"
)

// Space-separated lists of the words that may precede a command name.
const (
	shellKeywords = "then do else if elif while until ! time exec command eval RUN CMD ENTRYPOINT - " +
		"run: script: shell: cmd: command: before_script: after_script: entrypoint: sh: bash:"
		// After one of wrapperCommands, any word may be a command name.
	wrapperCommands = "sudo doas su env xargs find ssh sh bash zsh nohup docker podman kubectl adb chroot busybox $SUDO ${SUDO}"
)

var processCallPattern = compileLazily(`(?i)(\b(exec\w*|system|popen|spawn\w*|(?-i:run|call)|check_call|check_output|` +
	`command(context)?|command::new|sh|shell\w*|processbuilder)\s*[( ]|\$$)`)

// parseCommand reports whether word, at offset i, is executed as a command, and returns its arguments. Outside
// a shell script, word must be in a string argument of a call that starts a process.
func (l *sourceLine) parseCommand(i int, word string) (args []string, ok bool) {
	inShell := l.language.family == shellFamily
	switch start := l.findTokenStart(i); {
	case l.kinds[i] == codeToken:
		ok = inShell && isCommandPosition(l.getCodeBefore(i))
	case l.kinds[i] == commentToken, start == 0 && l.enclosingTokenLine > 0, start == i:
	case !isCommandPosition(l.text[start+1 : i]):
	case inShell:
		ok = isCommandPosition(l.getCodeBefore(start)) || path.Base(l.path) == "package.json"
	default:
		ok = processCallPattern().MatchString(l.getCodeBefore(start))
	}
	suffix := l.getTextAfter(i + len(word))
	if !ok || suffix == "" || !strings.Contains(" \t\"'", suffix[:1]) {
		return nil, false
	}
	if end := strings.IndexAny(suffix, ";&|#)<>`"); end >= 0 {
		isBackground := suffix[end] == '&' && !strings.HasPrefix(suffix[end:], "&&") && !strings.HasPrefix(suffix[end:], "&>")
		suffix = suffix[:end]
		if isBackground {
			suffix += " &"
		}
	}
	return strings.FieldsFunc(suffix, func(c rune) bool { return strings.ContainsRune(" \t\"'[]\\", c) }), true
}

// getCodeBefore returns the text before offset i, with comments and strings replaced by spaces.
func (l *sourceLine) getCodeBefore(i int) string {
	text := []byte(l.getTextBefore(i))
	for j, kind := range l.kinds[i-len(text) : i] {
		if kind != codeToken {
			text[j] = ' '
		}
	}
	return string(text)
}

// isCommandPosition reports whether a shell parses the word that follows text as a command name.
func isCommandPosition(text string) bool {
	key, _, hasKey := strings.Cut(strings.TrimLeft(text, " \t-"), ": ")
	if hasKey && isOneOf(key, "name description title summary message msg label help") {
		return false
	}
	if strings.HasSuffix(text, "/") { // strip the directory of the command path
		text = text[:strings.LastIndexAny(text, " \t;&|(")+1]
	}
	if strings.TrimLeft(text, " \t@-+") == "" { // only Makefile recipe prefixes
		return true
	}
	if lastByte := text[len(text)-1]; !strings.ContainsRune(" \t;&|([`", rune(lastByte)) {
		return false
	}
	text = strings.NewReplacer("{}", "", "${SUDO}", "sudo", "$(SUDO)", "sudo").Replace(text)
	for word := range strings.FieldsSeq(text[strings.LastIndexAny(text, ";&|()[{`")+1:]) {
		word = strings.TrimPrefix(word, "@")
		if isOneOf(path.Base(word), wrapperCommands) {
			return true
		}
		if !isOneOf(word, shellKeywords) && !strings.Contains(word, "=") && word != "," {
			return false
		}
	}
	return true
}

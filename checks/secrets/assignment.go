package secrets

import (
	"path"
	"slices"
	"strings"
)

// maxAssignedBytes is the length of the longest name or value in an assignment.
const maxAssignedBytes = 512

// nameKind is the kind of secret that the name of a variable or setting indicates.
type nameKind int

const (
	ordinaryName      nameKind = iota
	ambiguousKeyName           // "key", which more often names a map key than a credential
	tokenName                  // a generated value
	signingSecretName          // a generated value, or one that a person chose
	passwordName
)

// Word lists for classifyName.
const (
	neutralSuffixes = " prod production live dev staging stage test value val str string text b base hex plain raw bytes data new old v "
	publicWords     = " public pub publishable example sample dummy fake mock hash hashed encrypted sealed csrf xsrf authenticity page next " +
		"continuation cursor fingerprint checksum digest invalid expired site websocket idempotency "
	lookupVerbs         = " get read load fetch find delete has "
	secretKeyQualifiers = " api secret private priv access signing sign encryption encrypt enc decryption validation master app application " +
		"auth client license licence hmac jwt session shared preshared account subscription service admin server cookie crypto aes deploy "
	ordinaryKeyQualifiers = " cache primary foreign sort partition row object map index gpg pgp apt host storage project issue registry reg " +
		"product translation message meta s dedup routing unique lookup search "
)

// classifyName returns the kind of secret that name indicates. The last significant word decides: "token_url" is
// no token.
func classifyName(name string) nameKind {
	words := splitWords(name)
	for len(words) > 1 && isListed(words[len(words)-1], neutralSuffixes) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return isListed(word, publicWords) }) {
		return ordinaryName
	}
	lastWord := words[len(words)-1]
	switch {
	case isListed(lastWord, " bypass compass "):
		return ordinaryName
	case hasAnySuffix(lastWord, "password", "passwd", "pass", "pwd", "passphrase") || isListed(lastWord, " pw psw pswd passcode masterauth "):
		return passwordName
	case strings.HasSuffix(lastWord, "secret") || lastWord == "psk":
		return signingSecretName
	case hasAnySuffix(lastWord, "token") ||
		isListed(lastWord, " auth authorization bearer credential credentials creds salt pepper pat sk tokens secrets tok "):
		return tokenName
	case hasAnySuffix(lastWord, "key", "keys"):
		qualifier := strings.TrimSuffix(strings.TrimSuffix(lastWord, "s"), "key")
		if qualifier == "" && len(words) > 1 {
			qualifier = words[len(words)-2]
		}
		return classifyKeyName(qualifier, name == strings.ToUpper(name))
	}
	return ordinaryName
}

// classifyKeyName classifies a name that ends in qualifier and "key".
func classifyKeyName(qualifier string, isUpperCase bool) nameKind {
	switch {
	case isListed(qualifier, " secret api signing encryption jwt hmac master "):
		return signingSecretName
	case isListed(qualifier, secretKeyQualifiers):
		return tokenName
	case isListed(qualifier, ordinaryKeyQualifiers) || isListed(qualifier, publicWords):
		return ordinaryName
	case isUpperCase && qualifier != "":
		return tokenName
	}
	return ambiguousKeyName
}

func isNameByte(b byte) bool { return isAlphanumeric(b) || b == '_' || b == '-' || b == '.' }

func findNameEnd(text string, offset int) int {
	for offset < len(text) && isNameByte(text[offset]) {
		offset++
	}
	return offset
}

// assignment is a name and the literal that follows it.
type assignment struct {
	name, value span
	operator    string // normalized; " " if only whitespace separates name and value
	isQuoted    bool
}

// findAssignments returns the assignments to the names that contain a keyword, if the value is a secret.
// isPassword selects the names of passwords or all others.
func findAssignments(input finderInput, isPassword bool) (matches []secretMatch) {
	text := input.text
	offset := 0
	for _, keywords := range input.keywordSpans {
		start := max(keywords.start, offset)
		for start > offset && isNameByte(text[start-1]) {
			start--
		}
		for offset = start; offset <= keywords.end+1 && offset < len(text); offset++ {
			name := span{offset, findNameEnd(text, offset)}
			offset = name.end
			if name.size() < 2 || name.size() > maxAssignedBytes {
				continue
			}
			parsed, isAssignment := parseAssignment(text, name)
			if !isAssignment {
				continue
			}
			isSpacedExpression := !parsed.isQuoted && parsed.value.start > name.end+1 && !hasDigit(parsed.value.substring(text))
			if isSpacedExpression && isSourceFile(input.path) { // the common case, which needs no grading
				continue
			}
			kind := classifyName(name.substring(text))
			if kind == ordinaryName || (kind == passwordName) != isPassword {
				continue
			}
			if grade := gradeAssignment(input, parsed, kind); grade != notSecret {
				matches = append(matches, newMatch(text, span{name.start, min(parsed.value.end+1, len(text))}, parsed.value, grade))
			}
		}
	}
	return matches
}

// parseAssignment parses the operator and the value that follow name.
func parseAssignment(text string, name span) (parsed assignment, isAssignment bool) {
	const maxSyntaxBytes = 128
	end := min(name.end+maxSyntaxBytes+maxAssignedBytes, len(text))
	parsed.name = name
	operator, rest := cutOperator(text[name.end:end])
	if operator == "" {
		return parsed, false
	}
	parsed.operator = operator
	rest = strings.TrimLeft(rest, " \t")
	for _, prefix := range []string{"[]byte(", "[", "b", "r", "u", "@", "N"} {
		if literal, ok := strings.CutPrefix(rest, prefix); ok && hasAnyPrefix(literal, `"`, "'", `\"`) {
			rest = literal
		}
	}
	escapes := rest[:len(rest)-len(strings.TrimLeft(rest, `\`))]
	var length int
	if literal := rest[len(escapes):]; hasAnyPrefix(literal, `"`, "'", "`") {
		parsed.isQuoted = true
		rest = literal[1:]
		length = strings.Index(rest, escapes+literal[:1])
		isCodeSpan := operator == " " && literal[0] == '`' // in prose
		if isCodeSpan || length < 0 || strings.Contains(rest[:length], "\n") {
			return parsed, false
		}
	}
	for _, prefix := range []string{"Bearer ", "bearer ", "Basic ", "Token ", "token ", "base64:", "django-insecure-"} {
		if value, ok := strings.CutPrefix(rest, prefix); ok && (!parsed.isQuoted || length >= len(prefix)) {
			rest = value
			length -= len(prefix)
		}
	}
	start := end - len(rest)
	if !parsed.isQuoted {
		length = measureBareValue(rest, name.start > 0 && strings.IndexByte("?&", text[name.start-1]) >= 0)
	}
	parsed.value = span{start, start + length}
	return parsed, length >= minPasswordBytes && parsed.value.end < name.end+maxSyntaxBytes+maxAssignedBytes
}

// cutOperator returns the operator at the start of text, which follows a name, and the text after it. The operator
// is empty if text does not continue an assignment.
func cutOperator(text string) (operator, rest string) {
	afterName := strings.TrimLeft(text, `\"'])`)
	isQuotedName := len(afterName) < len(text)
	rest = strings.TrimLeft(afterName, " \t")
	if value, ok := cutValueField(rest); ok {
		return ":", value
	}
	if rest == "" || hasAnyPrefix(rest, "::", "://", "\n", "\r") {
		return "", ""
	}
	if value, ok := cutTypeAnnotation(rest); ok {
		return "=", value
	}
	for _, operator := range []string{"===", "==", ":=", "=>", "?=", "||=", "||", "??", ":-", "<-", "or ", "=", ":"} {
		if value, ok := strings.CutPrefix(rest, operator); ok {
			return operator, value
		}
	}
	switch {
	case rest[0] == ',' && isQuotedName, text[0] == '(', rest[0] == '>' && len(rest) == len(afterName):
		return rest[:1], rest[1:]
	case len(rest) < len(afterName) && !isQuotedName:
		return " ", rest
	}
	return "", ""
}

// cutValueField removes the syntax between a name and a value that are separate fields, as in the env list of a
// Kubernetes container, an XML attribute or a property list.
func cutValueField(text string) (rest string, ok bool) {
	if rest, ok := strings.CutPrefix(text, "</key>"); ok {
		return strings.CutPrefix(strings.TrimLeft(rest, " \t\r\n"), "<string>")
	}
	rest = strings.TrimLeft(text, ", \t\r\n\"{")
	for _, field := range []string{"value:", `value":`, "value=", "value =", "default ="} {
		if value, ok := strings.CutPrefix(rest, field); ok {
			return value, true
		}
	}
	return "", false
}

// cutTypeAnnotation removes a string type and the following equals sign, as in ": &str =" or "string =".
func cutTypeAnnotation(text string) (rest string, ok bool) {
	rest = strings.TrimPrefix(strings.TrimLeft(text, ": &["), "'static ")
	for _, typeName := range []string{"string", "String", "str", "SecretStr", "bytes", "]"} {
		if afterType, ok := strings.CutPrefix(rest, typeName); ok {
			return strings.CutPrefix(strings.TrimLeft(afterType, " ?"), "=")
		}
	}
	return "", false
}

// measureBareValue returns the length of the unquoted value at the start of text.
func measureBareValue(text string, isQueryParameter bool) int {
	terminators := " \t\r\n\"'`;\\"
	if isQueryParameter {
		terminators += "&#"
	}
	if end := strings.IndexAny(text, terminators); end >= 0 {
		text = text[:end]
	}
	text, _, _ = strings.Cut(text, "</")
	return len(strings.TrimRight(text, ",)}]."))
}

// gradeAssignment grades the value of parsed, whose name is of the given kind.
func gradeAssignment(input finderInput, parsed assignment, kind nameKind) confidence {
	const minAmbiguousKeyBytes, minSpacedKeyBytes, uuidHyphenCount = 20, 48, 4
	value := parsed.value.substring(input.text)
	if strings.Contains(value, " ") && (len(value) < minSpacedKeyBytes || strings.Count(value, " ") > len(value)/12) ||
		strings.HasPrefix(value, "eyJ") && strings.Contains(value, ".eyJ") { // the jwt rule grades it
		return notSecret
	}
	var grade confidence
	switch kind {
	case passwordName, signingSecretName:
		grade = gradePassword(value)
	case ambiguousKeyName:
		if len(value) >= minAmbiguousKeyBytes && isOpaqueToken(value) && strings.Count(value, "-") < uuidHyphenCount && parsed.operator != " " {
			grade = min(gradeKey(value), possibleSecret)
		}
	default:
		if !isIdentifierPath(value) && (isOpaqueToken(value) || parsed.isQuoted && len(value) >= minSpacedKeyBytes) {
			grade = gradeKey(value)
		}
	}
	if grade == notSecret {
		return notSecret
	}
	return adjustForContext(input, parsed, kind, grade)
}

// isOpaqueToken reports whether value consists of the characters of generated tokens.
func isOpaqueToken(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r > '~' || !isNameByte(byte(r)) && !strings.ContainsRune("+/=~%:|", r) })
}

// adjustForContext returns the final grade of an assignment whose value alone has the given grade.
func adjustForContext(input finderInput, parsed assignment, kind nameKind, grade confidence) confidence {
	const searchConfigBytes = 200
	words := splitWords(parsed.name.substring(input.text))
	if parsed.operator == "(" && slices.ContainsFunc(words, func(word string) bool { return isListed(word, lookupVerbs) }) {
		return notSecret // the argument is the name of a secret
	}
	if parsed.operator == "," && parsed.value.end+1 < len(input.text) && input.text[parsed.value.end+1] != ')' && grade != certainSecret {
		return notSecret // the next element of a list
	}
	line := extendToLines(input.text, parsed.name).substring(input.text)
	if host, isConnectionString := findConnectionHost(line); isConnectionString && kind == passwordName && !parsed.isQuoted {
		return gradeHostPassword(host, parsed.value.substring(input.text))
	}
	if !parsed.isQuoted && !isBareLiteral(input, parsed, grade) {
		return notSecret
	}
	if strings.Contains(widenSpan(input.text, parsed.name, searchConfigBytes).substring(input.text), "indexName") {
		return notSecret // the search-only key of a documentation site is public
	}
	if grade == possibleSecret && containsAny(strings.ToLower(input.path), "locale", "i18n", "translation", "lang/") {
		return notSecret
	}
	return grade
}

const sourceExtensions = " .go .py .js .mjs .cjs .jsx .ts .tsx .java .kt .kts .scala .cs .c .h .cc .cpp .hpp .m .rs .rb .php .swift .dart " +
	".ex .exs .lua .pl .vue .svelte .tf .gradle .groovy .cr .zig .ipynb "

func isSourceFile(filePath string) bool { return isListed(path.Ext(filePath), sourceExtensions) }

// isBareLiteral reports whether the unquoted value of parsed is a literal, as opposed to an expression or prose.
func isBareLiteral(input finderInput, parsed assignment, grade confidence) bool {
	value := parsed.value.substring(input.text)
	name := parsed.name.substring(input.text)
	isEnvironmentVariable := name == strings.ToUpper(name) && parsed.value.start == parsed.name.end+1 && parsed.operator == "="
	switch {
	case parsed.operator == "(" || parsed.operator == ",":
		return false
	case parsed.operator == " ":
		isDirective := strings.HasPrefix(name, "--") || hasAnySuffix(name, "requirepass", "masterauth") ||
			hasAnySuffix(input.path, "netrc", ".conf", "msmtprc") || strings.HasSuffix(input.text[:parsed.name.start], "ENV ")
		return isDirective || grade == certainSecret && isOpaqueToken(value) && hasDigit(value) && !strings.ContainsAny(value, "=:/.")
	case isSourceFile(input.path) && !isEnvironmentVariable:
		return grade == certainSecret && isOpaqueToken(value) && hasDigit(value) && !strings.Contains(value, ".")
	}
	return true
}

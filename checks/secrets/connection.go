package secrets

import (
	"net/url"
	"slices"
	"strings"
)

// findURLPasswords returns the passwords in URLs, in the data source names of Go's MySQL driver and in Oracle's
// JDBC URLs.
func findURLPasswords(input finderInput) (matches []secretMatch) {
	text := input.text
	offset := 0
	for _, keywords := range input.keywordSpans {
		for offset = max(offset, keywords.start); offset <= keywords.end && offset < len(text); offset++ {
			var match secretMatch
			switch rest := text[offset:]; {
			case strings.HasPrefix(rest, "://"):
				match = parseUserInfo(text, offset+len("://"), ":")
			case strings.HasPrefix(rest, ":thin:"):
				match = parseUserInfo(text, offset+len(":thin:"), "/")
			case strings.HasPrefix(rest, "@tcp("):
				searchStart := max(offset-maxAssignedBytes, 0)
				match = parseUserInfo(text, searchStart+strings.LastIndexAny(text[searchStart:offset], " \t\n\"'`=/")+1, ":")
			}
			if match.confidence != notSecret {
				matches = append(matches, match)
			}
		}
	}
	return matches
}

// parseUserInfo parses a user, separator, a password, "@" and a host at start. It returns the zero value if the
// text has another form.
func parseUserInfo(text string, start int, separator string) secretMatch {
	authority := text[start:min(start+maxAssignedBytes, len(text))]
	if end := strings.IndexAny(authority, " \t\r\n\"'`\\"); end >= 0 {
		authority = authority[:end]
	}
	user, rest, _ := strings.Cut(authority, separator)
	hostOffset := strings.IndexByte(rest, '@') + 1
	if hostOffset == 0 || strings.ContainsAny(user, "/?#[") {
		return secretMatch{}
	}
	hostAndPort, _, _ := strings.Cut(rest[hostOffset:], "/")
	hostAndPort, _, _ = strings.Cut(hostAndPort, "?")
	hostOffset += strings.LastIndexByte(hostAndPort, '@') + 1 // the password may contain an unescaped "@"
	password := rest[:hostOffset-1]
	afterPort := strings.TrimLeft(password, "0123456789")
	if password == user || hasAnyPrefix(afterPort, "/", "?", ",", "#") || strings.Contains(password, "/") && !isRandom(password) {
		return secretMatch{}
	}
	host := strings.TrimPrefix(strings.TrimPrefix(rest[hostOffset:], "tcp("), "//")
	host = host[:findNameEnd(host, 0)]
	passwordStart := start + len(user) + len(separator)
	secret := span{passwordStart, passwordStart + len(password)}
	if unescaped, err := url.PathUnescape(password); err == nil {
		password = unescaped
	}
	fullMatch := span{findRunStart(text, max(start-len("://"), 0), base64Byte), start + len(authority)}
	return newMatch(text, fullMatch, secret, gradeHostPassword(host, password))
}

// findConnectionHost returns the host of the key-value connection string or JDBC URL in line.
func findConnectionHost(line string) (host string, isConnectionString bool) {
	line = strings.ToLower(line)
	for _, key := range []string{"server=", "host=", "data source=", "jdbc:"} {
		_, rest, hasKey := strings.Cut(line, key)
		if !hasKey {
			continue
		}
		if key == "jdbc:" {
			_, rest, _ = strings.Cut(rest, "//")
		}
		rest = strings.TrimPrefix(rest, "tcp:")
		return rest[:findNameEnd(rest, 0)], true
	}
	return "", false
}

// gradeHostPassword grades password, which grants access to host.
func gradeHostPassword(host, password string) confidence {
	const minHostPasswordBytes = 6
	grade := gradePlainPassword(password)
	switch {
	case isLocalOrExampleHost(host) && grade == certainSecret:
		return possibleSecret
	case isLocalOrExampleHost(host):
		return notSecret
	case !strings.Contains(host, "."): // a container or a machine on the local network
		return grade
	case grade != notSecret:
		return certainSecret
	case len(password) < minHostPasswordBytes || isNonSecret(password) || isPlaceholder(password) ||
		strings.ContainsAny(password, " <>{}[]$*") || slices.ContainsFunc(splitWords(password), isCredentialWord):
		return notSecret
	}
	return possibleSecret
}

func isLocalOrExampleHost(host string) bool {
	const exampleLabels = " localhost example host hostname myhost somehost domain mydomain yourdomain myserver foo bar "
	host = strings.ToLower(host)
	labels := strings.Split(host, ".")
	domainLabels := labels[max(len(labels)-2, 0):]
	return hasAnyPrefix(host, "127.", "0.0.0.0", "192.0.2.", "198.51.100.", "203.0.113.", "host.docker.internal", "your") ||
		hasAnySuffix(host, ".test", ".invalid") || host == "." ||
		slices.ContainsFunc(domainLabels, func(label string) bool { return isListed(label, exampleLabels) })
}

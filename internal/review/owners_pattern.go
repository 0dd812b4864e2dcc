package review

import (
	"errors"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// normalizePattern rewrites the segments of a CODEOWNERS pattern that no repository path contains: "./src/" becomes
// "/src/", and "a//b" becomes "a/b". It returns an error for a pattern that cannot match any path.
func normalizePattern(pattern string) (string, error) {
	if pattern == "" {
		return "", errors.New("the pattern is empty")
	}
	if strings.IndexAny(pattern, `"'`) == 0 {
		return "", errors.New(`a pattern cannot be quoted; write "\ " for a space`)
	}
	for _, segment := range strings.Split(pattern, `\`)[1:] {
		if segment == "" || unicode.IsLetter(rune(segment[0])) {
			return "", errors.New(`the path separator is "/", not "\"`)
		}
	}
	cleaned := path.Clean(strings.TrimLeft(pattern, "/"))
	if cleaned == ".." || strings.HasPrefix(cleaned, "../") {
		return "", errors.New("the pattern is outside the repository")
	}
	if cleaned == "." && pattern == "/" {
		return pattern, nil
	}
	if cleaned == "." {
		return "*", nil
	}
	if strings.HasSuffix(pattern, "/") || strings.HasSuffix(pattern, "/.") {
		cleaned += "/"
	}
	if strings.HasPrefix(pattern, "/") || strings.HasPrefix(pattern, "./") {
		cleaned = "/" + cleaned
	}
	return cleaned, nil
}

// compileExtendedGlob returns a matcher that reads {a,b} and [ab] in pattern as alternatives, or nil if pattern has none.
// GitHub reads both as literal characters and GitLab the first, so `*.{js,ts}` would otherwise match no file.
func compileExtendedGlob(pattern string) pathMatcher {
	if !strings.ContainsAny(pattern, "{[") {
		return nil
	}
	return compileGlob(pattern)
}

// compileGlob returns a matcher for pattern, anchored as in .gitignore, or nil if pattern is not valid.
func compileGlob(pattern string) pathMatcher {
	glob, isDirectory := strings.CutSuffix(pattern, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = strings.TrimPrefix(glob, "/")
	if isDirectory {
		glob += "/**/*"
	} else if !strings.HasSuffix(glob, "*") {
		glob += "{,/**/*}"
	}
	if !doublestar.ValidatePattern(glob) {
		return nil
	}
	return func(filePath string) bool { return doublestar.MatchUnvalidated(glob, filePath) }
}

// compileGiteaPattern returns a matcher that reads pattern as Gitea does, as a regular expression for the whole path.
// It returns nil if pattern has no ".*" or ".+", or is not a valid expression.
func compileGiteaPattern(pattern string) pathMatcher {
	if !strings.Contains(pattern, ".*") && !strings.Contains(pattern, ".+") {
		return nil
	}
	expression, err := regexp.Compile("^(?:" + strings.ReplaceAll(pattern, `\\`, `\`) + ")$")
	if err != nil {
		return nil
	}
	return expression.MatchString
}

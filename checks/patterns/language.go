package patterns

import (
	"path"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// language describes the syntax that distinguishes code from comments and strings.
type language struct {
	family  languageFamily
	tokens  []tokenSyntax // in order of precedence
	isProse bool          // the file contains no code
}

// languageFamily groups the languages whose calls the rules parse identically.
type languageFamily int

const (
	otherFamily languageFamily = iota
	shellFamily                // includes Makefiles, Dockerfiles and YAML
	goFamily
	javascriptFamily
	jvmFamily // also C#
	rubyFamily
	rustFamily
	posixFamily // sleep takes seconds and chmod an octal mode: C, Perl, PHP, Python
)

// tokenSyntax describes the delimiters of one type of comment or string.
type tokenSyntax struct {
	kind        tokenKind
	open, close string // if close is empty, the token ends at the end of the line
	isMultiline bool
	isRaw       bool // backslash is not an escape character
	// precedingChars lists the characters that may precede open, except at the start of a line. If it is empty,
	// any may.
	precedingChars string
}

var (
	slashComment       = tokenSyntax{kind: commentToken, open: "//"}
	blockComment       = tokenSyntax{kind: commentToken, open: "/*", close: "*/", isMultiline: true, isRaw: true}
	hashComment        = tokenSyntax{kind: commentToken, open: "#"}
	shellComment       = tokenSyntax{kind: commentToken, open: "#", precedingChars: " \t;"}
	markupComment      = tokenSyntax{kind: commentToken, open: "<!--", close: "-->", isMultiline: true, isRaw: true}
	doubleQuoted       = tokenSyntax{kind: stringToken, open: `"`, close: `"`}
	singleQuoted       = tokenSyntax{kind: stringToken, open: "'", close: "'"}
	tripleDoubleQuoted = tokenSyntax{kind: stringToken, open: `"""`, close: `"""`, isMultiline: true}
	tripleSingleQuoted = tokenSyntax{kind: stringToken, open: "'''", close: "'''", isMultiline: true}
	backtickQuoted     = tokenSyntax{kind: stringToken, open: "`", close: "`", isMultiline: true}

	plainText     = language{isProse: true}
	shellLanguage = language{family: shellFamily, tokens: []tokenSyntax{
		shellComment, doubleQuoted, {kind: stringToken, open: "'", close: "'", isRaw: true},
	}}
	javascriptTokens = []tokenSyntax{
		slashComment, blockComment, doubleQuoted, singleQuoted, backtickQuoted,
		{kind: stringToken, open: "/", close: "/", precedingChars: "(=:"},
	}
)

// languages maps space-separated extensions, file names and interpreter names to a language.
var languages = []struct {
	names string
	language
}{
	{".go", language{family: goFamily, tokens: []tokenSyntax{
		slashComment, blockComment, doubleQuoted, singleQuoted,
		{kind: stringToken, open: "`", close: "`", isMultiline: true, isRaw: true},
	}}},
	{".sh .bash .zsh .ksh .fish .bats .mk .yml .yaml .dockerfile .envrc .bashrc .zshrc .profile sh bash zsh ksh dash ash fish " +
		"makefile gnumakefile dockerfile containerfile justfile package.json", shellLanguage},
	{".js .jsx .mjs .cjs .ts .tsx .mts .cts node deno bun", language{family: javascriptFamily, tokens: javascriptTokens}},
	{".vue .svelte .astro", language{family: javascriptFamily, tokens: append([]tokenSyntax{markupComment}, javascriptTokens...)}},
	{".py .pyi .bzl python", language{family: posixFamily, tokens: []tokenSyntax{
		hashComment, tripleDoubleQuoted, tripleSingleQuoted, doubleQuoted, singleQuoted,
	}}},
	{".java .kt .kts .scala .groovy .gradle .cs jenkinsfile", language{family: jvmFamily, tokens: []tokenSyntax{
		slashComment, blockComment, tripleDoubleQuoted, tripleSingleQuoted, doubleQuoted, singleQuoted,
	}}},
	{".rb .rake .gemspec ruby rakefile gemfile vagrantfile", language{family: rubyFamily, tokens: []tokenSyntax{
		hashComment, doubleQuoted, singleQuoted,
		{kind: commentToken, open: "=begin", close: "=end", isMultiline: true, isRaw: true, precedingChars: "\n"},
	}}},
	{".rs", language{family: rustFamily, tokens: []tokenSyntax{
		slashComment, blockComment,
		{kind: stringToken, open: `'"`, close: "'"},
		{kind: stringToken, open: `r#"`, close: `"#`, isMultiline: true, isRaw: true},
		{kind: stringToken, open: `r"`, close: `"`, isMultiline: true, isRaw: true, precedingChars: " \t([,=b"},
		{kind: stringToken, open: `"`, close: `"`, isMultiline: true},
	}}},
	{".c .h .cc .cpp .cxx .hpp .m .mm .swift", language{family: posixFamily, tokens: []tokenSyntax{
		slashComment, blockComment, tripleDoubleQuoted, doubleQuoted, singleQuoted,
	}}},
	{".php php", language{family: posixFamily, tokens: []tokenSyntax{slashComment, blockComment, hashComment, doubleQuoted, singleQuoted}}},
	{".pl .pm perl", language{family: posixFamily, tokens: []tokenSyntax{shellComment, doubleQuoted, singleQuoted}}},
	{".dart .zig .proto .css .scss .less .sol .s", language{tokens: []tokenSyntax{slashComment, blockComment, doubleQuoted, singleQuoted}}},
	{".tf .hcl .nix", language{tokens: []tokenSyntax{hashComment, slashComment, blockComment, doubleQuoted}}},
	{".toml .ini .cfg .conf .cmake .ps1 .r .jl .ex .exs .graphql cmakelists.txt", language{tokens: []tokenSyntax{
		shellComment, tripleDoubleQuoted, doubleQuoted, singleQuoted,
	}}},
	{".sql .lua .hs .elm", language{tokens: []tokenSyntax{{kind: commentToken, open: "--"}, blockComment, doubleQuoted, singleQuoted}}},
	{".html .htm .xml", language{tokens: []tokenSyntax{markupComment}}},
	{".md .markdown .mdx", language{isProse: true, tokens: []tokenSyntax{
		{kind: stringToken, open: "```", close: "```", isMultiline: true, isRaw: true},
		{kind: stringToken, open: "~~~", close: "~~~", isMultiline: true, isRaw: true},
	}}},
	{".adoc .asciidoc", language{isProse: true, tokens: []tokenSyntax{
		{kind: stringToken, open: "----", close: "----", isMultiline: true, isRaw: true, precedingChars: "\n"},
	}}},
	{".txt .rst", plainText},
}

// detectLanguage selects a language by the file name, then by the shebang line of content.
func detectLanguage(name string, mode git.Mode, content string) *language {
	base := strings.ToLower(path.Base(name))
	for _, template := range []string{".in", ".tmpl", ".tpl", ".j2"} {
		base = strings.TrimSuffix(base, template)
	}
	names := []string{base, path.Ext(base)}
	if stem, _, _ := strings.Cut(base, "."); isOneOf(stem, "dockerfile containerfile makefile") {
		names = append(names, stem)
	}
	if firstLine, _, _ := strings.Cut(content[:min(len(content), maxContextBytes)], "\n"); strings.HasPrefix(firstLine, "#!") {
		for word := range strings.FieldsSeq(firstLine[2:]) {
			names = append(names, strings.TrimRight(path.Base(word), "0123456789."))
		}
	}
	for _, name := range names {
		for i := range languages {
			if isOneOf(name, languages[i].names) {
				return &languages[i].language
			}
		}
	}
	if path.Ext(base) == "" && (mode == git.ModeExecutable || strings.HasPrefix(name, ".husky/")) {
		return &shellLanguage
	}
	return &plainText
}

package shell

import (
	"path"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// packageRunners download or locate the package that their first operand names, and run its program.
const packageRunners = "npx pnpx bunx uvx"

// toolLaunchers are the programs and subcommands that can precede a project's tool, as in "pnpm exec" or "python -m".
const toolLaunchers = packageRunners + " npm pnpm yarn bun uv poetry pipx bundle node python python3 exec dlx run env cross-env"

// FindProgram returns the name of the program that c runs after any assignments, launchers and options,
// without its directory, version and ".js" suffix. argsIndex is the index in c of the program's first argument.
func (c Command) FindProgram() (name string, argsIndex int) {
	for i, word := range c {
		name = path.Base(strings.Trim(word, `"'`))
		isGoLauncher := (name == "go" && i+1 < len(c) && text.IsOneOf(c[i+1], "run tool")) || (name == "tool" && i > 0)
		if text.IsOneOf(name, toolLaunchers) || isGoLauncher || strings.HasPrefix(word, "-") || strings.Contains(word, "=") {
			continue
		}
		name, _, _ = strings.Cut(name, "@")
		return strings.TrimSuffix(name, ".js"), i + 1
	}
	return "", len(c)
}

// TrimPackageRunner removes a leading npx, pnpx, bunx or uvx from words, with those of its options that
// do not affect which program runs. Unlike Command.FindProgram, it skips nothing else.
func TrimPackageRunner(words []string) []string {
	if len(words) == 0 || !text.IsOneOf(words[0], packageRunners) {
		return words
	}
	words = words[1:]
	for len(words) > 1 && text.IsOneOf(words[0], "-- --no --no-install --yes") {
		words = words[1:]
	}
	return words
}

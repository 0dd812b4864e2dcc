package golang

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"time"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// defaultGolangciConfig enables the standard linters, and errchkjson for a discarded error of json.Marshal.
// The exclusions cover tests, code that assigns the error, and _ = encoder.Encode(v), which
// an HTTP handler uses because its client may have disconnected.
const defaultGolangciConfig = `version: "2"
linters:
  enable: [errchkjson]
  exclusions:
    rules:
      - {linters: [errchkjson], path: '_test\.go$'}
      - {linters: [errchkjson], text: 'json\.Encoder'}
      - {linters: [errchkjson], text: 'for unsupported', source: '\w\w\s*:?=|\(json\.'}
`

// FindConfig implements toolchain.Linter. The search starts at the module that contains dir.
func (l *Linter) FindConfig(dir string) (*toolchain.Config, error) {
	return l.findConfigIn(l.env.ConfigSource, dir)
}

// findConfigIn searches source in golangci-lint's order, but not above the repository.
func (l *Linter) findConfigIn(source git.Files, dir string) (*toolchain.Config, error) {
	isModuleReached := false
	for _, ancestor := range toolchain.ListAncestors(dir) {
		moduleFile, err := l.env.Head.FindEntry(path.Join(ancestor, "go.mod"))
		if err != nil {
			return nil, err
		}
		isModuleReached = isModuleReached || moduleFile.ID != "" || ancestor == "."
		if !isModuleReached {
			continue
		}
		for _, extension := range []string{"json", "toml", "yaml", "yml"} {
			entry, err := source.FindEntry(path.Join(ancestor, ".golangci."+extension))
			if err != nil {
				return nil, err
			}
			if entry.ID == "" || (!entry.Mode.IsRegular() && entry.Mode != git.ModeSymlink) {
				continue
			}
			entry, err = toolchain.ResolveLink(l.env.Repo, source, entry)
			if err != nil {
				return nil, err
			}
			return &toolchain.Config{Dir: ancestor, Files: []git.Entry{entry}, Hash: fmt.Sprint(entry)}, nil
		}
	}
	return &toolchain.Config{IsDefault: true}, nil
}

// prepareConfig returns the flag that selects the configuration for dir, which the driver has written
// to the snapshot. It converts a file in the format of golangci-lint 1.
func (l *Linter) prepareConfig(ctx context.Context, dir string) (string, error) {
	config, err := l.FindConfig(dir)
	if err != nil {
		return "", err
	}
	if config.IsDefault {
		file := filepath.Join(l.workspace.TempDir(), "defaults.yml")
		return "--config=" + file, os.WriteFile(file, []byte(defaultGolangciConfig), 0o600)
	}
	file := l.workspace.Path(config.Files[0].Path)
	data, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	flag := "--config=" + file
	if regexp.MustCompile(`version["']?\s*[:=]\s*["']?2\b`).Match(data) {
		return flag, nil
	}
	// The exit status is ignored, because the lint run reports an invalid file.
	migration := proc.Tool{Path: l.standardProgram, Args: []string{"migrate", "--skip-validation", flag}, Dir: filepath.Dir(file), Timeout: time.Minute}
	if _, err := l.workspace.Run(ctx, migration); err != nil {
		return "", err
	}
	return flag, nil
}

// listProposedBuildTags returns run.build-tags of the head's configuration for dir, if that is not the
// configuration in use. A package that does not compile without these tags is linted with them.
func (l *Linter) listProposedBuildTags(dir string) ([]string, error) {
	active, err := l.FindConfig(dir)
	if err != nil {
		return nil, err
	}
	proposed, err := l.findConfigIn(l.env.Head.Files, dir)
	if err != nil {
		return nil, err
	}
	if proposed.IsDefault || proposed.Hash == active.Hash {
		return nil, nil
	}
	return l.listBuildTags(l.env.Head.Files, dir)
}

// listBuildTags returns run.build-tags of the configuration that source has for dir.
func (l *Linter) listBuildTags(source git.Files, dir string) ([]string, error) {
	settings, err := l.readSettings(source, dir)
	if err != nil {
		return nil, err
	}
	return settings.Run.BuildTags, nil
}

// golangciSettings is the part of a configuration that Sentinel reads.
type golangciSettings struct {
	Run struct {
		BuildTags []string `yaml:"build-tags" toml:"build-tags"`
	}
	Linters struct {
		Settings struct {
			Custom map[string]struct{ Type string }
		}
	}
}

// readSettings decodes the configuration that source has for dir.
func (l *Linter) readSettings(source git.Files, dir string) (golangciSettings, error) {
	var settings golangciSettings
	config, err := l.findConfigIn(source, dir)
	if err != nil || config.IsDefault {
		return settings, err
	}
	blob, err := l.env.Repo.Read(string(config.Files[0].ID))
	if err != nil {
		return settings, err
	}
	unmarshal := yaml.Unmarshal // it also parses JSON
	if path.Ext(config.Files[0].Path) == ".toml" {
		unmarshal = toml.Unmarshal
	}
	_ = unmarshal(blob.Data, &settings) // golangci-lint reports an invalid file
	return settings, nil
}

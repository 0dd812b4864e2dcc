package settings

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// detectLineEnding returns CRLF if text contains one, and otherwise LF.
func detectLineEnding(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func matchLineEndings(file, text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", detectLineEnding(file))
}

// generatedFile is the full content of a file. An existing file without generatedMarker is never modified.
type generatedFile string

const generatedMarker = "Written by sentinel agent install"

func (w generatedFile) addEntries(text string) (string, error) {
	if text != "" && !strings.Contains(text, generatedMarker) {
		return text, nil
	}
	return matchLineEndings(text, string(w)), nil
}

func (generatedFile) removeEntries(text string) (string, error) {
	if strings.Contains(text, generatedMarker) {
		return "", nil
	}
	return text, nil
}

// codexConfig edits Codex's TOML configuration by appending codexServer.
type codexConfig struct{}

const codexServer = "[mcp_servers.sentinel]\ncommand = \"sentinel\"\nargs = [\"mcp\"]\ntool_timeout_sec = 900\n"

// parseCodexTable returns the keys of Sentinel's table, or nil.
func parseCodexTable(content string) (map[string]any, error) {
	if err := text.CheckNesting(content); err != nil {
		return nil, err
	}
	var config struct {
		Servers map[string]map[string]any `toml:"mcp_servers"`
	}
	err := toml.Unmarshal([]byte(content), &config)
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decodeErr.Position()
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	if err != nil {
		return nil, err
	}
	return config.Servers["sentinel"], nil
}

func (codexConfig) addEntries(text string) (string, error) {
	if table, err := parseCodexTable(text); table != nil || err != nil {
		return text, err
	}
	if text != "" {
		text += detectLineEnding(text)
	}
	text += matchLineEndings(text, codexServer)
	if _, err := parseCodexTable(text); err != nil {
		return "", fmt.Errorf("mcp_servers is written so that no table can be added: %w", err)
	}
	return text, nil
}

// removeEntries removes codexServer, unless the user has modified that table.
func (codexConfig) removeEntries(text string) (string, error) {
	table, err := parseCodexTable(text)
	if err != nil {
		return text, err
	}
	before, after, found := strings.Cut(text, matchLineEndings(text, codexServer))
	if !found || len(table) != strings.Count(codexServer, " = ") {
		return text, nil
	}
	if trimmed := strings.TrimSuffix(before, detectLineEnding(text)); after == "" || strings.HasSuffix(trimmed, "\n") {
		before = trimmed
	}
	return before + after, nil
}

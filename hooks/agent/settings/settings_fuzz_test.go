package settings

import (
	"testing"
)

// FuzzEdits checks, for any file content, that addEntries is idempotent and that removeEntries accepts its result.
func FuzzEdits(f *testing.F) {
	f.Add("{\r\n\t// own\r\n\t\"hooks\": {\"Stop\": [{\"hooks\": []},],},\r\n\t\"mcpServers\": {}\r\n}")
	f.Add("model = 'own'\n[mcp_servers.other]\ncommand = 'x'")
	f.Add("[[mcp_servers.a.b]]\n[[mcp_servers.c]]")
	files := listFiles(ListAgents())
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range files {
			firstResult, err := file.addEntries(text)
			if err != nil {
				continue
			}
			if secondResult, err := file.addEntries(firstResult); err != nil || secondResult != firstResult {
				t.Fatalf("%s: %q becomes %q: %v", file.path, firstResult, secondResult, err)
			}
			if _, err := file.removeEntries(firstResult); err != nil {
				t.Fatalf("%s: %q: %v", file.path, firstResult, err)
			}
		}
	})
}

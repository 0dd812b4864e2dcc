package node

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

// After any sequence of trees, the incrementally updated index has exactly the imports of the last one.
func TestImportIndexMatchesTreeAfterUpdates(t *testing.T) {
	statementForms := map[bool][]string{
		false: {`import { a } from "%s"`, `import '%s'`, `await import ("%s")`, `const a = require('%s')`},
		true:  {`export * from "%s"`, "export type {\n a,\n} from '%s'", `export * as a from"%s"`},
	}
	fileNumber := rapid.IntRange(0, 5)
	gittest.CheckProperty(t, 10, func(rt *rapid.T) {
		fixture, store := gittest.New(rt), cache.NewMemoryStore()
		repo := fixture.Open()
		type edge struct {
			target     int
			isReexport bool
		}
		edges := map[string]edge{}
		for round := range 4 {
			fixture.WriteFile("round", fmt.Sprint(round))
			for range 4 {
				name := fmt.Sprintf("f%d.js", fileNumber.Draw(rt, "from"))
				if _, exists := edges[name]; exists && rapid.Bool().Draw(rt, "delete") {
					delete(edges, name)
					if os.Remove(filepath.Join(fixture.Dir, name)) != nil {
						rt.Fatalf("cannot remove %s", name)
					}
					continue
				}
				newEdge := edge{fileNumber.Draw(rt, "target"), rapid.Bool().Draw(rt, "isReexport")}
				edges[name] = newEdge
				form := rapid.SampledFrom(statementForms[newEdge.isReexport]).Draw(rt, "form")
				fixture.WriteFile(name, fmt.Sprintf(form, fmt.Sprintf("./f%d.js", newEdge.target)))
			}
			index, err := loadImportIndex(t.Context(), repo, store, fixture.ResolveRevision(string(fixture.Commit("Edit"))+"^{tree}"), false)
			if err != nil {
				rt.Fatal(err)
			}
			actual := map[string]edge{}
			for target := range 6 {
				for importer, isReexport := range index.lookupImporters(fmt.Sprintf("%sf%d", relativeKeyPrefix, target)) {
					if other, seen := actual[importer]; seen && other.target != target {
						rt.Fatalf("%s imports two files", importer)
					}
					actual[importer] = edge{target, isReexport || actual[importer].isReexport}
				}
			}
			if !maps.Equal(actual, edges) {
				rt.Fatalf("got %v, expected %v", actual, edges)
			}
		}
	})
}

package node

import (
	"strings"
	"testing"
)

func FuzzParseImports(f *testing.F) {
	f.Add("import a from './a.js'\nexport * as b from \"@scope/b/c\"\nconst c = require.resolve('c')\n")
	f.Fuzz(func(t *testing.T, source string) {
		for _, statement := range parseImports(source) {
			specifier := statement.specifier
			if specifier == "" || !strings.Contains(source, specifier) || !strings.HasPrefix(specifier, extractPackageName(specifier)) {
				t.Errorf("invalid statement %+v", statement)
			}
		}
	})
}

package main

import (
	"fmt"
	"strings"
)

// eslintSetup is an eslint configuration and the npm packages that it needs.
type eslintSetup struct {
	config, extension string
	packages          []string
	violation         string // source code that the rules reject
}

var (
	coreRules = eslintSetup{"module.exports = [require('@eslint/js').configs.recommended];\n", ".js", nil, "missing();\n"}
	// eslint-plugin-import reads the files that the linted file imports.
	importRules = eslintSetup{
		config:    "module.exports = [require('@eslint/js').configs.recommended, require('eslint-plugin-import').flatConfigs.recommended];\n",
		extension: ".js",
		packages:  []string{"eslint-plugin-import"},
		violation: "import { absent } from './file0.js';\nabsent();\n",
	}
	typedRules = eslintSetup{
		config: "module.exports = [...require('typescript-eslint').configs.recommendedTypeChecked, " +
			"{languageOptions: {parserOptions: {projectService: true}}}];\n",
		extension: ".ts",
		packages:  []string{"typescript", "typescript-eslint"},
		violation: "Promise.resolve();\n",
	}
)

// generateScript returns a module with ten functions. Unless fileIndex is the first of its directory, the
// module imports the previous file.
func generateScript(fileIndex, variant int, extension string) string {
	var code strings.Builder
	if fileIndex%50 > 0 {
		fmt.Fprintf(&code, "import { f0 as before } from './file%d.js';\nexport const none = before([]);\n", fileIndex-1)
	}
	annotation := ""
	if extension == ".ts" {
		annotation = ": number[]"
	}
	const template = "export function f%d(list%s) {\n  return list.filter((x) => x > %d).length;\n}\n"
	for functionIndex := range 10 {
		fmt.Fprintf(&code, template, functionIndex, annotation, variant)
	}
	return code.String()
}

func formatScriptPath(i int, extension string) string {
	return fmt.Sprintf("area%d/part%d/file%d%s", i/2500, i/50, i, extension)
}

// newESLintSetup returns a setup that edits a file with one importer, and times timedCommands. On a push,
// lefthook lints the same file again.
func newESLintSetup(rules eslintSetup, fileCount int, timedCommands ...[]string) func(*benchmarkRun) []*benchmarkCase {
	const jobs = "pre-commit:\n  jobs:\n  - {glob: '*.{js,ts}', run: 'node_modules/.bin/eslint {staged_files}'}\n" +
		"pre-push:\n  jobs:\n  - {glob: '*.{js,ts}', run: 'node_modules/.bin/eslint {push_files}'}\n"
	return func(b *benchmarkRun) []*benchmarkCase {
		source := b.createSourceRepository(func(generator *historyGenerator) {
			generator.beginCommit()
			generator.addFile("package.json", "{}\n")
			generator.addFile(".gitignore", "node_modules\n")
			generator.addFile("eslint.config.js", rules.config)
			for i := range fileCount {
				generator.addFile(formatScriptPath(i, rules.extension), generateScript(i, i, rules.extension))
				if i%2500 == 0 && rules.extension == ".ts" {
					const tsconfig = `{"compilerOptions": {"strict": true, "module": "nodenext", "types": []}}` + "\n"
					generator.addFile(fmt.Sprintf("area%d/tsconfig.json", i/2500), tsconfig)
				}
			}
		})
		b.commitToSource(source, policyFile, disableOtherChecks("lint: {}\n"))
		editedPath := formatScriptPath(1, rules.extension)
		cases := []*benchmarkCase{
			b.newHooklessCase(source), b.newSentinelCase(source), b.newLefthookCase("lefthook", source, jobs),
			b.newScriptCase("eslint once", source, "pre-commit", "node_modules/.bin/eslint "+editedPath),
		}
		for i, benchCase := range cases {
			b.linkNodeModules(benchCase, append(rules.packages, "eslint")...)
			benchCase.pushWithUpstream()
			if i > 0 {
				benchCase.assertRejectsFile(editedPath, rules.violation)
			}
			benchCase.prepare = func(runNumber int) { benchCase.stageFile(editedPath, generateScript(1, runNumber+1, rules.extension)) }
			benchCase.timedCommands = timedCommands
		}
		return cases
	}
}

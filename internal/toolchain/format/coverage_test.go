package format

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
)

var coverageCases = []struct{ name, content, expected string }{
	{name: "JaCoCo", expected: "p/q/A.java 3:true 4:false",
		content: `<?xml version="1.0"?><!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"><report name="x">` +
			`<package name="p/q"><sourcefile name="A.java"><line nr="3" mi="1" ci="2"/><line nr="4" mi="2" ci="0"/></sourcefile></package></report>`},
	{name: "JaCoCo, aggregated", expected: "A.java 3:true",
		content: `<report><group><group><package name=""><sourcefile name="A.java"><line nr="3" ci="2"/></sourcefile></package></group></group></report>`},
	{name: "Clover", expected: "/src/a.js 2:true 3:true 4:false b.php 1:false",
		content: `<coverage><project><file name="b.php"><line num="1" type="stmt" count="0"/></file><package><file name="a.js" path="/src/a.js">` +
			`<line num="1" type="method" count="0"/><line num="2" type="stmt" count="1"/><line num="3" type="cond" truecount="0" falsecount="2"/>` +
			`<line num="4" type="cond" truecount="0" falsecount="0"/></file></package></project></coverage>`},
	{name: "SimpleCov's result set", expected: "a.rb 1:true 3:true b.rb 1:false",
		content: `{"RSpec": {"coverage": {"a.rb": {"lines": [1, null, 0]}}, "timestamp": 1.5},` +
			`"Minitest": {"coverage": {"a.rb": [0, null, 2], "b.rb": [0]}}}`},
	{name: "SimpleCov's JSON formatter", expected: "a.rb 1:true 3:false",
		content: `{"meta": {"simplecov_version": "0.22.0"}, "coverage": {"a.rb": {"lines": [1, "ignored", 0], "branches": []}}, "groups": {}}`},
	{name: "Istanbul's JSON", expected: "it is JSON, but not SimpleCov's", content: `{"a.js": {"path": "a.js", "s": {"0": 1}}}`},
	{name: "JUnit", expected: "its root element is <testsuite>, so it is not Cobertura, Clover or JaCoCo", content: `<testsuite/>`},
}

func TestParseCoverageFormats(t *testing.T) {
	for _, test := range coverageCases {
		var words []string
		report, err := ParseCoverage([]byte(test.content))
		if err != nil {
			words = append(words, err.Error())
		}
		files := profile.Merge(report.Files)
		for _, name := range slices.Sorted(maps.Keys(files)) {
			words = append(words, name)
			for _, block := range files[name] {
				words = append(words, fmt.Sprintf("%d:%t", block.StartLine, block.Covered))
			}
		}
		if actual := strings.Join(words, " "); actual != test.expected {
			t.Errorf("%s: result is %q, expected %q", test.name, actual, test.expected)
		}
	}
}

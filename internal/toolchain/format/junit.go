package format

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"
)

// junitSuite is a testsuite or testsuites element.
type junitSuite struct {
	XMLName xml.Name
	Name    string       `xml:"name,attr"`
	File    string       `xml:"file,attr"`
	Suites  []junitSuite `xml:"testsuite"`
	Cases   []struct {
		ClassName string    `xml:"classname,attr"`
		Name      string    `xml:"name,attr"`
		File      string    `xml:"file,attr"`
		Failure   *struct{} `xml:"failure"`
		Error     *struct{} `xml:"error"`
		Skipped   *struct{} `xml:"skipped"`
	} `xml:"testcase"`
}

// parseJUnit parses the JUnit reports among xmlDocuments, and ignores documents with another root element.
func parseJUnit(xmlDocuments []string) parsedTests {
	var parsed parsedTests
	for _, document := range xmlDocuments {
		var root junitSuite
		err := newUTF8XMLDecoder(document).Decode(&root)
		if strings.HasPrefix(root.XMLName.Local, "testsuite") {
			parsed.addJUnitSuite(root, nil)
			parsed.aborted = parsed.aborted || err != nil
		}
	}
	return parsed
}

func (p *parsedTests) addJUnitSuite(suite junitSuite, suiteNames []string) {
	for _, testCase := range suite.Cases {
		status := CaseFailed
		switch {
		case testCase.Skipped != nil:
			status = CaseSkipped
		case testCase.Failure == nil && testCase.Error == nil:
			status = CasePassed
			p.passCount++
		}
		names := slices.Concat(suiteNames, []string{testCase.ClassName, testCase.Name})
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
		p.addCase(strings.Join(slices.Compact(names), testNameSeparator), cmp.Or(testCase.File, suite.File), status)
	}
	for _, child := range suite.Suites {
		p.addJUnitSuite(child, append(slices.Clip(suiteNames), child.Name))
	}
}

package format

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
)

// xmlCoverage is the root element of a Cobertura, Clover or JaCoCo report. Each format fills different fields.
type xmlCoverage struct {
	XMLName xml.Name
	jacocoGroup
	Sources          []string `xml:"sources>source"`
	CoberturaClasses []struct {
		Filename string `xml:"filename,attr"`
		Lines    []struct {
			Number string `xml:"number,attr"`
			Hits   string `xml:"hits,attr"`
		} `xml:"lines>line"`
	} `xml:"packages>package>classes>class"`
	CloverFiles        []cloverFile `xml:"project>file"`
	CloverPackageFiles []cloverFile `xml:"project>package>file"`
}

// jacocoGroup is a JaCoCo report, or one module of an aggregate report.
type jacocoGroup struct {
	Name     string        `xml:"name,attr"`
	Groups   []jacocoGroup `xml:"group"`
	Packages []struct {
		Name  string `xml:"name,attr"`
		Files []struct {
			Name  string `xml:"name,attr"`
			Lines []struct {
				Number              string `xml:"nr,attr"`
				CoveredInstructions string `xml:"ci,attr"`
			} `xml:"line"`
		} `xml:"sourcefile"`
	} `xml:"package"`
}

type cloverFile struct {
	Name  string `xml:"name,attr"`
	Path  string `xml:"path,attr"`
	Lines []struct {
		Number     string `xml:"num,attr"`
		Type       string `xml:"type,attr"`
		Count      string `xml:"count,attr"`
		TrueCount  string `xml:"truecount,attr"`
		FalseCount string `xml:"falsecount,attr"`
	} `xml:"line"`
}

// lineCollector builds a profile from line numbers and hit counts, and records the first invalid pair.
type lineCollector struct {
	files profile.Profile
	err   error
}

func (c *lineCollector) addLine(file, number, hits string) {
	block, ok := parseLineCoverage(number, hits)
	if !ok && c.err == nil {
		c.err = fmt.Errorf("a line of %s has number=%q and hits=%q, which are not both numbers", file, number, hits)
	}
	c.files[file] = append(c.files[file], block)
}

func parseXMLCoverage(content string) (profile.Report, error) {
	var document xmlCoverage
	decoder := newUTF8XMLDecoder(content)
	if err := decoder.Decode(&document); err != nil {
		return profile.Report{}, fmt.Errorf("it is not valid XML: %w", err)
	}
	if root := document.XMLName.Local; root != "coverage" && root != "report" {
		return profile.Report{}, fmt.Errorf("its root element is <%s>, so it is not Cobertura, Clover or JaCoCo", root)
	}
	if decoder.Decode(new(struct{})) == nil {
		return profile.Report{}, errors.New("it contains more than one XML document")
	}
	collector := lineCollector{files: profile.Profile{}}
	for _, class := range document.CoberturaClasses {
		for _, line := range class.Lines {
			collector.addLine(strings.TrimSpace(class.Filename), line.Number, line.Hits)
		}
	}
	collector.addCloverFiles(append(document.CloverFiles, document.CloverPackageFiles...))
	collector.addJacocoGroup(document.jacocoGroup)
	if collector.err != nil {
		return profile.Report{}, collector.err
	}
	report := profile.Report{Files: collector.files}
	for _, source := range document.Sources {
		report.SourceRoots = append(report.SourceRoots, strings.TrimSpace(source))
	}
	return report, nil
}

func (c *lineCollector) addCloverFiles(files []cloverFile) {
	for _, file := range files {
		for _, line := range file.Lines {
			hits := line.Count
			if hits == "" && line.TrueCount != "0" { // OpenClover gives a condition only its two branch counts.
				hits = line.TrueCount
			}
			if line.Type != "method" { // A method's signature is not a statement.
				c.addLine(cmp.Or(file.Path, file.Name), line.Number, cmp.Or(hits, line.FalseCount))
			}
		}
	}
}

// addJacocoGroup adds the files of group and its subgroups. Their names are relative to a source directory that the report omits.
func (c *lineCollector) addJacocoGroup(group jacocoGroup) {
	for _, javaPackage := range group.Packages {
		for _, file := range javaPackage.Files {
			for _, line := range file.Lines {
				c.addLine(path.Join(javaPackage.Name, file.Name), line.Number, cmp.Or(line.CoveredInstructions, "0"))
			}
		}
	}
	for _, subgroup := range group.Groups {
		c.addJacocoGroup(subgroup)
	}
}

// newUTF8XMLDecoder returns a decoder that ignores the encoding declaration, because content is already UTF-8.
func newUTF8XMLDecoder(content string) *xml.Decoder {
	decoder := xml.NewDecoder(strings.NewReader(content))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return decoder
}

package format

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
)

// The actions with which `go test -json` ends a test or a package.
const (
	GoActionPass = "pass"
	GoActionFail = "fail"
	GoActionSkip = "skip"
)

// goTestEvent is one line of `go test -json`.
type goTestEvent struct {
	Action, Package, Test, Output string
	// ImportPath is set in build events. FailedBuild refers to it.
	ImportPath, FailedBuild string
}

// GoTestLog is the parsed output of one `go test -json`.
type GoTestLog struct {
	// Packages is keyed by import path.
	Packages map[string]*GoPackageLog
	// BuildOutput holds the compiler output, keyed by GoPackageLog.FailedBuild.
	BuildOutput map[string]*OutputExcerpt
	// PlainOutput holds the lines that are not JSON.
	PlainOutput OutputExcerpt
}

// GoPackageLog holds the events of one package.
type GoPackageLog struct {
	// FinalAction is empty if the package did not finish.
	FinalAction string
	FailedBuild string
	BuildFailed bool
	// WroteProfile is true if the test binary ran to its end.
	WroteProfile bool
	// TestActions maps each finished test to its final action.
	TestActions map[string]string

	// outputs holds the output of running and failed tests. The key "" is the output outside any test.
	outputs  map[string]*OutputExcerpt
	isPaused map[string]bool
	// hasOKLine is true if go test printed the line that follows a test binary that passed.
	hasOKLine bool
}

// ParseGoTestEvents reads reader to its end, and calls onPackageDone, if it is not nil, after each package.
func ParseGoTestEvents(reader io.Reader, onPackageDone func()) *GoTestLog {
	log := &GoTestLog{Packages: map[string]*GoPackageLog{}, BuildOutput: map[string]*OutputExcerpt{}}
	lines := bufio.NewReader(reader)
	for {
		line, readErr := lines.ReadBytes('\n')
		var event goTestEvent
		switch err := json.Unmarshal(line, &event); {
		case err != nil:
			log.PlainOutput.AddLine(string(line))
		case event.ImportPath != "":
			appendOutput(log.BuildOutput, event.ImportPath, event.Output)
		default:
			packageLog := log.Packages[event.Package]
			if packageLog == nil {
				packageLog = &GoPackageLog{TestActions: map[string]string{}, outputs: map[string]*OutputExcerpt{}, isPaused: map[string]bool{}}
				log.Packages[event.Package] = packageLog
			}
			packageLog.addEvent(event, onPackageDone)
		}
		if readErr != nil {
			return log
		}
	}
}

// HasToolOutput reports whether the output of the go command or the compiler, as opposed to a test, contains substring.
func (l *GoTestLog) HasToolOutput(substring string) bool {
	for _, output := range l.BuildOutput {
		if strings.Contains(output.String(), substring) {
			return true
		}
	}
	return strings.Contains(l.PlainOutput.String(), substring)
}

// HasNoTestFiles reports whether go test started no test binary for importPath, because the package has no test file in this build.
func (l *GoTestLog) HasNoTestFiles(importPath string) bool {
	packageLog := l.Packages[importPath]
	return packageLog == nil || (packageLog.FinalAction != GoActionFail && !packageLog.hasOKLine && len(packageLog.TestActions) == 0)
}

func (l *GoPackageLog) addEvent(event goTestEvent, onPackageDone func()) {
	switch event.Action {
	case "run":
		appendOutput(l.outputs, event.Test, "")
	case "pause", "cont":
		l.isPaused[event.Test] = event.Action == "pause"
	case "output":
		if event.Test == "" {
			l.BuildFailed = l.BuildFailed ||
				strings.HasSuffix(event.Output, " [build failed]\n") || strings.HasSuffix(event.Output, " [setup failed]\n")
			l.hasOKLine = l.hasOKLine || strings.Contains(event.Output, "ok  \t")
			l.WroteProfile = l.WroteProfile || strings.HasPrefix(event.Output, "coverage: ")
		}
		if l.outputs[event.Test] == nil {
			event.Test = ""
		}
		if !isGoStatusLine(event.Output) {
			appendOutput(l.outputs, event.Test, event.Output)
		}
	case GoActionPass, GoActionSkip, GoActionFail:
		if event.Test == "" {
			l.FinalAction = event.Action
			l.FailedBuild = event.FailedBuild
			if onPackageDone != nil {
				onPackageDone()
			}
		} else if l.TestActions[event.Test] != GoActionFail { // With -count, a later pass must not replace a failure.
			l.TestActions[event.Test] = event.Action
			if event.Action != GoActionFail {
				delete(l.outputs, event.Test)
			}
		}
	}
}

func isGoStatusLine(line string) bool {
	line = strings.TrimLeft(line, " ")
	prefixes := []string{"=== ", "--- FAIL", "--- PASS", "--- SKIP", "FAIL\n", "FAIL\t", "PASS\n", "coverage: "}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}

// ListRunningTests returns the tests that started, did not finish and are not paused.
func (l *GoPackageLog) ListRunningTests() []string {
	var names []string
	for name := range l.outputs {
		if name != "" && l.TestActions[name] == "" && !l.isPaused[name] {
			names = append(names, name)
		}
	}
	return names
}

// ListFailedTests returns, sorted, the tests that failed or were running when the binary exited, without
// the parents of such subtests. It returns the single name "" if the package failed outside any test.
func (l *GoPackageLog) ListFailedTests() []string {
	// TestMain can exit with 0 after a test has failed.
	if l.FinalAction != GoActionFail && !slices.Contains(slices.Collect(maps.Values(l.TestActions)), GoActionFail) {
		return nil
	}
	var names []string
	hasPanic := false
	for name, action := range l.TestActions {
		if action == GoActionFail {
			names = append(names, name)
			hasPanic = hasPanic || strings.Contains("\n"+l.outputs[name].String(), "\npanic: ")
		}
	}
	if !hasPanic { // A panic identifies the test that ended the binary, so concurrent tests are not reported.
		names = append(names, l.ListRunningTests()...)
	}
	isParent := map[string]bool{}
	for _, name := range names {
		for parent := getParentTest(name); parent != ""; parent = getParentTest(parent) {
			isParent[parent] = true
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return isParent[name] })
	if len(names) == 0 {
		return []string{""}
	}
	slices.Sort(names)
	return names
}

// CollectOutput returns the output of testName followed by that of its parents and its package, which includes any panic.
func (l *GoPackageLog) CollectOutput(testName string) string {
	if testName == "" {
		return l.outputs[""].String()
	}
	return l.outputs[testName].String() + l.CollectOutput(getParentTest(testName))
}

func getParentTest(testName string) string {
	return testName[:max(strings.LastIndexByte(testName, '/'), 0)]
}

// OutputExcerpt retains the first and last lines of an output, up to maxExcerptBytes each.
type OutputExcerpt struct {
	prefix      strings.Builder
	suffixLines []string
	suffixBytes int
	truncated   bool
}

const maxExcerptBytes = 8 << 10

// AddLine appends line, which includes its newline.
func (e *OutputExcerpt) AddLine(line string) {
	if len(e.suffixLines) == 0 && e.prefix.Len()+len(line) <= maxExcerptBytes {
		e.prefix.WriteString(line)
		return
	}
	e.suffixLines = append(e.suffixLines, line)
	e.suffixBytes += len(line)
	for e.suffixBytes > maxExcerptBytes {
		e.suffixBytes -= len(e.suffixLines[0])
		e.suffixLines = e.suffixLines[1:]
		e.truncated = true
	}
}

// String returns the retained lines, or "" if e is nil.
func (e *OutputExcerpt) String() string {
	if e == nil {
		return ""
	}
	if e.truncated {
		return e.prefix.String() + "…\n" + strings.Join(e.suffixLines, "")
	}
	return e.prefix.String() + strings.Join(e.suffixLines, "")
}

func appendOutput(outputs map[string]*OutputExcerpt, name, line string) {
	if outputs[name] == nil {
		outputs[name] = &OutputExcerpt{}
	}
	outputs[name].AddLine(line)
}

package report

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Progress is shown only for a run that lasts longer than these delays.
const (
	terminalDelay = 200 * time.Millisecond
	plainDelay    = 2 * time.Second
)

// Progress shows what the running checks are doing: on one line that is redrawn
// on a terminal, and as plain lines elsewhere.
type Progress struct {
	out         *os.File
	mu          sync.Mutex
	running     []activity
	startTime   time.Time
	timer       *time.Timer
	isLineDrawn bool
}

type activity struct{ check, message, printedMessage string }

// NewProgress returns an observer that writes to out.
func NewProgress(out *os.File) *Progress { return &Progress{out: out} }

// Started implements checks.Observer.
func (p *Progress) Started(check string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.running) == 0 {
		p.startTime = time.Now()
		p.timer = time.AfterFunc(terminalDelay, p.drawStatus)
	}
	p.running = append(p.running, activity{check: check, message: "running"})
}

// Progress implements checks.Observer.
func (p *Progress) Progress(check, message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.running {
		if p.running[i].check == check {
			p.running[i].message = message
		}
	}
}

// Finished implements checks.Observer.
func (p *Progress) Finished(result checks.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = slices.DeleteFunc(p.running, func(a activity) bool { return a.check == result.Name })
	if len(p.running) > 0 {
		return
	}
	p.timer.Stop()
	if p.isLineDrawn {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.isLineDrawn = false
	}
}

func (p *Progress) drawStatus() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.running) == 0 {
		return
	}
	p.timer.Reset(terminalDelay)
	elapsed := time.Since(p.startTime)
	var parts []string
	for i, a := range p.running {
		parts = append(parts, text.SanitizeLine(a.check+": "+a.message))
		if !IsTerminal(p.out) && elapsed > plainDelay && a.printedMessage != a.message {
			p.running[i].printedMessage = a.message
			fmt.Fprintln(p.out, "sentinel:", parts[i])
		}
	}
	if IsTerminal(p.out) {
		width, _, _ := term.GetSize(int(p.out.Fd())) // on failure, the minimum width applies
		line := fmt.Sprintf("sentinel %3.0fs  %s", elapsed.Seconds(), strings.Join(parts, " | "))
		fmt.Fprint(p.out, "\r\x1b[K", text.Truncate(line, max(width, 40)-1))
		p.isLineDrawn = true
	}
}

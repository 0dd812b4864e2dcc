package page

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// The size limits of embedded proofs, per file and per page.
const (
	maxMediaBytes      = 10 << 20
	maxTotalMediaBytes = 20 << 20
	maxProofTextBytes  = 64 << 10
	maxTotalTextBytes  = 2 << 20
)

// embeddedMediaTypes cannot contain a script. SVG and HTML can, so they are displayed as text.
var embeddedMediaTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "video/mp4", "video/webm"}

// proof is a proof prepared for display as an image, a video or text. Note explains any omitted content.
type proof struct {
	state.Proof
	Step          state.Step
	StepIndex     int
	IsFirstOfStep bool
	Image, Video  template.URL
	Text, Note    string
}

// readProofs reads the steps in reverse order, so that the proofs of the latest steps are the last to exceed the size limits.
func readProofs(source Source, redact func(string) string) []proof {
	embedder := proofEmbedder{redact: redact, remainingMediaBytes: maxTotalMediaBytes, remainingTextBytes: maxTotalTextBytes}
	var proofs []proof
	for stepIndex, step := range slices.Backward(source.Run.Steps) {
		for i, stored := range step.Proofs {
			entry := proof{Proof: stored, Step: step, StepIndex: stepIndex, IsFirstOfStep: i == 0}
			if data, err := source.ReadProof(stored); err != nil {
				entry.Note = "This clone does not have it."
			} else {
				embedder.embedContent(&entry, data)
			}
			proofs = append(proofs, entry)
		}
	}
	return proofs
}

type proofEmbedder struct {
	redact              func(string) string
	remainingMediaBytes int
	remainingTextBytes  int
}

// embedContent detects the format from data, never from the file name.
func (e *proofEmbedder) embedContent(entry *proof, data []byte) {
	entry.Size = len(data)
	mediaType := http.DetectContentType(data)
	if slices.Contains(embeddedMediaTypes, mediaType) && bytes.IndexByte(data, 0) >= 0 {
		e.embedMedia(entry, mediaType, data)
	} else {
		e.embedText(entry, data)
	}
}

func (e *proofEmbedder) embedMedia(entry *proof, mediaType string, data []byte) {
	if len(data) > min(maxMediaBytes, e.remainingMediaBytes) {
		entry.Note = "Too large for this page."
		return
	}
	e.remainingMediaBytes -= len(data)
	dataURL := template.URL("data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data))
	if strings.HasPrefix(mediaType, "image/") {
		entry.Image = dataURL
	} else {
		entry.Video = dataURL
	}
}

// embedText retains the start and the end of a text that exceeds maxProofTextBytes.
func (e *proofEmbedder) embedText(entry *proof, data []byte) {
	content, err := text.Decode(data)
	if err != nil || strings.Contains(content, "\x00") {
		entry.Note = "Not a format that this page shows."
		return
	}
	if e.remainingTextBytes <= 0 {
		entry.Note = "The page has reached its size limit for text."
		return
	}
	content = e.redact(content)
	if len(content) > maxProofTextBytes {
		const halfLimit = maxProofTextBytes / 2
		entry.Note = fmt.Sprintf("%s in the middle are omitted.", formatSize(len(content)-maxProofTextBytes))
		content = strings.ToValidUTF8(content[:halfLimit]+"\n[…]\n"+content[len(content)-halfLimit:], "")
	}
	entry.Text = escapeControlCharacters(content)
	e.remainingTextBytes -= len(content)
}

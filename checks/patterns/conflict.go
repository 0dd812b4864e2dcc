package patterns

import "strings"

var conflictKeywords = []string{"<<<<<<<", ">>>>>>>", "|||||||", "======="}

func isConflictMarker(line *sourceLine) bool {
	marker, label, _ := strings.Cut(line.text, " ")
	switch {
	case !isOneOf(marker, "<<<<<<< >>>>>>> ||||||| ======="):
		return false
	case line.enclosingTokenLine > 0 && line.isAdded != nil && line.isAdded(line.enclosingTokenLine):
		// A merge inserts markers into a pre-existing string or code block. If the change also adds the enclosing
		// token, the markers are an example.
		return false
	case marker == "=======":
		// In prose this is a heading underline. If the file has other markers, they already report the conflict.
		return label == "" && line.enclosingTokenLine == 0 && line.language.family != otherFamily && !line.hasConflictMarkers()
	}
	return !line.language.isProse || strings.Trim(label, marker[:1]+" ") != ""
}

// hasConflictMarkers reports whether the file contains the start or end marker of a conflict.
func (f *sourceFile) hasConflictMarkers() bool {
	if f.hasConflict == nil {
		f.hasConflict = new(containsAny(f.content, "\n<<<<<<< ", "\n>>>>>>> "))
	}
	return *f.hasConflict
}

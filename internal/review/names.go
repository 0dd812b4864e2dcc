package review

import (
	"fmt"
	"strings"
)

// JoinAuthorNames returns the authors of entries, separated by commas.
func JoinAuthorNames(entries []Entry) string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.AuthorName()
	}
	return strings.Join(names, ", ")
}

// DescribeReviewer returns the reviewer of marker, and the evidence for that name.
func DescribeReviewer(marker Entry) string {
	switch {
	case marker.Signer != nil:
		return fmt.Sprintf("%s (signed by %s)", marker.Reviewer, marker.Signer.Name())
	case marker.RanBySentinel:
		return marker.Reviewer + " (run by sentinel review)"
	}
	return marker.Reviewer + " (self-declared)"
}

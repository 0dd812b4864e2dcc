package review

import "slices"

// LatestVerdict returns the marker with the effective verdict on the current content, or nil. A rejection remains
// effective after an empty commit. hasLaterWaiver is true if a finding was waived after that marker.
func (s Status) LatestVerdict() (marker *Entry, hasLaterWaiver bool) {
	for _, entry := range slices.Backward(s.Active) {
		isCandidate := entry.Kind == Marker && entry.HasSameContent() && s.Marker == nil
		switch {
		case entry.Kind == Waiver:
			hasLaterWaiver = true
		case s.Marker != nil && entry.ID == s.Marker.ID:
			return &entry, hasLaterWaiver
		case isCandidate && entry.RanBySentinel && entry.Verdict == ChangesRequested:
			return &entry, hasLaterWaiver
		case isCandidate && entry.Verdict == Approved && s.Rejection == nil:
			return nil, false
		}
	}
	return nil, false
}

package review

import "slices"

// Redact applies redact to each field of the record that can contain text from a user, a file or a tool.
// The other fields are object ids, hashes, numbers and validated constants.
func (r *Record) Redact(redact func(string) string) {
	r.Subjects = slices.Clone(r.Subjects)
	r.Authors = slices.Clone(r.Authors)
	r.Comments = slices.Clone(r.Comments)
	r.IntegrityNotes = slices.Clone(r.IntegrityNotes)
	fields := []*string{&r.Branch, &r.Target, &r.Description, &r.Creator.Name, &r.Creator.Email, &r.Text, &r.Reviewer}
	for i := range r.Subjects {
		fields = append(fields, &r.Subjects[i])
	}
	for i := range r.Authors {
		fields = append(fields, &r.Authors[i])
	}
	for _, comments := range [][]Comment{r.Comments, r.IntegrityNotes} {
		for i := range comments {
			comment := &comments[i]
			fields = append(fields, &comment.ID, &comment.Rule, &comment.Path, &comment.Message)
		}
	}
	for _, field := range fields {
		if *field != "" {
			*field = redact(*field)
		}
	}
}

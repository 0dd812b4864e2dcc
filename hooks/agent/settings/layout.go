package settings

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonStyle is the line ending and indentation of a JSON file. Inserted values use it; existing ones are not reformatted.
type jsonStyle struct{ newline, indent string }

func detectStyle(text string, root *hujson.Object) jsonStyle {
	s := jsonStyle{detectLineEnding(text), "  "}
	if len(root.Members) > 0 {
		before := string(root.Members[0].Name.BeforeExtra)
		if i := strings.LastIndex(before, "\n"); i >= 0 && strings.TrimSpace(before[i:]) == "" {
			s.indent = before[i+1:]
		}
	}
	return s
}

func (s jsonStyle) formatLineBreak(depth int) string {
	return s.newline + strings.Repeat(s.indent, depth)
}

func (s jsonStyle) formatValue(compact []byte, depth int) hujson.Value {
	var b bytes.Buffer
	_ = json.Indent(&b, compact, strings.Repeat(s.indent, depth), s.indent) // compact is a valid built-in value
	v, _ := hujson.Parse(bytes.ReplaceAll(b.Bytes(), []byte("\n"), []byte(s.newline)))
	return v
}

// findMemberIndex returns the index of the last member of object with the given name, or -1.
func findMemberIndex(object *hujson.Object, name string) int {
	for i, member := range slices.Backward(object.Members) {
		if literal, ok := member.Name.Value.(hujson.Literal); ok && literal.String() == name {
			return i
		}
	}
	return -1
}

// ensureMember returns the value of the member name. If object has none, it first appends one with the value compact.
func (s jsonStyle) ensureMember(object *hujson.Object, name string, compact []byte, depth int) *hujson.Value {
	if i := findMemberIndex(object, name); i >= 0 {
		return &object.Members[i].Value
	}
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: s.formatValue(compact, depth)}
	member.Name.BeforeExtra = s.prepareAppend(&object.AfterExtra, len(object.Members), depth)
	member.Value.BeforeExtra = hujson.Extra(" ")
	if n := len(object.Members); n > 0 {
		member.Value.AfterExtra = copyTrailingComma(object.Members[n-1].Value)
	}
	object.Members = append(object.Members, member)
	return &object.Members[len(object.Members)-1].Value
}

func (s jsonStyle) appendElement(list *hujson.Array, compact []byte, depth int) {
	item := s.formatValue(compact, depth)
	item.BeforeExtra = s.prepareAppend(&list.AfterExtra, len(list.Elements), depth)
	if n := len(list.Elements); n > 0 {
		item.AfterExtra = copyTrailingComma(list.Elements[n-1])
	}
	list.Elements = append(list.Elements, item)
}

// copyTrailingComma returns the AfterExtra for a value that follows last. hujson emits a trailing comma if it is not nil.
func copyTrailingComma(last hujson.Value) hujson.Extra {
	if last.AfterExtra == nil {
		return nil
	}
	return hujson.Extra{}
}

// prepareAppend returns the BeforeExtra for a value that is appended to a container with length values.
// It moves any comments out of closing, the container's AfterExtra, so that they stay with the preceding value.
func (s jsonStyle) prepareAppend(closing *hujson.Extra, length, depth int) hujson.Extra {
	comments := extractComments(*closing)
	*closing = (*closing)[len(comments):]
	if length == 0 && len(*closing) == 0 {
		*closing = hujson.Extra(s.formatLineBreak(depth - 1))
	}
	return hujson.Extra(comments + s.formatLineBreak(depth))
}

func extractComments(extra hujson.Extra) string { return strings.TrimRight(string(extra), " \t\r\n") }

// moveComments prepends the comments in deleted, the BeforeExtra of a deleted value, to next.
func moveComments(deleted hujson.Extra, next *hujson.Extra) {
	comments := extractComments(deleted)
	if comments != "" && !bytes.HasPrefix(bytes.TrimPrefix(*next, []byte("\r")), []byte("\n")) {
		comments = string(deleted) // a line comment needs its line break
	}
	*next = hujson.Extra(comments + string(*next))
}

func deleteMember(object *hujson.Object, i int) {
	next := &object.AfterExtra
	if i+1 < len(object.Members) {
		next = &object.Members[i+1].Name.BeforeExtra
	}
	moveComments(object.Members[i].Name.BeforeExtra, next)
	object.Members = slices.Delete(object.Members, i, i+1)
}

func deleteElement(list *hujson.Array, i int) {
	next := &list.AfterExtra
	if i+1 < len(list.Elements) {
		next = &list.Elements[i+1].BeforeExtra
	}
	moveComments(list.Elements[i].BeforeExtra, next)
	list.Elements = slices.Delete(list.Elements, i, i+1)
}

// isEmpty reports whether the object or array container has neither values nor comments.
func isEmpty(container hujson.ValueTrimmed) bool {
	text := hujson.Value{Value: container}.Pack()
	return len(bytes.TrimSpace(text[1:len(text)-1])) == 0
}

package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// jsonEntry is a member that Sentinel adds to a JSON file. If items is set, the member is an array of hooks that must contain them.
type jsonEntry struct {
	section, key string // an empty section is the top level
	value        []byte
	items        [][]byte
	// isRequired is true for a member that must remain while the file has any other member.
	isRequired bool
}

func newHookEntry[T hookHandler | hookGroup](event string, items ...T) jsonEntry {
	e := jsonEntry{section: "hooks", key: event, value: []byte("[]")}
	for _, item := range items {
		var b bytes.Buffer
		encoder := json.NewEncoder(&b)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(item) // strings and bools always encode
		e.items = append(e.items, bytes.TrimSpace(b.Bytes()))
	}
	return e
}

// jsonFile edits a JSON file, which can have comments. It preserves every byte outside its entries.
type jsonFile []jsonEntry

func (f jsonFile) addEntries(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	doc, root, err := parseObject(text)
	if err != nil {
		return "", err
	}
	style := detectStyle(text, root)
	for _, e := range f {
		parent, depth := root, 1
		if e.section != "" {
			section, ok := style.ensureMember(root, e.section, []byte("{}"), 1).Value.(*hujson.Object)
			if !ok {
				return "", fmt.Errorf("%q is not an object", e.section)
			}
			parent = section
			depth++
		}
		value := style.ensureMember(parent, e.key, e.value, depth)
		if e.items == nil {
			continue
		}
		list, ok := value.Value.(*hujson.Array)
		if !ok {
			return "", fmt.Errorf("%q in %q is not a list", e.key, e.section)
		}
		if !slices.EqualFunc(listSentinelItems(list), e.items, bytes.Equal) {
			removeHooks(list)
			for _, item := range e.items {
				style.appendElement(list, item, depth+1)
			}
		}
	}
	return string(doc.Pack()), nil
}

func (f jsonFile) removeEntries(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return text, nil
	}
	doc, root, err := parseObject(text)
	if err != nil {
		return "", err
	}
	for _, e := range f {
		i := findMemberIndex(root, e.section)
		if e.isRequired || i < 0 {
			continue
		}
		if section, ok := root.Members[i].Value.Value.(*hujson.Object); ok && e.removeFrom(section) && isEmpty(section) {
			deleteMember(root, i)
		}
	}
	after := string(doc.Pack())
	if after != text && f[0].isRequired && len(root.Members) == 1 && findMemberIndex(root, f[0].key) == 0 {
		deleteMember(root, 0)
	}
	if after != text && strings.Join(strings.Fields(string(doc.Pack())), "") == "{}" {
		return "", nil
	}
	return after, nil
}

// removeFrom removes e from section, and reports whether that deleted the whole member.
func (e jsonEntry) removeFrom(section *hujson.Object) bool {
	i := findMemberIndex(section, e.key)
	if i < 0 {
		return false
	}
	value := section.Members[i].Value
	list, isList := value.Value.(*hujson.Array)
	if (e.items == nil && bytes.Equal(minimizeJSON(value), e.value)) || (isList && removeHooks(list) && isEmpty(list)) {
		deleteMember(section, i)
		return true
	}
	return false
}

func parseObject(content string) (hujson.Value, *hujson.Object, error) {
	if err := text.CheckNesting(content); err != nil {
		return hujson.Value{}, nil, err
	}
	doc, err := hujson.Parse([]byte(content))
	if err != nil {
		return doc, nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root, ok := doc.Value.(*hujson.Object)
	if !ok {
		return doc, nil, errors.New("it does not hold a JSON object")
	}
	return doc, root, nil
}

func minimizeJSON(v hujson.Value) []byte {
	v = v.Clone()
	v.Minimize()
	return v.Pack()
}

// listSentinelItems returns the minimized elements of list that run Sentinel.
func listSentinelItems(list *hujson.Array) [][]byte {
	var items [][]byte
	for _, item := range list.Elements {
		if text := minimizeJSON(item); bytes.Contains(text, []byte(hookCommand)) {
			items = append(items, text)
		}
	}
	return items
}

// removeHooks deletes Sentinel's hooks from list and from the groups in it, and reports whether it found any.
func removeHooks(list *hujson.Array) (removed bool) {
	for i, element := range slices.Backward(list.Elements) {
		item, ok := element.Value.(*hujson.Object)
		if !ok {
			continue
		}
		var shouldDelete bool
		if j := findMemberIndex(item, "command"); j >= 0 {
			command := minimizeJSON(item.Members[j].Value)
			shouldDelete = bytes.HasPrefix(command, []byte(`"`+hookCommand)) || bytes.HasPrefix(command, []byte(`"command -v sentinel >`))
		} else if j := findMemberIndex(item, "hooks"); j >= 0 {
			if groupHooks, ok := item.Members[j].Value.Value.(*hujson.Array); ok && removeHooks(groupHooks) {
				removed, shouldDelete = true, isEmpty(groupHooks)
			}
		}
		if shouldDelete {
			removed = true
			deleteElement(list, i)
		}
	}
	return removed
}

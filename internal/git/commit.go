package git

import (
	"regexp"
	"strings"
	"sync"
)

// Commit is a parsed commit object. It omits the dates, which are not trustworthy.
type Commit struct {
	ID      ID
	Tree    ID
	Parents []ID
	Author  Person
	Message string

	hasEncodingHeader bool // the text is not UTF-8, and only `git rev-list` converts it
}

// ListCommitIDs returns the ID of each of commits.
func ListCommitIDs(commits []Commit) []ID {
	ids := make([]ID, len(commits))
	for i, commit := range commits {
		ids[i] = commit.ID
	}
	return ids
}

// Person is an author or committer identity.
type Person struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// ParsePerson parses "Name <email>" at the start of identity.
func ParsePerson(identity string) Person {
	name, remaining, _ := strings.Cut(identity, "<")
	email, _, _ := strings.Cut(remaining, ">")
	return Person{Name: strings.TrimSpace(name), Email: strings.TrimSpace(email)}
}

func (p Person) String() string { return p.Name + " <" + p.Email + ">" }

// FirstParent returns the first parent, or the empty ID for a root commit.
func (c Commit) FirstParent() ID {
	if len(c.Parents) == 0 {
		return ""
	}
	return c.Parents[0]
}

// Subject returns the first line of the message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return subject
}

var getTrailerPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*([A-Za-z][A-Za-z-]*):[ \t]*(.*?)[ \t\r]*$`)
})

// ListTrailers returns the values of the message's "key: value" lines, ignoring the case of key. It matches
// lines anywhere in the message, since a squash merge indents the original trailers and moves them into the body.
func (c Commit) ListTrailers(key string) []string {
	if !strings.Contains(strings.ToLower(c.Message), strings.ToLower(key)) {
		return nil
	}
	var values []string
	for _, match := range getTrailerPattern().FindAllStringSubmatch(c.Message, -1) {
		if strings.EqualFold(match[1], key) {
			values = append(values, match[2])
		}
	}
	return values
}

// ReadCommit reads the commit that revision resolves to.
func (r *Repo) ReadCommit(revision ID) (Commit, error) {
	object, err := r.Read(string(revision) + "^{commit}")
	if err != nil {
		return Commit{}, err
	}
	header, message, _ := strings.Cut(string(object.Data), "\n\n")
	commit := Commit{ID: object.ID, Message: message}
	for line := range strings.SplitSeq(header, "\n") {
		key, value, _ := strings.Cut(line, " ")
		switch {
		case key == "tree" && commit.Tree == "":
			commit.Tree = ID(value)
		case key == "parent":
			commit.Parents = append(commit.Parents, ID(value))
		case key == "encoding":
			commit.hasEncodingHeader = true
		case key == "author":
			commit.Author = ParsePerson(value)
		}
	}
	return commit, nil
}

// ResolveTree returns the tree of commit, or the empty tree if commit is the empty ID.
func (r *Repo) ResolveTree(commit ID) (ID, error) {
	if commit == "" {
		return r.EmptyTree(), nil
	}
	if cached, ok := r.treeIDs.Load(commit); ok {
		return cached.(ID), nil
	}
	object, err := r.Stat(string(commit) + "^{tree}")
	if err != nil {
		return "", err
	}
	if _, isImmutable := ParseID(string(commit)); isImmutable {
		r.cacheTreeID(commit, object.ID)
	}
	return object.ID, nil
}

func (r *Repo) cacheTreeID(commit, tree ID) {
	r.treeIDs.Store(commit, tree)
	r.treeIDs.Store(tree, tree)
}

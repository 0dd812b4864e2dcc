// Package signing reads the list of approvers, and makes and verifies their SSH signatures.
package signing

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Namespace is the SSH signature namespace of records. It prevents reuse of a signature for another purpose.
const Namespace = "sentinel"

const maxKeys = 5000

// Person is an approver, with every name that allowed_signers links through a shared name or key.
type Person struct {
	Names []string `json:"names"`
}

// Name is the first of the person's names.
func (p Person) Name() string { return p.Names[0] }

// HasName reports whether name is one of p.Names, ignoring case.
func (p Person) HasName(name string) bool {
	return slices.ContainsFunc(p.Names, func(candidate string) bool { return strings.EqualFold(candidate, name) })
}

// Signers is the content of an allowed_signers file.
type Signers struct {
	People []Person
	keys   []listedKey
}

type listedKey struct {
	blob                    []byte
	names                   []string
	validAfter, validBefore time.Time
}

// Parse parses data in the allowed_signers format of ssh-keygen(1). name is the file name for error messages.
func Parse(name string, data []byte) (Signers, error) {
	content, err := text.Decode(data)
	if err != nil {
		return Signers{}, problem.Usagef("%s:1: %w", name, err)
	}
	var s Signers
	for i, line := range text.SplitLines(content) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		key, err := parseLine(line)
		if err != nil {
			return Signers{}, problem.Usagef("%s:%d: %w", name, i+1, err)
		}
		if len(s.keys) == maxKeys {
			return Signers{}, problem.Usagef("%s:%d: there are more than the limit of %d keys", name, i+1, maxKeys)
		}
		s.addKey(key)
	}
	return s, nil
}

func parseLine(line string) (key listedKey, err error) {
	principals := strings.Fields(line)[0]
	if quoted, _, closed := strings.Cut(line[1:], `"`); line[0] == '"' && closed {
		principals = `"` + quoted + `"`
	}
	public, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line[len(principals):]))
	if err != nil {
		return key, errors.New("expected an email address and then a public key, as in: ada@example.com ssh-ed25519 AAAA…")
	}
	key.blob = public.Marshal()
	for name := range strings.SplitSeq(strings.Trim(principals, `"`), ",") {
		name = strings.TrimSpace(name)
		if name != "" && !strings.ContainsAny(name, "*?!") {
			key.names = append(key.names, name)
		}
	}
	if len(key.names) == 0 {
		return key, fmt.Errorf("%s names no one person: give each key its owner's email address", principals)
	}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.Trim(value, `"`)
		switch strings.ToLower(name) {
		case "namespaces":
			if !matchesNamespace(value) {
				err = fmt.Errorf("this key cannot approve: its namespaces leave out %q", Namespace)
			}
		case "valid-after":
			key.validAfter, err = parseTime(value)
		case "valid-before":
			key.validBefore, err = parseTime(value)
		default:
			err = fmt.Errorf("the option %q is not supported: use namespaces, valid-after or valid-before", name)
		}
		if err != nil {
			return key, err
		}
	}
	return key, nil
}

// matchesNamespace reports whether the comma-separated patterns match Namespace. A pattern with the prefix "!" excludes it.
func matchesNamespace(patterns string) (isMatched bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matches, _ := path.Match(pattern, Namespace); matches && negated {
			return false
		} else if matches {
			isMatched = true
		}
	}
	return isMatched
}

// parseTime parses value as UTC whether or not it ends in Z, so that the result does not depend on the local time zone.
func parseTime(value string) (time.Time, error) {
	digits := strings.TrimSuffix(value, "Z")
	if n := len(digits); n == 8 || n == 12 || n == 14 {
		if parsed, err := time.Parse("20060102150405"[:n], digits); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 20270131 or 202701311800", value)
}

// addKey appends key, and merges the people who share one of its names or its public key.
func (s *Signers) addKey(key listedKey) {
	names := slices.Clone(key.names)
	for _, other := range s.keys {
		if bytes.Equal(other.blob, key.blob) {
			names = append(names, other.names...)
		}
	}
	var merged Person
	s.People = slices.DeleteFunc(s.People, func(p Person) bool {
		isSamePerson := slices.ContainsFunc(names, p.HasName)
		if isSamePerson {
			merged.Names = append(merged.Names, p.Names...)
		}
		return isSamePerson
	})
	for _, name := range key.names {
		if !merged.HasName(name) {
			merged.Names = append(merged.Names, name)
		}
	}
	s.People = append(s.People, merged)
	s.keys = append(s.keys, key)
}

// FindByName returns the person with this name.
func (s Signers) FindByName(name string) (Person, bool) {
	if i := slices.IndexFunc(s.People, func(p Person) bool { return p.HasName(name) }); i >= 0 {
		return s.People[i], true
	}
	return Person{}, false
}

// FindKeyOwner returns the person whose key this is at the given time.
func (s Signers) FindKeyOwner(key ssh.PublicKey, at time.Time) (Person, error) {
	err := fmt.Errorf("the key %s is not listed", ssh.FingerprintSHA256(key))
	for _, listed := range s.keys {
		if !bytes.Equal(listed.blob, key.Marshal()) {
			continue
		}
		if listed.isValidAt(at) {
			person, _ := s.FindByName(listed.names[0])
			return person, nil
		}
		err = fmt.Errorf("the key of %s is outside its period of validity", listed.names[0])
	}
	return Person{}, err
}

func (k listedKey) isValidAt(at time.Time) bool {
	return !at.Before(k.validAfter) && (k.validBefore.IsZero() || !at.After(k.validBefore))
}

// ComputeFingerprint returns a fingerprint of the keys, their names and whether each is valid at the given time.
func (s Signers) ComputeFingerprint(at time.Time) string {
	var fingerprint strings.Builder
	for _, key := range s.keys {
		fmt.Fprintf(&fingerprint, "%x %q %t\n", key.blob, key.names, key.isValidAt(at))
	}
	return fingerprint.String()
}

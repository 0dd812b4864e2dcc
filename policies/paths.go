package policies

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Paths configures the scan for forbidden and oversized files. A size of 0 disables that limit.
type Paths struct {
	Stages     Stages `yaml:"stages" doc:"When the check runs."`
	Forbidden  Globs  `yaml:"forbidden" doc:"Files that a change may not add."`
	MaxSize    Size   `yaml:"max_size" doc:"The size past which a file may not be added or grow. 0 is no limit."`
	WarnSize   Size   `yaml:"warn_size" doc:"The size past which such a file draws a note. 0 is never."`
	MaxLFSSize Size   `yaml:"max_lfs_size" doc:"The same limit for a file that Git LFS holds. Default: no limit."`
	Exclude    Globs  `yaml:"exclude" doc:"Files that are neither forbidden nor measured."`
}

func defaultPaths() Paths {
	return Paths{Stages: Stages{Commit, Push}, MaxSize: 100 << 20, WarnSize: 5 << 20}
}

// Size is a number of bytes, written with its unit. As in git, 1 KB is 1,024 bytes.
type Size int64

const (
	sizePattern = `^(0|([0-9]{1,9}(\.[0-9]+)?) ?([bB]|[kKmMgG](i?[bB])?))$`
	sizeUnits   = "BKMG"
)

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Size) UnmarshalYAML(node *yaml.Node) error {
	match := regexp.MustCompile(sizePattern).FindStringSubmatch(node.Value)
	if match == nil {
		return fmt.Errorf("expected a size with its unit, such as 500KB or 10MB, found %s", describeNode(node))
	}
	if match[2] == "" {
		*s = 0
		return nil
	}
	number, err := strconv.ParseFloat(match[2], 64)
	if err != nil {
		return err
	}
	unitIndex := strings.Index(sizeUnits, strings.ToUpper(match[4][:1]))
	*s = Size(number * float64(int64(1)<<(10*unitIndex)))
	return nil
}

func (s Size) String() string {
	for unit := len(sizeUnits) - 1; unit > 0; unit-- {
		if unitBytes := Size(1) << (10 * unit); s >= unitBytes {
			return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(s)/float64(unitBytes)), ".0") + sizeUnits[unit:unit+1] + "B"
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}

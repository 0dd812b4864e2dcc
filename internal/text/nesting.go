package text

import (
	"fmt"
	"strings"
)

const maxBrackets = 100_000

// CheckNesting returns an error if source could overflow the stack of a parser without a depth
// limit. It counts all opening brackets, since matching them with closing ones requires parsing.
func CheckNesting(source string) error {
	if strings.Count(source, "[")+strings.Count(source, "{") > maxBrackets {
		return fmt.Errorf("it has more than the limit of %d opening brackets", maxBrackets)
	}
	return nil
}

package human

import (
	"regexp"
	"slices"
	"strings"
)

var needsNoQuotes = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellLine can be pasted into a shell, whatever its words hold.
func ShellLine(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		switch {
		case needsNoQuotes.MatchString(word):
		case Plain(word) == word:
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			words[i] = "$'" + Plain(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(word)) + "'"
		}
	}
	return strings.Join(words, " ")
}

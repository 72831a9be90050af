package ratelog

import "strings"

// memo spares regular expressions most of their work, since a log has few kinds of line and many of each.
type memo[T any] map[string]T

func (m *memo[T]) get(key string, find func(key string) T) T {
	const mostKeys, longestKey = 4096, 1024
	if value, known := (*m)[key]; known {
		return value
	}
	if len(key) > longestKey {
		return find(key)
	}
	if len(*m) == 0 || len(*m) == mostKeys {
		*m = memo[T]{}
	}
	key = strings.Clone(key) // a substring would keep its whole line alive
	(*m)[key] = find(key)
	return (*m)[key]
}

// zeroed is the same for lines that differ only in their digits.
func zeroed(line string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '0'
		}
		return r
	}, line)
}

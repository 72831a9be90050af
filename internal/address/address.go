// Package address tells the URLs of object storage from paths, and takes their secrets off.
package address

import (
	"regexp"
	"strings"
)

const anyScheme = `[a-z][a-z0-9+]*://`

var (
	// readable also fits a URL whose two slashes filepath.Clean has made one.
	readable   = regexp.MustCompile(`^(?i)(s3|https?):/`)
	collapsed  = regexp.MustCompile(`\b(s3|https?):/([^/])`)
	start      = regexp.MustCompile(`(?i)` + anyScheme)
	joint      = regexp.MustCompile(`(?i)(;|::)` + anyScheme)
	withinText = regexp.MustCompile(`(?i)` + anyScheme + `[^\s"]*[^\s"':,.]`)
	// plainHost fits a URL without a user. A password may hold any character, so only a port may follow a colon.
	plainHost = regexp.MustCompile(`^(\[[^\]]*\]|[^/:@?#]*)(:\d*)?([/?#]|$)`)
	// In a bucket, a ? that starts no parameter is a glob's.
	bucketQuery = regexp.MustCompile(`\?[\w-]+=`)
	keyVariable = regexp.MustCompile(`(AWS_(?:ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)=)\S+`)
)

// URL is one that a user typed, in parts. Each is as it was typed, but Scheme is in lower case.
type URL struct {
	// Path is empty or starts with a slash.
	Scheme, Host, Path string
	// User, with any password, and Query are secrets.
	User, Query string
}

// Is reports whether a path is an s3, http or https URL.
func Is(path string) bool {
	return strings.Contains(path[:min(len(path), len("https:"))], ":") && readable.MatchString(path)
}

// Parse splits a URL of any scheme. Unlike url.Parse it cannot fail, and leaves braces and globs alone.
func Parse(text string) URL {
	scheme, rest, _ := strings.Cut(text, ":/")
	u := URL{Scheme: strings.ToLower(scheme)}
	u.User, rest = cutUser(strings.TrimPrefix(rest, "/"))
	if u.Scheme != "s3" {
		rest, _, _ = strings.Cut(rest, "#")
		rest, u.Query, _ = strings.Cut(rest, "?")
	} else if at := bucketQuery.FindStringIndex(rest); at != nil {
		u.Query = rest[at[0]+1:]
		rest = rest[:at[0]]
	}
	u.Host, _, _ = strings.Cut(rest, "/")
	u.Path = rest[len(u.Host):]
	return u
}

// cutUser cuts at the last @ before the path, which starts at the first slash after any @.
func cutUser(text string) (user, rest string) {
	first := strings.Index(text, "@")
	if first < 0 || plainHost.MatchString(text) {
		return "", text
	}
	authority, _, _ := strings.Cut(text[first:], "/")
	last := first + strings.LastIndex(authority, "@")
	return text[:last], text[last+1:]
}

// Origin is the scheme with the host or the bucket.
func (u URL) Origin() string { return u.Scheme + "://" + u.Host }

// String leaves the secrets out.
func (u URL) String() string { return u.Origin() + u.Path }

// Split cuts at each ";" or "::" that a URL follows. Any other may be part of a signature or of an IPv6 address.
func Split(joined string) (parts []string) {
	done := 0
	for _, at := range joint.FindAllStringSubmatchIndex(joined, -1) {
		parts = append(parts, joined[done:at[2]])
		done = at[3]
	}
	return append(parts, joined[done:])
}

// Restore puts back the second slash that cleaning a path took from each URL in a text.
func Restore(text string) string {
	if !strings.Contains(text, ":/") {
		return text
	}
	return collapsed.ReplaceAllString(text, "$1://$2")
}

// Redact returns a message or a shell line without its URLs' secrets, and without the keys that it sets.
func Redact(text string) string {
	return keyVariable.ReplaceAllString(withinText.ReplaceAllStringFunc(text, redactJoined), "${1}...")
}

// RedactWords is Redact for a command's arguments. A URL that is a whole argument, or a flag's value, may hold spaces and quotes.
func RedactWords(words []string) (redacted []string) {
	for _, word := range words {
		if at := start.FindStringIndex(word); at != nil && !strings.Contains(word[:at[0]], " ") {
			word = word[:at[0]] + redactJoined(word[at[0]:])
		}
		redacted = append(redacted, Redact(word))
	}
	return redacted
}

func redactJoined(joined string) string {
	var redacted strings.Builder
	done := 0
	for _, at := range joint.FindAllStringSubmatchIndex(joined, -1) {
		redacted.WriteString(Parse(joined[done:at[2]]).String() + joined[at[2]:at[3]])
		done = at[3]
	}
	return redacted.String() + Parse(joined[done:]).String()
}

package address

import (
	"slices"
	"strings"
	"testing"
)

func TestRedactWords(t *testing.T) {
	for typed, want := range map[string]string{
		"https://me:SECRET@host:8/a.tar?sig=SECRET;x={1,2}": "https://host:8/a.tar",
		"--root=HTTPS://host/a b?sig=SECRET 'SECRET'":       "--root=https://host/a b",
		"http://h/a?s=SECRET::http://h/b?s=SECRET":          "http://h/a::http://h/b",
		"http://SECRET@[::1]:80/a#SECRET":                   "http://[::1]:80/a",
		"s3://SECRET:SEC/RET+@bucket/a":                     "s3://bucket/a",
		"https://me:SE@CR?ET@host/a":                        "https://host/a",
		"https://me:SEC#RET@host/a@2x.jpg":                  "https://host/a@2x.jpg",
		"https://host/a@2x.jpg?by=me@SECRET":                "https://host/a@2x.jpg",
		"s3://bucket/a?X-Amz-Signature=SECRET":              "s3://bucket/a",
		"s3://bucket/part-?/split=train/{0..3}.tar":         "s3://bucket/part-?/split=train/{0..3}.tar",
		"pipe:curl -s 'https://h/a?s=SECRET' | cat":         "pipe:curl -s 'https://h/a' | cat",
		"AWS_SECRET_ACCESS_KEY=SECRET python a.py":          "AWS_SECRET_ACCESS_KEY=... python a.py",
		"photos/what?.jpg":                                  "photos/what?.jpg",
	} {
		if got := RedactWords([]string{typed})[0]; got != want {
			t.Errorf("%s became %s, want %s", typed, got, want)
		}
	}
}

func TestRedactKeepsTheRestOfAMessage(t *testing.T) {
	got := Redact(`open https://h/a?s=SECRET: no such file, and "http://u:SECRET@h" neither`)
	if want := `open https://h/a: no such file, and "http://h" neither`; got != want {
		t.Errorf("%s, want %s", got, want)
	}
}

func TestSplitCutsOnlyBeforeAURL(t *testing.T) {
	got := Split("http://[::1]/a?x=1;y=2::s3://b/c;s3://b/d")
	if want := []string{"http://[::1]/a?x=1;y=2", "s3://b/c", "s3://b/d"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("a/b{1..2}.tar", "x;y")
	f.Fuzz(func(t *testing.T, path, query string) {
		RedactWords([]string{path, query})
		if strings.Contains(path+query, "://") || strings.Contains(path+query, "SECRET") {
			return
		}
		if got := RedactWords([]string{"https://me:SECRET@host/" + path + "?" + query + "SECRET"})[0]; strings.Contains(got, "SECRET") {
			t.Errorf("the secret is in %q", got)
		}
	})
}

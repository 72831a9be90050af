package imagelist

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Headings are compared as heading gives them. The likeliest come first.
var (
	nameHeadings = strings.Fields("imagepath imgpath filepath path imagefile imagefilename filename fname file relpath relativepath " +
		"imagename imgname image img images imageid imgid name id")
	labelHeadings = strings.Fields("label labels labelid classid classindex classidx class target categoryid category classname y")
	splitHeadings = strings.Fields("split set subset partition")
)

// subjects are the words that may say whose size or id a column holds.
const subjects = `(image|img|im|photo|picture|pic|file|orig|original|raw|source|src|new|resized|crop|b?box|bb|roi|row|line|sample|record|ann|annotation|n|num)*`

// These match the headings of columns that hold no labels.
var (
	sizeHeading = regexp.MustCompile(`width|height|^` + subjects +
		`([wh]|size|bytes|pixels|shape|dims?|dimensions|resolution|area|channels|depth|aspect(ratio)?|rows|cols|columns|` +
		`left|top|right|bottom|b?box(es)?)(in)?(px|pixels|bytes|[km]i?b)?\d?$`)
	xHeading     = cornerHeading("x")
	yHeading     = cornerHeading("y")
	aboutHeading = regexp.MustCompile(`^` + subjects + `(|id|idx|index|no|nr|number|key|u?uid|unnamed\d*|name|path|k?fold|(is)?(train|val|valid|test)|iscrowd|` +
		`split|set|subset|partition|caption|text|description|prompt|title|comments?|notes?|url|license|author|date|time|timestamp|` +
		`hash|md5|sha\d*|checksum|format|mode|ext|extension)$`)
)

func cornerHeading(axis string) *regexp.Regexp {
	const place = `(min|max|c|center|centre|start|end|top|bottom|left|right|tl|br)*`
	return regexp.MustCompile(`^` + subjects + place + axis + place + `\d?$`)
}

// heading gives a cell in lower case, without spaces and punctuation.
func heading(cell string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, cell)
}

func headingsOf(cells []string) []string {
	headings := make([]string, len(cells))
	for i, cell := range cells {
		headings[i] = heading(cell)
	}
	return headings
}

// headed returns the column that has the first of the wanted headings and is allowed, or none.
func headed(headings, wanted []string, allowed func(column int) bool) int {
	for _, one := range wanted {
		for column, heading := range headings {
			if heading == one && allowed(column) {
				return column
			}
		}
	}
	return none
}

// geometryTest returns a test for the headings of sizes and corners. Without an x, a y is a usual name for a label.
func geometryTest(headings []string) func(heading string) bool {
	hasX := slices.ContainsFunc(headings, xHeading.MatchString)
	return func(heading string) bool {
		return sizeHeading.MatchString(heading) || xHeading.MatchString(heading) || hasX && yHeading.MatchString(heading)
	}
}

// Package masks tells, from the words in a name, whether a folder, a file or a column holds
// images or what belongs to them, such as their masks.
package masks

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/iobound/iobound/internal/codec"
)

// Role is what a name says of its images. Of several words, the highest role counts.
type Role int

// The roles.
const (
	None Role = iota
	// Image is the network's input.
	Image
	// Target is a photograph that the network should produce.
	Target
	// Mask has classes or distances for pixels, which must not be blended.
	Mask
)

// IsCompanion reports whether such an image belongs to another.
func (r Role) IsCompanion() bool { return r >= Target }

const separators = " ._-"

var roles = byWord(map[Role]string{
	Image:  "image images img imgs im rgb input inputs photo photos frame frames original originals sat leftimg8bit",
	Target: "target targets",
	Mask: "mask masks msk label labels lbl labelmap labelmaps annotation annotations annot anno annos ann anns " +
		"gt gts gtfine gtcoarse groundtruth groundtruths labelids labeltrainids instanceids " +
		"seg segs segmap segmaps segmentation segmentations semantic trimap trimaps matte mattes depth depths",
})

func byWord(words map[Role]string) map[string]Role {
	all := map[string]Role{}
	for role, text := range words {
		for word := range strings.FieldsSeq(text) {
			all[word] = role
		}
	}
	return all
}

// compounds are the names that Words would cut in the wrong places.
var compounds = strings.NewReplacer(
	"leftImg8bit", "_image_", "gtFine", "_gt_", "gtCoarse", "_gt_", "annot", "_annot",
	"GroundTruth", "_gt_", "Ground Truth", "_gt_", "Ground_Truth", "_gt_", "ground truth", "_gt_", "ground_truth", "_gt_", "ground-truth", "_gt_",
)

// Words cuts a name at punctuation, at capitals and around numbers, and gives the parts in lower case.
func Words(name string) []string {
	var words []string
	for field := range strings.FieldsFuncSeq(compounds.Replace(name), isPunctuation) {
		runes := []rune(field)
		start := 0
		for i := 1; i <= len(runes); i++ {
			if i == len(runes) || startsWord(runes, i) {
				words = append(words, strings.ToLower(string(runes[start:i])))
				start = i
			}
		}
	}
	return words
}

func isPunctuation(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func startsWord(runes []rune, i int) bool {
	if unicode.IsDigit(runes[i]) != unicode.IsDigit(runes[i-1]) {
		return true
	}
	lowerFollows := i+1 < len(runes) && unicode.IsLower(runes[i+1])
	return unicode.IsUpper(runes[i]) && (unicode.IsLower(runes[i-1]) || lowerFollows)
}

// RoleOfWord takes one word, in any case.
func RoleOfWord(word string) Role { return roles[strings.ToLower(word)] }

// RoleOf takes the name of a folder or a column.
func RoleOf(name string) Role {
	role := None
	for _, word := range Words(name) {
		role = max(role, roles[word])
	}
	return role
}

// Stem is a file's name without the endings of images, of which 7.jpg.png has two.
func Stem(name string) string {
	for codec.HasEnding(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// colouredSuffixes are those of CamVid's and Cityscapes' masks in colour.
var colouredSuffixes = []string{"L", "color"}

// SplitFile returns what the names of an image and its mask share, such as 7 for img_7.jpg and
// 7_mask.png, and the role that the rest suggests.
func SplitFile(name string) (core string, role Role) {
	core = Stem(name)
	for {
		rest, word := cutLastWord(core)
		// 7_mask_1.png is a second mask of 7.png.
		if before, previous := cutLastWord(rest); isNumber(word) && before != "" && RoleOfWord(previous) == Mask {
			rest, word = before, previous
		}
		if rest == "" || RoleOfWord(word) == None && !slices.Contains(colouredSuffixes, word) {
			break
		}
		core = rest
		role = max(role, RoleOfWord(word))
	}
	rest := strings.TrimLeftFunc(core, unicode.IsLetter)
	if first := RoleOfWord(core[:len(core)-len(rest)]); first != None {
		return strings.TrimLeft(rest, separators), max(role, first)
	}
	return core, role
}

func cutLastWord(text string) (rest, word string) {
	at := strings.LastIndexAny(text, separators)
	return text[:max(at, 0)], text[at+1:]
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

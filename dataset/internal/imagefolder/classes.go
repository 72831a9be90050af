package imagefolder

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

const (
	// MaxClasses is the first label whose number is too long for a folder's name.
	MaxClasses = 1e8
	// ListName is the file that List goes into.
	ListName = "classes.txt"
	// maxNameBytes leaves room for a number within the 255 bytes that file systems allow.
	maxNameBytes = 240
)

// Classes names a folder for each label, and knows whether torchvision's ImageFolder, which numbers
// the folders in sorted order, gives the labels back.
type Classes struct {
	// names are the classes' own, and folders what became of them.
	names, folders []string
	used           map[int]bool
}

// NewClasses takes the name of each label from 0 on, or none.
func NewClasses(names []string) *Classes {
	c := &Classes{names: names, used: map[int]bool{}}
	taken := map[string]bool{ListName: true}
	for label, name := range names {
		folder := folderName(name)
		for folder == "" || taken[folder] {
			folder += fmt.Sprint("_", label)
		}
		taken[folder] = true
		c.folders = append(c.folders, folder)
	}
	return c
}

// folderName changes only what cannot be in a folder's name, or would hide it.
func folderName(class string) string {
	name := strings.Map(func(r rune) rune {
		if r == '/' || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, class)
	if strings.HasPrefix(name, ".") {
		name = "_" + name[1:]
	}
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}

// Folder returns a label's folder, and notes that it has an image.
func (c *Classes) Folder(label int) string {
	c.used[label] = true
	return c.folder(label)
}

// folder pads a number, so that the names sort as the numbers do.
func (c *Classes) folder(label int) string {
	if label < len(c.folders) {
		return c.folders[label]
	}
	return fmt.Sprintf("%08d", label)
}

// renumbered returns the first label to which ImageFolder would give another number, and that number.
func (c *Classes) renumbered() (label, number int, found bool) {
	labels := slices.SortedFunc(maps.Keys(c.used), func(a, b int) int { return strings.Compare(c.folder(a), c.folder(b)) })
	for number, label := range labels {
		if label != number {
			return label, number, true
		}
	}
	return 0, 0, false
}

// List has a line for each named class in the order of the labels, as timm's --class-map takes them. It is nil where that is not needed.
func (c *Classes) List() []byte {
	if _, _, found := c.renumbered(); !found || len(c.folders) == 0 {
		return nil
	}
	return []byte(strings.Join(c.folders, "\n") + "\n")
}

// Warnings say where the folders do not give the classes' names or numbers.
func (c *Classes) Warnings() (warnings []string) {
	for label, name := range c.names {
		if c.used[label] && c.folders[label] != name {
			warnings = append(warnings, fmt.Sprintf("Not every class's name can be that of a folder of its own: %q is in %q.", name, c.folders[label]))
			break
		}
	}
	label, number, found := c.renumbered()
	if !found {
		return warnings
	}
	remedy := "A folder's name is its label, so read that with int(), or pack --to tar."
	if c.List() != nil {
		remedy = ListName + " lists the classes in their own order, for timm's --class-map or your own mapping."
	}
	return append(warnings, fmt.Sprintf("ImageFolder numbers the folders that it finds in sorted order, so it will give %q the label %d, not %d. %s",
		c.folder(label), number, label, remedy))
}

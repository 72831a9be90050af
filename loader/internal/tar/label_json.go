package tar

import (
	"fmt"
	"path"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/jsonrow"
)

// maxJSONBytes is far above a sample's metadata. A larger member holds outlines or the like.
const maxJSONBytes = 1 << 20

func isJSON(name string) bool { return strings.EqualFold(path.Ext(name), ".json") }

// parseJSONLabel also returns the key of a label that was read. Most members have none, and are not parsed.
func parseJSONLabel(name string, text []byte) (l label, key string) {
	if !jsonrow.MayHaveLabel(text) {
		return label{}, ""
	}
	row, err := jsonrow.Parse(text)
	if err != nil {
		return label{err: fmt.Errorf("%s is not valid JSON (%w); write it again", name, err)}, ""
	}
	found := row.Label()
	if found.Other != nil {
		return label{err: fmt.Errorf("%s has %+q for %q, which is no number; write the class's number there, or in a .cls member",
			name, human.Clip(fmt.Sprint(found.Other), 40), found.Key)}, ""
	}
	return label{values: found.Numbers}, found.Key
}

package traced

import (
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestAJobIsOfferedOnlyACopyWithItsOwnPaths(t *testing.T) {
	photo := testkit.JPEG(8, 8, 1)
	t.Chdir(testkit.Files(t, map[string][]byte{
		"photos/cat/a.jpg": photo, "boxes/a.jpg": photo, "boxes/a.xml": nil,
		"hub/a.jpg": photo, "hub/metadata.jsonl": []byte(`{"file_name": "a.jpg", "label": 1}`),
	}))
	for folder, want := range map[string]string{"photos": "iobound pack photos photos256 --to folder --resize 256", "boxes": "", "hub": ""} {
		if got := resizeCommand(t.Context(), folder, 256); got != want {
			t.Errorf("%s: %q", folder, got)
		}
	}
}

package masks

import (
	"strings"
	"testing"
)

func TestRolesOfFolders(t *testing.T) {
	for name, want := range map[string]Role{
		"JPEGImages": Image, "leftImg8bit": Image, "img_dir": Image, "targets": Target, "PedMasks": Mask, "trainannot": Mask,
		"Ground Truth": Mask, "mask_images": Mask, "MASKS": Mask, "segway": None, "damask": None, "n01440764": None,
	} {
		if got := RoleOf(name); got != want {
			t.Errorf("%s has the role %d, want %d", name, got, want)
		}
	}
}

func TestAnImageAndItsMaskShareACore(t *testing.T) {
	for image, mask := range map[string]string{
		"7.jpg": "7_mask.png", "img7.jpg": "mask7.png", "7_sat.jpg": "7-Mask.PNG", "a (1).png": "a (1)_mask_1.png", "image.png": "mask.png",
		"ulm_1_leftImg8bit.png": "ulm_1_gtFine_labelIds.png", "a.b.jpg": "a.b.seg.png",
	} {
		imageCore, imageRole := SplitFile(image)
		maskCore, maskRole := SplitFile(mask)
		if imageCore != maskCore || imageRole.IsCompanion() || maskRole != Mask {
			t.Errorf("%s is %q with the role %d, and %s is %q with %d", image, imageCore, imageRole, mask, maskCore, maskRole)
		}
	}
}

func FuzzSplitFile(f *testing.F) {
	f.Add("img_7_mask_1.jpg.png")
	f.Fuzz(func(t *testing.T, name string) {
		RoleOf(name)
		if core, _ := SplitFile(name); !strings.Contains(name, core) {
			t.Fatalf("%q is no part of %q", core, name)
		}
	})
}

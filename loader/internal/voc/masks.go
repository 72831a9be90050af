package voc

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/loader/internal/imagefiles"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/masks"
	"github.com/iobound/iobound/loader/internal/store"
)

// addMasks names the mask of each image in the sets for segmentation. Those with SBD's images have "aug" in their names.
func addMasks(ctx context.Context, s store.Store, chain index.Chain) {
	for _, x := range chain {
		if !strings.HasPrefix(filepath.Base(s.Resolve(ctx, filepath.Dir(x.File))), "Segmentation") {
			continue
		}
		folder := "SegmentationClass"
		if strings.Contains(filepath.Base(x.File), "aug") && store.IsFolder(ctx, s, filepath.Join(yearOf(ctx, s, x.File), folder+"Aug")) {
			folder += "Aug"
		}
		x.Others = &imagefiles.OtherTable{}
		for row := range x.Names.Len() {
			x.Others.Add([]imagefiles.Other{{Path: folder + "/" + masks.Stem(filepath.Base(x.Names.At(row))) + ".png", IsMask: true}})
		}
	}
}

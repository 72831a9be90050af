package loader

import (
	"github.com/iobound/iobound/loader/internal/coco"
	"github.com/iobound/iobound/loader/internal/experiment"
	"github.com/iobound/iobound/loader/internal/folder"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/huggingface"
	"github.com/iobound/iobound/loader/internal/imdb"
	"github.com/iobound/iobound/loader/internal/list"
	"github.com/iobound/iobound/loader/internal/lmdb"
	"github.com/iobound/iobound/loader/internal/metadata"
	"github.com/iobound/iobound/loader/internal/recordio"
	"github.com/iobound/iobound/loader/internal/roidb"
	"github.com/iobound/iobound/loader/internal/tar"
	"github.com/iobound/iobound/loader/internal/tfrecord"
	"github.com/iobound/iobound/loader/internal/voc"
	"github.com/iobound/iobound/loader/internal/yolo"
	"github.com/iobound/iobound/loader/internal/zip"
)

// formats is the table of formats. Where several fit a path equally well the first wins, so those
// that accept the most come last: list takes any text, and folder any folder.
var formats = format.Table{
	recordio.Format{},
	tfrecord.Format{},
	tar.Format{},
	lmdb.Format{},
	huggingface.Format{},
	imdb.Format{},
	roidb.Format{},
	yolo.Format{},
	experiment.Format{},
	metadata.Format{},
	coco.Format{},
	voc.Format{},
	zip.Format{},
	list.Format{},
	folder.Format{},
}

package dataset

import (
	"context"
	"errors"
	"fmt"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset/internal/imagefolder"
	"github.com/iobound/iobound/dataset/internal/scan"
	"github.com/iobound/iobound/loader"
)

const listedFailures = 100

// PackSummary says what was packed. As JSON it is the output of `iobound pack`.
type PackSummary struct {
	// Paths are the files that were written: the .rec, the .idx and the .lst, or the tar shards, or the one folder.
	Paths []string `json:"paths"`
	// Images counts samples.
	Images int `json:"images"`
	// Bytes is the size of the .rec, of the shards, or of the folder's files.
	Bytes int64 `json:"bytes"`
	// Skipped counts the samples that could not be read or decoded, and Failures names the first hundred.
	Skipped  int              `json:"skipped"`
	Failures []result.Failure `json:"failures,omitempty"`
	// Warnings are sentences about what the new files lack.
	Warnings []string `json:"-"`
}

// Pack writes a data set to the RecordIO file at path, with an .idx and a .lst beside it, as MXNet's im2rec does, to
// WebDataset shards, or to a new folder. It decodes every image, and skips the samples in which one fails. The files appear
// only when all are complete. It fails for a label that cannot be read or would be changed, if only some images have
// labels, and if masks or boxes would be lost.
func Pack(ctx context.Context, data *loader.Dataset, path string, options PackOptions) (*PackSummary, error) {
	plan, err := planPack(ctx, data, path, options)
	if err != nil {
		return nil, err
	}
	summary, err := plan.write(func(scanner scan.Scanner[record]) error {
		scanner.Shuffle = plan.shuffles()
		scanner.Seed = options.Seed
		if plan.source.Packed {
			scanner.Collect = plan.labels.before(scanner.Collect)
		}
		return scanner.Dataset(ctx, data)
	})
	if err != nil {
		return nil, err
	}
	summary.Warnings = append(plan.warnings(), summary.Warnings...)
	return summary, nil
}

// CheckPack returns the error, if any, that [Pack] would give before it reads an image, or for one of some samples.
// It writes nothing.
func CheckPack(ctx context.Context, data *loader.Dataset, samples []loader.Sample, path string, options PackOptions) error {
	plan, err := planPack(ctx, data, path, options)
	for i := 0; err == nil && i < len(samples); i++ {
		switch {
		case plan.source.Packed:
			err = plan.labels.add(&samples[i])
		case plan.keepsPaths:
			_, err = otherPaths(&samples[i])
		}
	}
	return err
}

// PackSamples is [Pack] for samples that have been read already. It is meant for trial files, and checks no labels.
// Those that the output has no place for are left out.
func PackSamples(ctx context.Context, samples []loader.Sample, path string, options PackOptions) (*PackSummary, error) {
	if err := options.Check(path); err != nil {
		return nil, err
	}
	plan := &packPlan{PackOptions: options.at(path), path: path}
	for i := range samples {
		plan.hasOthers = plan.hasOthers || len(samples[i].Others) > 0
	}
	return plan.write(func(scanner scan.Scanner[record]) error { return scanner.Samples(ctx, samples) })
}

// write writes the samples that run feeds to the scanner.
func (p *packPlan) write(run func(scan.Scanner[record]) error) (*PackSummary, error) {
	writer, err := p.createOutput()
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w; give a place that can be written", p.path, err)
	}
	defer writer.Discard()
	summary := &PackSummary{}
	err = run(scan.Scanner[record]{
		Workers:   p.Workers,
		Progress:  p.Progress,
		NewWorker: func() (scan.Worker[record], error) { return newEncoder(p.PackOptions) },
		Collect: func(r record) error {
			// A reader gives 0 to images in no class folder, which is no label of theirs.
			if p.labels.unlabelled != "" && r.failure == nil {
				r.Label = nil
			}
			return writeError(p.path, summary.add(writer, r))
		},
	})
	if err != nil {
		return nil, err
	}
	if summary.Images == 0 && summary.Skipped > 0 {
		first := summary.Failures[0]
		return nil, fmt.Errorf("no image could be decoded, so nothing was written; the first was %s: %s", first.Name, first.Reason)
	}
	if summary.Images == 0 && p.To == toTar {
		return nil, errors.New("there are no images, so nothing was written")
	}
	if err := writer.Commit(p.Replace); err != nil {
		return nil, writeError(p.path, err)
	}
	summary.Paths = writer.Paths()
	summary.Bytes = writer.Size()
	summary.Warnings = writer.warnings()
	return summary, nil
}

// add writes a record, or counts its failure.
func (s *PackSummary) add(writer output, r record) error {
	if r.failure != nil {
		s.Skipped++
		if len(s.Failures) < listedFailures {
			s.Failures = append(s.Failures, *r.failure)
		}
		return nil
	}
	if r.id == scan.NoIndex {
		r.id = s.Images
	}
	s.Images++
	return writer.write(r)
}

func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	if errors.As(err, new(*imagefolder.NameError)) || errors.Is(err, errSeveralImages) {
		return fmt.Errorf("%s was not written, since %w", path, err)
	}
	return fmt.Errorf("%s was not written: %w; free some space, or give another place", path, err)
}

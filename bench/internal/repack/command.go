package repack

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
)

const (
	// New shards are enough for the workers of several ranks, if each then holds a number of samples between these.
	wantedShards                 = 64
	fewestPerShard, mostPerShard = 100, 10_000
	// mostNames is how many names are tried for the output.
	mostNames = 100
)

// Command returns the line that does the plan for the whole data set. It is empty where pack
// would refuse that, or where the user's loader could not take the output.
func (p Plan) Command(ctx context.Context) string {
	info := p.Data.Info()
	switch {
	case p.Foreign || p.Options == nil || p.Options.Index != "" || info.HasBoxes:
		return ""
	case slices.ContainsFunc(info.Paths, address.Is) || address.Is(p.Options.Root):
		return "" // the line would lack what signs the requests, and may pass the caps
	case info.Kind == Tar && !p.hasLabels():
		return "" // training then needs members that pack leaves out, such as captions
	case p.Format == Folder && !info.LabelsInPaths && strings.Contains(info.Root, ";"):
		return "" // one copy cannot stand in for several roots
	}
	options, flags := p.output()
	out := p.freeName(options)
	if out == "" || dataset.CheckPack(ctx, p.Data, p.Samples, out, options) != nil {
		return ""
	}
	words := []string{"iobound", "pack"}
	for _, path := range append(slices.Clone(info.Paths), out) {
		if strings.HasPrefix(path, "-") {
			path = "./" + path
		}
		words = append(words, path)
	}
	return human.ShellLine(slices.Concat(words, flags, p.dataFlags()))
}

// output returns pack's options, and the flags that give them.
func (p Plan) output() (options dataset.PackOptions, flags []string) {
	info := p.Data.Info()
	options = dataset.PackOptions{To: p.Format, Resize: p.Side}
	if p.Format != RecordIO {
		flags = append(flags, "--to", p.Format)
	}
	if p.Side > 0 {
		flags = append(flags, "--resize", strconv.Itoa(p.Side))
	}
	switch {
	case p.Format == Tar:
		options.ShardSamples = min(max(info.Images/wantedShards, fewestPerShard), mostPerShard)
		if info.Shards > 0 {
			options.ShardSamples = max(1, (info.Images+info.Shards-1)/info.Shards)
		}
		flags = append(flags, "--shard-size", strconv.Itoa(options.ShardSamples))
	case p.Format == Folder && info.Root != "":
		options.KeepPaths = true
		flags = append(flags, "--keep-paths")
	}
	return options, flags
}

// dataFlags repeat those of the run that say how to open the data.
func (p Plan) dataFlags() (flags []string) {
	o := p.Options
	number := func(n int64) string { return strings.TrimPrefix(strconv.FormatInt(n, 10), "0") }
	for _, flag := range [][2]string{
		{"--root", o.Root}, {"--set", o.Set}, {"--column", o.Column}, {"--samples", o.Samples},
		{"--max-pixels", number(int64(p.MaxPixels))}, {"--max-record-size", number(o.MaxRecordBytes)},
		{"--max-inflated-size", number(o.MaxInflatedBytes)}, {"--max-nesting", number(int64(o.MaxNesting))},
	} {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	return flags
}

// freeName is beside the data or, if that cannot be written to, in the working folder. It is empty if neither can.
func (p Plan) freeName(options dataset.PackOptions) string {
	source := p.home()
	name := filepath.Base(source)
	if stat, err := os.Stat(source); err != nil || !stat.IsDir() {
		name, _, _ = strings.Cut(name, ".")
	}
	name = cmp.Or(strings.Trim(strings.ReplaceAll(name, "%", ""), "/"), "data") + "-packed"
	if p.Side > 0 {
		name = strings.TrimSuffix(name, "-packed") + strconv.Itoa(p.Side)
	}
	for _, folder := range []string{filepath.Dir(source), "."} {
		// A copy within the data would become a class of it.
		inside := strings.HasPrefix(host.ActualPath(folder)+"/", host.ActualPath(source)+"/")
		if inside || unix.Access(folder, unix.W_OK) != nil {
			continue
		}
		for i := 1; i <= mostNames; i++ {
			path := filepath.Join(folder, name)
			if i > 1 {
				path += "-" + strconv.Itoa(i)
			}
			if p.Format == RecordIO {
				path += ".rec"
			}
			if _, err := os.Lstat(path); err != nil && options.Check(path) == nil {
				return path
			}
		}
	}
	return ""
}

// home is the file or folder that the data set is named after. For a pattern or several paths, it is the folder that holds them.
func (p Plan) home() string {
	paths := p.Data.Info().Paths
	path := filepath.Clean(paths[0])
	if len(paths) > 1 {
		path = filepath.Dir(path)
	}
	for _, err := os.Stat(path); err != nil && path != filepath.Dir(path); _, err = os.Stat(path) {
		path = filepath.Dir(path)
	}
	if name := filepath.Base(path); name == "." || name == ".." {
		return host.ActualPath(path)
	}
	return path
}

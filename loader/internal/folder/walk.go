package folder

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/iobound/iobound/loader/internal/imagefiles"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

// maxLinkRounds is how many links in a row are followed even to folders that were listed before.
// Beyond it, links that part and meet again would double the work at each step.
const maxLinkRounds = 4

// location is a folder to list. Each path is empty or ends in a slash.
type location struct {
	// path is how to open it, relative how the data set names it, and resolved is without links.
	path, relative, resolved string
	// through are the resolved folders that hold the links which led here.
	through []string
}

func (l location) child(name string) location {
	name += "/"
	return location{path: l.path + name, relative: l.relative + name, resolved: l.resolved + name, through: l.through}
}

// topFolder is the first step from the root, or "." for the root itself.
func (l location) topFolder() string {
	top, _, _ := strings.Cut(l.relative, "/")
	return cmp.Or(top, ".")
}

func (l location) resolvedPath() string { return l.resolved }

// node is a folder that was listed.
type node struct {
	location
	*listing.Folder
	route route
	// paired is set once its masks have been taken out of Images. others then has those of each image.
	paired bool
	others imagefiles.OtherTable
}

func (n *node) archives() []string {
	var paths []string
	for i := range n.Others.Len() {
		if listing.IsArchive(n.Others.At(i)) {
			paths = append(paths, n.path+n.Others.At(i))
		}
	}
	return paths
}

// walker lists a tree in parallel, following symbolic links.
type walker struct {
	store store.Store
	// busy holds a token for each goroutine at work.
	busy chan struct{}
	// top is the root's listing, if that has been read.
	top *listing.Folder
	// loop is a link that leads back to where it came from.
	loop string

	mu    sync.Mutex
	nodes []*node
}

// listTree gives each folder before its sorted children. Two links to one folder list it twice, as
// they do in training, but in a tree with a loop every folder counts once.
func listTree(ctx context.Context, s store.Store, root string, top *listing.Folder) (nodes []*node, loop string, err error) {
	w := &walker{store: s, busy: make(chan struct{}, s.Traits().InFlight), top: top}
	starts := []location{{path: strings.TrimSuffix(root, "/") + "/", resolved: w.resolve(ctx, root)}}
	seen := map[string]bool{}
	onceEach := false
	for round := 0; len(starts) > 0; round++ {
		before := len(w.nodes)
		w.listAll(ctx, starts)
		listed := w.nodes[before:]
		sortNodes(listed)
		for _, n := range listed {
			seen[n.resolved] = true
		}
		starts = w.followLinks(ctx, listed)
		if w.loop != "" || round >= maxLinkRounds && len(starts) > 0 {
			onceEach = true
		}
		if onceEach {
			starts = withoutSeen(starts, seen)
		}
	}
	if onceEach {
		w.nodes = withoutSeen(w.nodes, map[string]bool{})
	}
	sortNodes(w.nodes)
	return w.nodes, w.loop, ctx.Err()
}

func (w *walker) resolve(ctx context.Context, path string) string {
	return store.AsFolder(w.store.Resolve(ctx, path))
}

// withoutSeen keeps the first of each folder that is not in seen, and adds it there.
func withoutSeen[T interface{ resolvedPath() string }](folders []T, seen map[string]bool) []T {
	return slices.DeleteFunc(folders, func(folder T) bool {
		wasSeen := seen[folder.resolvedPath()]
		seen[folder.resolvedPath()] = true
		return wasSeen
	})
}

// sortNodes sorts a slash before any other byte, so that a folder's children follow it directly.
func sortNodes(nodes []*node) {
	key := func(n *node) string { return strings.ReplaceAll(n.relative, "/", "\x00") }
	slices.SortFunc(nodes, func(a, b *node) int { return strings.Compare(key(a), key(b)) })
}

// followLinks returns where the folders' links lead, leaving out loops.
func (w *walker) followLinks(ctx context.Context, nodes []*node) []location {
	var links []location
	for _, n := range nodes {
		for _, name := range n.Links {
			link := n.child(name)
			link.through = append(slices.Clip(n.through), n.resolved)
			links = append(links, link)
		}
	}
	err := store.Parallel(ctx, w.store, len(links), func(i int) {
		links[i].resolved = w.resolve(ctx, links[i].resolved)
	})
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(links, func(link location) bool {
		loops := slices.ContainsFunc(link.through, func(holder string) bool { return strings.HasPrefix(holder, link.resolved) })
		if loops && w.loop == "" {
			w.loop = strings.TrimSuffix(link.path, "/")
		}
		return loops
	})
}

// listAll starts a goroutine for a folder while tokens are free, and otherwise lists it itself.
func (w *walker) listAll(ctx context.Context, locations []location) {
	var started sync.WaitGroup
	for _, l := range locations {
		select {
		case w.busy <- struct{}{}:
			started.Go(func() {
				w.list(ctx, l)
				<-w.busy
			})
		default:
			w.list(ctx, l)
		}
	}
	started.Wait()
}

// list lists a folder and those below it, but follows no link.
func (w *walker) list(ctx context.Context, l location) {
	if ctx.Err() != nil {
		return
	}
	entries := w.top
	if l.relative != "" || entries == nil {
		entries = listing.Read(ctx, w.store, l.path)
	}
	w.mu.Lock()
	w.nodes = append(w.nodes, &node{location: l, Folder: entries})
	w.mu.Unlock()

	children := make([]location, len(entries.Children))
	for i, name := range entries.Children {
		children[i] = l.child(name)
	}
	w.listAll(ctx, children)
}

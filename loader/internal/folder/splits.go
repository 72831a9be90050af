package folder

import (
	"context"
	"slices"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/listing"
)

// listSet lists the user's paths, and keeps the folders of the chosen split.
func listSet(ctx context.Context, r *format.Request, paths []string) ([]*node, error) {
	trees := make([][]*node, len(paths))
	for i, path := range paths {
		tree, err := listRoot(ctx, r, path)
		if err != nil {
			return nil, err
		}
		trees[i] = tree
	}
	all := slices.Concat(trees...)
	findRoutes(all)
	if kept := keepSplitFolders(all, r.Info); kept != nil {
		return kept, nil
	}
	var kept []*node
	for _, tree := range trees {
		nodes, err := keepTopFolders(tree, r.Info)
		if err != nil {
			return nil, err
		}
		kept = append(kept, nodes...)
	}
	return kept, nil
}

// splitFolders returns the sorted names of the folders that are splits, at any depth.
func splitFolders(nodes []*node) []string {
	var names []string
	for _, n := range nodes {
		if name := n.route.split().name; name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// keepSplitFolders returns nil unless the set is among the splits of the images.
func keepSplitFolders(nodes []*node, info *format.Info) []*node {
	names := splitFolders(nodes)
	images := 0
	for _, n := range nodes {
		images += n.Images.Len()
	}
	mayBeShards := images <= maxPreviews && slices.ContainsFunc(nodes, func(n *node) bool { return n.archives() != nil })
	if names == nil || mayBeShards {
		return nil
	}
	if info.Set == "" {
		_, _ = format.ChoosePaths(names, info) // without a set it only warns
		return nodes
	}
	var kept []*node
	for _, n := range nodes {
		if split := n.route.split(); split.split == info.Set || split.name == info.Set {
			kept = append(kept, n)
		}
	}
	return kept
}

// keepTopFolders goes by the names of the top folders, and of the tar shards at the top.
func keepTopFolders(nodes []*node, info *format.Info) ([]*node, error) {
	var tops []string
	for _, n := range nodes {
		if n.Images.Len() > 0 || n.Err != nil || n.relative != "" && n.archives() != nil {
			tops = append(tops, n.topFolder())
		}
		if n.relative == "" && n.Images.Len() <= maxPreviews {
			tops = append(tops, n.archives()...)
		}
	}
	if tops == nil {
		return nodes, nil
	}
	chosen, err := format.ChoosePaths(slices.Compact(tops), info)
	if err != nil {
		return nil, err
	}
	if info.Set == "" || info.Set == "all" {
		return nodes, nil
	}
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !slices.Contains(chosen, n.topFolder()) })
	shards := &node{Folder: &listing.Folder{}}
	for _, path := range chosen {
		if listing.IsArchive(path) {
			shards.Others.Add(path)
		}
	}
	return append(nodes, shards), nil
}

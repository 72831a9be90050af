package remote

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// pageKeys is the most that S3 lists at once.
	pageKeys  = 1000
	globChars = `*?[\`
)

// List implements store.Store.
func (s *Store) List(ctx context.Context, folder string, visit func(name string, mode fs.FileMode)) error {
	if !address.Is(folder) {
		return s.local.List(ctx, folder, visit)
	}
	at := locate(folder)
	return naming(at, s.list(ctx, at, "", visit))
}

// list visits a folder's entries whose names have a certain start.
func (s *Store) list(ctx context.Context, folder location, start string, visit func(name string, mode fs.FileMode)) error {
	if s.client.service(folder) == nil {
		return errNotNamed
	}
	var unreachable error
	// Some services name a folder again on each page that it has keys on.
	seen := map[string]bool{}
	err := s.eachPage(ctx, folder.withKey(folder.key+start), pageKeys, func(p page) bool {
		for key, size := range p.sizes {
			// A key that ends in a slash only marks a folder.
			if name, within := strings.CutPrefix(key, folder.key); within && name != "" && !strings.Contains(name, "/") {
				// Images may be millions, and are read without their size.
				if !codec.HasEnding(name) {
					s.remember(folder.withKey(key), store.Entry{Size: size})
				}
				visit(name, 0)
			}
		}
		for _, key := range p.folders {
			name, within := strings.CutPrefix(key, folder.key)
			switch {
			case name == "./" || name == "../":
				unreachable = fmt.Errorf("%s: a folder in it is named %q, which no path can reach; rename its keys", folder, name)
			case within && name != "" && !seen[name]:
				seen[name] = true
				s.remember(folder.withKey(key), store.Entry{IsFolder: true})
				visit(strings.TrimSuffix(name, "/"), fs.ModeDir)
			}
		}
		return true
	})
	if err != nil {
		return err
	}
	return unreachable
}

// eachPage goes on until use returns false.
func (s *Store) eachPage(ctx context.Context, prefix location, keys int32, use func(page) bool) error {
	for token := ""; ; {
		var p page
		err := s.client.retry(ctx, prefix, func() (err error) {
			p, err = s.client.service(prefix).list(ctx, prefix.key, token, keys)
			return err
		})
		if err != nil || !use(p) || p.next == "" {
			return err
		}
		token = p.next
	}
}

// Glob implements store.Store. It lists only the folders on the pattern's way, and in each only the names that start like it.
func (s *Store) Glob(ctx context.Context, pattern string) []string {
	if !address.Is(pattern) {
		return s.local.Glob(ctx, pattern)
	}
	at := locate(pattern)
	if _, isBucket := s.client.service(at).(*bucket); !isBucket {
		return nil
	}
	steps := strings.Split(strings.TrimSuffix(at.key, "/"), "/")
	keys := []string{""}
	for i, step := range steps {
		isLast := i == len(steps)-1
		found := make([][]string, len(keys))
		// If the context ends, the caller trusts no outcome.
		_ = store.Parallel(ctx, s, len(keys), func(k int) {
			if !isLast && !strings.ContainsAny(step, globChars) {
				found[k] = []string{keys[k] + step + "/"}
				return
			}
			found[k] = s.matchIn(ctx, at.withKey(keys[k]), step, !isLast || at.namesFolder())
		})
		keys = slices.Concat(found...)
	}
	for i, key := range keys {
		keys[i] = at.withKey(strings.TrimSuffix(key, "/")).String()
	}
	slices.Sort(keys)
	return keys
}

// matchIn returns the keys of a folder's entries that fit one step of a pattern. Those of folders end in a slash.
func (s *Store) matchIn(ctx context.Context, folder location, step string, onlyFolders bool) (keys []string) {
	start := step
	if end := strings.IndexAny(step, globChars); end >= 0 {
		start = step[:end]
	}
	err := s.list(ctx, folder, start, func(name string, mode fs.FileMode) {
		fits, _ := path.Match(step, name) // a malformed pattern matches nothing
		if fits && mode.IsDir() {
			keys = append(keys, folder.key+name+"/")
		} else if fits && !onlyFolders {
			keys = append(keys, folder.key+name)
		}
	})
	// Some of the matches must not pass for all of them.
	if err != nil && ctx.Err() == nil && !hasOutcome(err, missing) {
		_ = s.client.fail(folder, err)
	}
	return keys
}

package ranks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// rendezvousName is the folder, within the output folder, in which the ranks meet.
const rendezvousName = ".iobound-ranks"

// statusName is a rank and a random token, so that no process ever writes another's file.
var statusName = regexp.MustCompile(`^\d+-[A-Z2-7]{26}$`)

// status is all that a process has to say at present. Its keys never change, so that ranks of two releases can tell each other so.
type status struct {
	Place
	Node string
	// Heartbeat rises for as long as the process lives.
	Heartbeat int `json:"Beat"`
	// Invited are the statuses that rank 0 has seen, and Leader is the status that invited this one. Only a
	// living process can answer a new name, so no file of an earlier run gets in.
	Invited []string `json:",omitempty"`
	Leader  string   `json:",omitempty"`
	// Barrier is the number of the latest that a rank has reached, or that rank 0 has ended.
	Barrier int `json:"Meeting"`
	Topic   string
	Values  []json.RawMessage `json:"Says,omitempty"`
	// Failure says why the run cannot go on.
	Failure string `json:",omitempty"`
}

// rendezvous is the folder of statuses. They are rewritten in place and opened anew for each reading, which
// is what NFS keeps consistent. A checksum shows one that was caught half written.
type rendezvous string

func seal(text []byte) []byte { return fmt.Appendf(nil, "%s\n%08x\n", text, crc32.ChecksumIEEE(text)) }

func unseal(content []byte) (n status, whole bool) {
	text, _, _ := bytes.Cut(content, []byte("\n"))
	whole = bytes.Equal(content, seal(text)) && json.Unmarshal(text, &n) == nil
	return n, whole
}

func (b rendezvous) path(name string) string { return filepath.Join(string(b), name) }

func (b rendezvous) write(name string, n status) error {
	text, err := json.Marshal(n)
	if err != nil {
		return err
	}
	// A run that ends removes the folder if it is empty, so it may have to be made more than once.
	const tries = 3
	for try := 1; ; try++ {
		if err = os.WriteFile(b.path(name), seal(text), 0o666); !errors.Is(err, fs.ErrNotExist) || try == tries {
			return err
		} else if err = os.MkdirAll(string(b), 0o777); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

// read takes a status that is missing or torn as no news.
func (b rendezvous) read(name string) (n status, whole bool) {
	content, _ := os.ReadFile(b.path(name))
	return unseal(content)
}

func (b rendezvous) names() (names []string) {
	entries, _ := os.ReadDir(string(b))
	for _, entry := range entries {
		if entry.Type().IsRegular() && statusName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// remove leaves, at worst, a small file that no later run heeds.
func (b rendezvous) remove(name string) { _ = os.Remove(b.path(name)) }

func (b rendezvous) removeIfEmpty() { _ = os.Remove(string(b)) }

package remote

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
	"github.com/iobound/iobound/loader/internal/store"
)

func openFile(t *testing.T, url string) store.File {
	t.Helper()
	client := NewClient(0, 0)
	path, err := client.Admit(t.Context(), url)
	testkit.Check(t, err)
	s := client.NewStore()
	t.Cleanup(func() { _ = s.Close() })
	file, err := s.Open(t.Context(), path)
	testkit.Check(t, err)
	return file
}

func TestScansAndJumpsReadWhatAFileInMemoryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, 700_000)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	server := (&objects.Server{Files: map[string][]byte{"a": data}}).Start(t)
	file := openFile(t, server.URL+"/a")
	var offset int64
	for range 1000 {
		if random.IntN(12) == 0 {
			offset = random.Int64N(int64(len(data)) + 10)
		}
		got := make([]byte, 1+random.IntN(1<<random.IntN(20)))
		want := make([]byte, len(got))
		n, err := file.ReadAt(t.Context(), got, offset, store.ReadOptions{}, nil)
		wantN, wantErr := bytes.NewReader(data).ReadAt(want, offset)
		if !bytes.Equal(got[:n], want[:wantN]) || !errors.Is(err, wantErr) {
			t.Fatalf("%d bytes at %d gave %d and %v, want %d and %v", len(got), offset, n, err, wantN, wantErr)
		}
		offset += int64(n)
	}
}

func TestAnObjectThatIsReplacedIsNotReadOn(t *testing.T) {
	(&objects.Server{Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("ETag", r.Header.Get("Range"))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(make([]byte, 100)))
		return true
	}}).Start(t)
	file := openFile(t, "s3://bucket/a")
	_, err := file.ReadAt(t.Context(), make([]byte, 10), 0, store.ReadOptions{}, nil)
	testkit.Check(t, err)
	_, err = file.ReadAt(t.Context(), make([]byte, 10), 50, store.ReadOptions{}, nil)
	testkit.WantError(t, err, "s3://bucket/a: the file changed")
}

package matfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/testkit"
)

func read(data []byte) (*File, error) {
	return Read(bytes.NewReader(data), int64(len(data)), limit.Limits{InflatedBytes: 256 << 20}.Complete())
}

// plain gives a value in the shape that expected.json has it.
func plain(v Value) any {
	list := []any{}
	switch v := v.(type) {
	case Deferred:
		value, err := v()
		if err != nil {
			return err.Error()
		}
		return plain(value)
	case *Array:
		n, err := v.Load()
		if err != nil {
			return err.Error()
		}
		return plain(n)
	case Text:
		return string(v)
	case *Chars:
		for _, row := range v.Rows {
			list = append(list, row)
		}
	case Cell:
		for _, item := range v {
			list = append(list, plain(item))
		}
	case StructArray:
		for _, item := range v {
			list = append(list, plain(item))
		}
	case Struct:
		fields := map[string]any{}
		for name, item := range v {
			fields[name] = plain(item)
		}
		return fields
	case *Numeric:
		var dims []any
		for _, dim := range v.Dims {
			dims = append(dims, float64(dim))
		}
		for i := range v.Len() {
			list = append(list, v.At(i))
		}
		if v.Len() > 1000 {
			sum := 0.0
			for _, value := range list {
				sum += value.(float64)
			}
			return map[string]any{"dims": dims, "first": list[:3], "sum": sum}
		}
		return map[string]any{"dims": dims, "values": list}
	default:
		return nil
	}
	return list
}

func TestPublicFilesReadAsSciPyReadsThem(t *testing.T) {
	type answer struct {
		Container string
		Variables []string
		Content   any
		DataType  string `json:"data_type"`
		DataHash  string `json:"data_sha256"`
		NamesHash string `json:"names_sha256"`
	}
	for name, want := range testkit.Expected[answer](t, "imdb") {
		if want.Container == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			file, err := read(testkit.Read(t, testkit.Shared(t, "imdb/"+name)))
			testkit.Check(t, err)
			if got := slices.Sorted(maps.Keys(file.Variables)); !slices.Equal(got, want.Variables) || !slices.Contains(strings.Split(strings.TrimSuffix(want.Container, " big-endian"), "/"), file.Version) {
				t.Errorf("variables %v, version %v", got, file.Version)
			}
			if strings.Contains(name, "v73_char_unicode") {
				// Its answer gives the codes of this array of three dimensions, and not its text.
				rows, _ := file.Variables.Get("f")
				sum := 0.0
				for _, code := range utf16.Encode([]rune(strings.Join(rows.(*Chars).Rows, ""))) {
					sum += float64(code)
				}
				content := want.Content.(map[string]any)
				content["f"], file.Variables["f"] = fmt.Sprint(content["f"].(map[string]any)["sum"]), Text(fmt.Sprint(sum))
			}
			if want.Content != nil {
				if diff := cmp.Diff(want.Content, plain(file.Variables), cmpopts.EquateApprox(1e-12, 0)); diff != "" {
					t.Error(diff)
				}
			} else if got := hashImages(file.Variables, want.DataType); got != want.DataHash+want.NamesHash {
				t.Errorf("the images hash to %s", got)
			}
		})
	}
}

func hashImages(top Struct, dataType string) string {
	get := func(s Struct, name string) Value {
		value, _ := s.Get(name) // the hash shows a failure
		return value
	}
	if inner, ok := get(top, "imdb").(Struct); ok {
		top = inner
	}
	fields, _ := get(top, "images").(Struct)
	names, _ := Strings(get(fields, "name"))
	hash := sha256.New()
	content := []byte(strings.Join(names, "\n"))
	for name, s := range map[string]Struct{"images": top, "data": fields} {
		data, _ := s.Numbers(name)
		for i := 0; data != nil && i < data.Len(); i++ {
			if dataType == "uint8" {
				content = append(content, byte(data.At(i)))
			} else {
				content = binary.LittleEndian.AppendUint32(content, math.Float32bits(float32(data.At(i))))
			}
			if len(content) >= 1<<16 {
				hash.Write(content)
				content = content[:0]
			}
		}
	}
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil))
}

// randomValue returns something for testkit.MAT to write, and what plain should give for it.
func randomValue(rng *rand.Rand, depth int) (written, want any) {
	switch kind := rng.IntN(5); {
	case kind == 0 && depth < 4:
		cell, items := make([]any, rng.IntN(4)), []any{}
		for i := range cell {
			cell[i], want = randomValue(rng, depth+1)
			items = append(items, want)
		}
		return cell, items
	case kind == 1 && depth < 4:
		fields, items := map[string]any{}, map[string]any{}
		for _, name := range []string{"a", "name", "long_field_name"}[rng.IntN(3):] {
			fields[name], items[name] = randomValue(rng, depth+1)
		}
		return fields, items
	case kind == 2:
		text := string([]rune("a/é猫😀 b.jpg")[rng.IntN(12):])
		return text, text
	case kind == 3 && depth > 0:
		return nil, nil
	}
	a, b := rng.NormFloat64(), rng.NormFloat64()
	return testkit.Row(a, b), map[string]any{"dims": []any{1.0, 2.0}, "values": []any{a, b}}
}

func TestRandomValuesSurviveAndCutFilesFail(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 500 {
		written, want := randomValue(rng, 0)
		data := testkit.MAT(map[string]any{"v": written}, i%2 == 0)
		file, err := read(data)
		testkit.Check(t, err)
		if diff := cmp.Diff(want, plain(file.Variables["v"])); diff != "" {
			t.Fatal(diff)
		}
		_, err = read(data[:headerBytes+1+rng.IntN(len(data)-headerBytes-1)])
		testkit.WantError(t, err, "byte 128", "truncated")
	}
}

func TestEveryStoredTypeAndByteOrder(t *testing.T) {
	for kind, want := range map[elementType]float64{
		typeInt8: -2, typeUint8: 254, typeInt16: -2, typeUint16: 65534, typeInt32: -2, typeUint32: 1<<32 - 2, typeInt64: -2, typeUint64: 1<<64 - 2,
	} {
		data := append([]byte{0xfe}, bytes.Repeat([]byte{0xff}, kind.width()-1)...)
		little := (&Numeric{kind: kind, data: data}).At(0)
		slices.Reverse(data)
		if big := (&Numeric{kind: kind, data: data, bigEndian: true}).At(0); little != want || big != want {
			t.Errorf("type %d reads as %v and %v, want %v", kind, little, big, want)
		}
	}
}

func TestLimitsAndChecksums(t *testing.T) {
	var nested any = "core"
	for range 100 {
		nested = []any{nested}
	}
	_, err := read(testkit.MAT(map[string]any{"v": nested}, true))
	testkit.WantError(t, err, "nested more than 64")

	large := testkit.MAT(map[string]any{"v": testkit.Row(make([]float64, 500_000)...)}, true)
	_, err = Read(bytes.NewReader(large), int64(len(large)), limit.Limits{InflatedBytes: 3e6}.Complete())
	testkit.WantError(t, err, "byte 128", "needs 4 MB", "--max-inflated-size")

	large[len(large)-1] ^= 1
	_, err = read(large)
	testkit.WantError(t, err, "checksum", "damaged")
}

func FuzzRead(f *testing.F) {
	variables := map[string]any{"images": map[string]any{"name": []any{"a", nil, "é"}, "set": testkit.Row(1, 2, 3)}}
	f.Add(testkit.MAT(variables, false))
	f.Add(testkit.MAT(variables, true))
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := read(data); err == nil && plain(file.Variables) == nil {
			t.Fatal("no variables and no error")
		}
	})
}

// FuzzV73 reads every value, to a depth that keeps cells which hold each other from taking long.
func FuzzV73(f *testing.F) {
	f.Add(testkit.Read(f, "../../testdata/fast_rcnn_v73.mat"))
	f.Add(testkit.Read(f, "../../testdata/pixels_v73.mat"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Read(bytes.NewReader(data), int64(len(data)), limit.Limits{InflatedBytes: 1 << 20, Nesting: 3}.Complete())
		if err == nil && plain(file.Variables) == nil {
			t.Fatal("no variables and no error")
		}
	})
}

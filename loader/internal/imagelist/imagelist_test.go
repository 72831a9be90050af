package imagelist

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/testkit"
)

func read(text, column string) (*List, error) {
	return Read(strings.NewReader(text), column, &limit.Budget{Limits: limit.Limits{InflatedBytes: 1 << 28}.Complete()})
}

func rowsOf(l *List) string {
	var rows []string
	for i := range l.Names.Len() {
		rows = append(rows, fmt.Sprint(l.Names.At(i), l.Label(i)))
	}
	return strings.Join(rows, " ")
}

func TestShapesOfList(t *testing.T) {
	for _, c := range []struct{ text, want, style, warning string }{
		{"a b.jpg 1\n2019 trip/c.jpg 2", "a b.jpg[1] 2019 trip/c.jpg[2]", Caffe, ""},
		{"a,b.jpg\nc.jpg\nd.jpg", "a,b.jpg[] c.jpg[] d.jpg[]", Names, ""},
		{"7 \t 1.000000 \t a b.jpg\n8\t2\t3\tc.jpg", "a b.jpg[1] c.jpg[2 3]", MXNet, ""},
		{"7 1.0 a b.jpg\n8 0.0 2019 c.jpg", "a b.jpg[1] 2019 c.jpg[0]", MXNet, ""},
		{"7\t1\ta\n8\t0\tb", "a[1] b[0]", MXNet, ""},
		{"1 a.jpg\n2 b.jpg\n3 c.jpg", "a.jpg[] b.jpg[] c.jpg[]", Names, ""},
		{"12/positive/3 1 0,05 0 0 0 \n12/negative/7 0", "12/positive/3[1 0.05 0 0 0] 12/negative/7[0]", MTCNN, ""},
		{"a.jpg 1\nb.jpg 0", "a.jpg[1] b.jpg[0]", Caffe, ""},
		{"a.jpg 1 2 30 40\nb.jpg 1 2 3 4 5 6 7 8", "a.jpg[] b.jpg[]", Boxes, ""},
		{"a.jpg\n2\n1 2 3 4 0\n5 6 7 8 0\nb.jpg\n0", "a.jpg[] b.jpg[]", Names, "Skipped 4 lines"},
		{"a.jpg m/a.png\nb.jpg m/b.png", "a.jpg[] b.jpg[]", Names, "--column 2"},
		{"a.jpg,m/a.png\nb.jpg,m/b.png", "a.jpg[] b.jpg[]", Tabled, "Columns 1 and 2"},
		{"mask,image\nm/a.png,a.jpg", "a.jpg[]", Tabled, ""},
		{",url,width,File Name,Class\n0,http://x/a.jpg,9,a.jpg,dog\n1,http://x/b.jpg,9,b.jpg,cat", "a.jpg[1] b.jpg[0]", Tabled, ""},
		{"id,breed\n000bec,pug\n001513,dingo", "000bec[1] 001513[0]", Tabled, ""},
		{"caption,path\n\"one,\n\"\"two\"\"\",a.jpg\n5\" disk,b.jpg\nc,c.jpg", "a.jpg[] b.jpg[] c.jpg[]", Tabled, ""},
		{"sep=;\nDatei;Klasse\na.jpg;0,5\n;\nTotal;1", "a.jpg[0.5]", Tabled, "line 5"},
		{"path\tlabel\na.jpg\t1\npath\tlabel\nb.jpg 2\nc.jpg\t3", "a.jpg[1] b.jpg[2] c.jpg[3]", Tabled, "line 3"},
		{"a.jpg,1\nb.jpg,n/a\nc.jpg,1", "a.jpg[1] b.jpg[] c.jpg[1]", Tabled, "No label could be read for 1 image"},
		{"a.jpg,1\na.jpg,2\nb.jpg,1", "a.jpg[1] a.jpg[2] b.jpg[1]", Tabled, "row for each box"},
		{"Training images of 2024\n000005\n000007", "000005[] 000007[]", Names, ""},
	} {
		l, err := read(c.text, "")
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if warnings := strings.Join(l.Warnings, ""); rowsOf(l) != c.want || l.Style != c.style || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%q: %s, a %s, warnings %q; want %s, a %s, and %q", c.text, rowsOf(l), l.Style, warnings, c.want, c.style, c.warning)
		}
	}
}

func TestATypedColumn(t *testing.T) {
	for text, column := range map[string]string{"a.jpg m.png": "2", "Bild;Maske\na.jpg;m.png": "Maske", "image,Mask Path\na.jpg,m.png": "mask_path"} {
		if l, err := read(text, column); err != nil || rowsOf(l) != "m.png[]" {
			t.Errorf("%q: %+v, %v", text, l, err)
		}
	}
}

func TestErrorsNameThePlaceAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"path,label\n": "lists no images", "a.jpg,1\nb.jpg,\"2\nc.jpg,3": "line 2: a quote", "a\x00.\x00": "UTF-8",
		"url,label\nhttp://x/a.jpg,1": "download", "a.jpg 1\n" + strings.Repeat("a", 5000) + ".jpg 1": "line 2: a name of 5004 bytes",
		"a.jpg 1\n" + strings.Repeat("a", 17<<20): "line 2 is longer",
	} {
		_, err := read(text, "")
		testkit.WantError(t, err, want)
	}
	_, err := read("a.jpg,1", "3")
	testkit.WantError(t, err, "--column")
}

func TestEveryWayToSaveAListGivesTheSameRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	for range 3000 {
		separator, quote, ending, pad := pick(" ", "\t", ",", ";", "|"), pick("", "", `"`, "'"), pick(".jpg", ".JPEG", ""), pick("", "", " ")
		lines := []string{pick("", "# made by hand", "Training set", "Exported 12/03/2024"), pick("", "path"+separator+"label", "Datei"+separator+"Klasse")}
		var want []string
		for i := range 2 + rng.IntN(20) {
			name := pick("cat/", `C:\data\`, "猫/é", "my photos/a ") + fmt.Sprint("n", i) + ending
			if quote != "" {
				name = pick("", "a,b;c/") + name
			}
			label := rng.IntN(9) + 2
			lines, want = append(lines, quote+name+quote+pad+separator+pad+fmt.Sprint(label), pick("", "", "", "  ")), append(want, fmt.Sprint(name, []int{label}))
		}
		text := strings.Join(lines, pick("\n", "\r\n", "\r"))
		saved, _ := unicode.UTF16(unicode.Endianness(rng.IntN(2) == 0), unicode.UseBOM).NewEncoder().String(text)
		l, err := read(pick(text, "\ufeff"+text, saved), "")
		if err != nil || rowsOf(l) != strings.Join(want, " ") || l.Warnings != nil {
			t.Fatalf("%q gives %v, %+v", text, err, l)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{"a b.jpg 1\n", "0\t1.0\ta.jpg", "path,label,split\n\"a\",cat,val\nb,dog", "12/part/0 -1 0.5 0 0 0", "t\n1 2 a"} {
		f.Add(text, "")
	}
	f.Fuzz(func(t *testing.T, text, column string) {
		if l, err := read(text, column); err == nil && (rowsOf(l) == "" || l.Splits != nil && len(l.Splits) != l.Names.Len()) {
			t.Fatalf("%+v", l)
		} else if err == nil && l.Line(l.Names.Len()-1) == "line 0" {
			t.Fatalf("no line for the last row of %+v", l)
		}
	})
}

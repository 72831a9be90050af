package imagelist

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestOnlyLabelsAreReadAsLabels(t *testing.T) {
	for text, want := range map[string]string{
		"path,width,height,breed\na.jpg,500,375,pug\nb.jpg,640,480,dingo":                     "a.jpg[1] b.jpg[0]",
		"path,Width (px),img_h,file_size\na.jpg,500,375,9\nb.jpg,640,480,9":                   "a.jpg[] b.jpg[]",
		"Unnamed: 0,path,row_id,fold,age\n0,a.jpg,7,1,31\n1,b.jpg,8,2,4":                      "a.jpg[31] b.jpg[4]",
		"path,x,y,w,h\na.jpg,0,1,20,20\nb.jpg,1,0,20,9":                                       "a.jpg[] b.jpg[]",
		"path,xmin,ymin,bbox_x2,y_max,kind\na.jpg,1,2,3,4,7\nb.jpg,1,2,3,4,8":                 "a.jpg[7] b.jpg[8]",
		"path,y1,y2\na.jpg,0.5,2\nb.jpg,3,4":                                                  "a.jpg[0.5 2] b.jpg[3 4]",
		"path,top,skirt\na.jpg,1,0\nb.jpg,0,1":                                                "a.jpg[1 0] b.jpg[0 1]",
		"smiling,bald,path\n1,0,a.jpg\n1,1,b.jpg":                                             "a.jpg[1 0] b.jpg[1 1]",
		"Lfd,path,Klasse\n1,a.jpg,5\n2,b.jpg,5\n3,c.jpg,6":                                    "a.jpg[5] b.jpg[5] c.jpg[6]",
		"id,landmark_id\n00a1,17\n00b2,90":                                                    "00a1[17] 00b2[90]",
		"picture;width;height;label\na.jpg;5;3;1\nb.jpg;6;4;0":                                "a.jpg[1] b.jpg[0]",
		"# path width height\na.jpg 5 3\nb.jpg 6 4":                                           "a.jpg[] b.jpg[]",
		"\"path\",\"width\",\"label\"\n\"1\",\"a.jpg\",500,3\n\"2\",\"b.jpg\",640,4":          "a.jpg[3] b.jpg[4]",
		"a.jpg a photo of 2 dogs\nb.jpg a photo of a cat\nc.jpg the sea in the early morning": "a.jpg[] b.jpg[] c.jpg[]",
		"a.jpg,3,cat\nb.jpg,4,dog":                                                            "a.jpg[3] b.jpg[4]",
		"path,label\na.jpg,NA\nb.jpg,NA\nc.jpg,7":                                             "a.jpg[] b.jpg[] c.jpg[7]",
		"path,label\na.jpg,dog\nb.jpg,NA\nc.jpg,cat":                                          "a.jpg[1] b.jpg[] c.jpg[0]",
		"5,a.jpg,1\n5,b.jpg,NA":                                                               "a.jpg[1] b.jpg[]",
		"cat/a,NA\ncat/b,1\ncat/c,2":                                                          "cat/a[] cat/b[1] cat/c[2]",
	} {
		l, err := read(text, "")
		testkit.Check(t, err)
		if got := rowsOf(l); got != want || l.CheckLabel(0) != nil {
			t.Errorf("%q: %s, %v; want %s", text, got, l.CheckLabel(0), want)
		}
	}
}

func TestALabelThatCannotBeTrustedSaysWhy(t *testing.T) {
	// The second row is the one at fault.
	for text, want := range map[string]string{
		"a.jpg 1 2 3\nb.jpg 1 NA 3":                            `missing ("NA")`,
		"a.jpg,1,2,3\nb.jpg,1,,3":                              `missing ("")`,
		"a.jpg,1,2\nb.jpg,1,":                                  "last label is empty",
		"path,smiling,bald\na.jpg,1,0\nb.jpg,1":                "missing",
		"0\t1\t2\ta.jpg\n1\t1\tx\tb.jpg\n2\t1\t2\tc.jpg":       `"x" is neither`,
		"path,label\na.jpg,1\nb.jpg,2x":                        `"2x" is neither`,
		"path,labels\na.jpg,\"[1, 2]\"\nb.jpg,\"[3, 4]\"":      `"[3, 4]" is neither`,
		"a.jpg\t3\nb.jpg\t3,7":                                 "one number or two",
		"path,labels\na.jpg,1\nb.jpg,1,2":                      "has no heading",
		"path,age,breed\na.jpg,3,pug\nb.jpg,4,dingo":           `any of "age", "breed"`,
		"path,patient_id,grade\na.jpg,31,1\nb.jpg,47,0":        `any of "patient_id", "grade"`,
		"a.jpg,500,375,1\nb.jpg,640,480,0":                     "look like sizes",
		"a.jpg 10 20 200 300 4\nb.jpg 0 0 64 48 2\n# the end.": "look like sizes",
	} {
		l, err := read(text, "")
		testkit.Check(t, err)
		testkit.WantError(t, l.CheckLabel(1), want)
	}
}

func TestAHugeRowIsRefusedBeforeItIsSplit(t *testing.T) {
	for text, want := range map[string]string{
		"a.jpg" + strings.Repeat(",1", 7_000_000):                               "line 1 has 7,000,001 columns",
		"a.jpg 1\nb.jpg" + strings.Repeat(" 1", 200_000):                        "line 2 has 200,001 columns",
		strings.Repeat("a.jpg\t1\n", 600) + strings.Repeat("1\t", 1<<17):        "line 601 has",
		"a.jpg," + strings.Repeat("x", 3<<20):                                   "line 1 is longer than 2 MiB",
		"a.jpg,1\nb.jpg,\"" + strings.Repeat(strings.Repeat("1,", 3e4)+"\n", 9): "never closed",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := read(text, "")
		runtime.ReadMemStats(&after)
		testkit.WantError(t, err, want)
		if megabytes := (after.TotalAlloc - before.TotalAlloc) >> 20; megabytes > 200 {
			t.Errorf("%s: it took %d MB", want, megabytes)
		}
	}
}

func TestAnyTableGivesEachRowItsLine(t *testing.T) {
	cells := strings.Split(`a.jpg|d/b|1|0|500|NA||cat|3,7|path|label|width|id|y|split|"|'|# c`, "|")
	rng := rand.New(rand.NewPCG(7, 7))
	for range 2000 {
		separator := string(" \t,;"[rng.IntN(4)])
		var text string
		for range 1 + rng.IntN(5) {
			for range rng.IntN(4) {
				text += cells[rng.IntN(len(cells))] + separator
			}
			text += cells[rng.IntN(len(cells))] + "\n"
		}
		if l, err := read(text, []string{"", "", "2"}[rng.IntN(3)]); err == nil && len(l.lineNumbers) != l.Names.Len() {
			t.Fatalf("%q gives %s on the lines %v", text, rowsOf(l), l.lineNumbers)
		}
	}
}

package coverage

import (
	"strings"
	"testing"

	"certus/config"
)

const price = `int price(int total) {
  if (total > 100)
    return scale(total,
      90);
  return total; // MISS
}
int unused(void) { // MISS
  return 0; // MISS
}
`

func priceTwin(t *testing.T, base files, source string) *twin {
	return newTwin(t, base, files{"shop/src/é price.c": source}, config.Suite{Dir: "shop", Coverage: []string{"out/**/*"}})
}

func TestReports(t *testing.T) {
	t.Parallel()
	const lines = "\r\nDA:2,1e3\r\nDA:3,4,checksum\r\nDA:5,0\r\nDA:8,0\r\nend_of_record\r\n"
	const class = `<packages><package><classes><class filename="é price.c"><lines>
		<line number="2" hits="1"/><line number="3" hits="1"/><line number="5" hits="0"/><line number="8" hits="0"/>
		</lines></class></classes></package></packages></coverage>`
	w := priceTwin(t, files{"src/é price.c": "int other;\n"}, price)
	for _, report := range []string{
		"SF:" + w.at.Work + "/shop/src/é price.c" + lines,
		"TN:\nSF:src/é price.c" + lines,
		`<?xml version="1.0"?><coverage><sources><source>` + w.at.Work + `/shop/src</source></sources>` + class,
	} {
		w.repo.Write(files{"shop/out/a/report": report})
		w.wantMarked()
	}

	for report, why := range map[string]string{
		"<coverage>" + class:              "no report that tests.coverage names lists it", // two files fit
		"SF:/usr/src/é price.c" + lines:   "no report that tests.coverage names lists it",
		"SF:src/é price.c\nDA:x,1\n":      "line 2 is not an LCOV record",
		"<report/>":                       "not Cobertura",
		"Lines executed: 100.00% of 4\n ": "neither LCOV nor Cobertura",
	} {
		w.repo.Write(files{"shop/out/a/report": report})
		w.wantNothingRan()
		if got := w.coverage().Unmeasured["shop/src/é price.c"]; !strings.Contains(got, why) {
			t.Errorf("%q: unmeasured %q, want %q", report, got, why)
		}
	}
}

func TestExclusionCommentHidesNothing(t *testing.T) {
	t.Parallel()
	w := priceTwin(t, nil, "int f(int x) {\n  if (x)\n    abort(); // LCOV_EXCL_LINE MISS\n  return 1;\n}\n")
	w.repo.Write(files{"shop/out/lcov": "SF:src/é price.c\nDA:1,1\nDA:2,1\nDA:4,1\n"})
	w.wantMarked()
}

func TestCommittedReportProvesNothing(t *testing.T) {
	t.Parallel()
	w := priceTwin(t, files{"shop/out/lcov": "SF:src/é price.c\nDA:2,1\n"}, price)
	w.wantNothingRan()
	if why := w.coverage().Unmeasured["shop/src/é price.c"]; !strings.Contains(why, "committed") {
		t.Errorf("unmeasured: %q", why)
	}
}

func TestWhatCannotBeMeasuredSaysWhy(t *testing.T) {
	t.Parallel()
	w := newTwin(t, nil, files{"a.rb": "puts 1\n", "b.py": "x = 1\n"})
	got := w.kit.Read(nil)
	if len(got.Ran) > 0 || !strings.Contains(got.Unmeasured["a.rb"], "tests.coverage") || !strings.Contains(got.Unmeasured["b.py"], "not collected") {
		t.Errorf("%+v", got)
	}
}

package generic

import "testing"

// FuzzReport checks that a report is refused, or lists a file.
func FuzzReport(f *testing.F) {
	f.Add([]byte("SF:a.c\nDA:1,0\nDA:2,1e3\nend_of_record\n"))
	f.Add([]byte(`<coverage><packages><package><classes><class filename="a.c"><lines><line number="2" hits="0"/></lines></class></classes></package></packages></coverage>`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if sections, err := parseReport(data); (err == nil) == (len(sections) == 0) {
			t.Errorf("%d sections and the error %v", len(sections), err)
		}
	})
}

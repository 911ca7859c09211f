package verify_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"certus/config"
	"certus/engine/ledger"
	"certus/engine/ledger/verify"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

const entries = "ledger.jsonl"

// tamper runs a property over fresh copies of the kept run. It returns what the rejection must name.
func tamper(t *testing.T, alter func(*rapid.T, fstest.MapFS) string) {
	original, trust := unzip(proof), signer()
	rapid.Check(t, func(t *rapid.T) {
		files := maps.Clone(original)
		wantRejected(t, files, trust, alter(t, files))
	})
}

// anyIndex is uniform, where rapid's own ranges favour their ends.
func anyIndex(t *rapid.T, n int, label string) int {
	return int(rapid.Uint64().Draw(t, label) * 0x9e3779b97f4a7c15 >> 11 % uint64(n))
}

func flip(t *rapid.T, data []byte) []byte {
	data = bytes.Clone(data)
	data[anyIndex(t, len(data), "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
	return data
}

func TestAlteredEntryIsNamed(t *testing.T) {
	tamper(t, func(t *rapid.T, files fstest.MapFS) string {
		lines := slices.Collect(bytes.Lines(files[entries].Data))
		i := anyIndex(t, len(lines), "entry")
		switch rapid.SampledFrom([]string{"change", "drop", "reorder", "repeat", "cut the line", "cut the file"}).Draw(t, "how") {
		case "change":
			lines[i] = flip(t, lines[i])
		case "drop":
			lines = slices.Delete(lines, i, i+1)
		case "reorder":
			j := (i + 1 + anyIndex(t, len(lines)-1, "other")) % len(lines)
			lines[i], lines[j] = lines[j], lines[i]
			i = min(i, j)
		case "repeat":
			lines = slices.Insert(lines, i, lines[i])
			i++
		case "cut the line":
			lines[i] = slices.Concat(lines[i][:anyIndex(t, len(lines[i])-1, "length")], []byte("\n"))
		case "cut the file":
			lines = append(lines[:i], lines[i][:anyIndex(t, len(lines[i]), "length")])
		}
		files[entries] = &fstest.MapFile{Data: bytes.Join(lines, nil)}
		if i == 0 {
			return entries
		}
		return fmt.Sprintf("%s: entry %d", entries, i)
	})
}

func TestAlteredPolicyIsNamed(t *testing.T) {
	tamper(t, func(t *rapid.T, files fstest.MapFS) string {
		data := files[entries].Data
		edit := rapid.SampledFrom([][2]string{
			{`"min_grade":"C"`, `"min_grade":"A"`},
			{`"require_negative_control":true`, `"require_negative_control":false`},
			{`"repeats":`, `"repeats":1`},
			{`"max_open":`, `"max_open": `},
			{`"model_only_claims":"forbid",`, ``},
			{`"http","exec"`, `"exec","http"`},
			{`,"browser","assistant"]`, `]`},
			{`"policy":`, `"ignored":`},
		}).Draw(t, "edit")
		files[entries] = &fstest.MapFile{Data: bytes.Replace(data, []byte(edit[0]), []byte(edit[1]), 1)}
		return "the policy in entry 0"
	})
}

func TestAlteredFileIsNamed(t *testing.T) {
	for _, pattern := range []string{"artifacts/*", "verdicts/*", "keys/*", "ledger.leaves"} {
		t.Run(path.Dir(pattern), func(t *testing.T) {
			tamper(t, func(t *rapid.T, files fstest.MapFS) string {
				names := must(fs.Glob(files, pattern))
				name := rapid.SampledFrom(names).Draw(t, "file")
				other, data := rapid.SampledFrom(names).Draw(t, "other"), files[name].Data
				switch how := rapid.SampledFrom([]string{"change", "change", "drop", "reorder", "truncate", "extend"}).Draw(t, "how"); {
				case how == "drop" && name != "verdicts/2.json":
					// Without its latest verdict a run is simply what it was before that waiver.
					delete(files, name)
				case how == "reorder" && other != name:
					files[name] = files[other]
				case how == "extend" || len(data) == 0:
					files[name] = &fstest.MapFile{Data: slices.Concat(data, []byte("\n"))}
				case how == "truncate":
					files[name] = &fstest.MapFile{Data: data[:anyIndex(t, len(data), "length")]}
				default:
					files[name] = &fstest.MapFile{Data: flip(t, data)}
				}
				return name
			})
		})
	}
}

func TestRunWithNoVerdictIsRejected(t *testing.T) {
	files := unzip(proof)
	delete(files, "verdicts/1.json")
	delete(files, "verdicts/2.json")
	wantRejected(t, files, verify.Trust{}, "has no verdicts/1.json")
}

func TestAnotherSignerIsTold(t *testing.T) {
	files := retell(t, nil, nil)
	wantRejected(t, files, signer(), "verdicts/1.json is signed by the key")
	if report, err := check(files, verify.Trust{Keys: signer().Keys}); err != nil || report.Trusted {
		t.Errorf("got %+v, %v", report, err)
	}
}

// Each of these is well signed, so only recomputing can catch it.
func TestSignedFalsehoodsAreRejected(t *testing.T) {
	each := func(edit func(*record.Entry)) func(*ledger.Broker, *record.Entry) bool {
		return func(_ *ledger.Broker, e *record.Entry) bool { edit(e); return true }
	}
	for naming, files := range map[string]fs.FS{
		"gives the status as VERIFIED, but the evidence gives VERIFIED_WITH_DEBT": retell(t, nil, func(v *record.Verdict) { v.Status = record.Verified }),
		"gives gate.waived as true":          retell(t, nil, func(v *record.Verdict) { v.Gate.Waived = true }),
		"the debt under discounts as absent": retell(t, nil, func(v *record.Verdict) { v.Debt = nil }),
		"the grade of discounted as B":       retell(t, nil, func(v *record.Verdict) { v.Obligations[0].Grade = new(config.GradeB) }),
		"is missing: it was deleted":         retell(t, func(_ *ledger.Broker, e *record.Entry) bool { return e.Artifact == nil }, nil),
		"trial 9 has not begun":              retell(t, each(func(e *record.Entry) { e.Trial *= 9 }), nil),
		"discounted, trial 1, base: the ledger": retell(t, each(func(e *record.Entry) {
			if e.Reading != nil && e.Side == lifecycle.Base {
				e.Reading.Outcome = record.Satisfied
			}
		}), nil),
	} {
		wantRejected(t, files, verify.Trust{}, naming)
	}
}

func TestArtifactsAreStreamed(t *testing.T) {
	const size = 32 << 20
	files := retell(t, func(b *ledger.Broker, e *record.Entry) bool {
		if e.Change != nil {
			b.Put(record.Scope{}, "video", "video/webm", make([]byte, size))
		}
		return true
	}, nil)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(check(files, verify.Trust{}))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/4 {
		t.Errorf("allocated %d bytes to verify an artifact of %d", allocated, size)
	}
}

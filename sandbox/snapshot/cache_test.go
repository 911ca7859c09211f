package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func fill(dir string) error {
	return os.WriteFile(filepath.Join(dir, "disk"), make([]byte, 1<<20), 0o600)
}

func get(t *testing.T, c Cache, key string) *Tier {
	t.Helper()
	tier, err := c.Get(t.Context(), "world", Digest(key), fill)
	if err != nil {
		t.Fatal(err)
	}
	return tier
}

func TestATierIsBuiltOnce(t *testing.T) {
	c := Cache{t.TempDir()}
	var builds, hits atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			tier, err := c.Get(t.Context(), "world", Digest("a"), func(dir string) error { builds.Add(1); return fill(dir) })
			if err != nil {
				t.Error(err)
				return
			}
			defer tier.Release()
			if tier.Hit {
				hits.Add(1)
			}
		})
	}
	if callers.Wait(); builds.Load() != 1 || hits.Load() != 7 {
		t.Errorf("%d builds and %d hits", builds.Load(), hits.Load())
	}
}

func TestAFailedBuildLeavesNothing(t *testing.T) {
	c, broken := Cache{t.TempDir()}, errors.New("broken")
	if _, err := c.Get(t.Context(), "world", Digest("a"), func(dir string) error { return errors.Join(fill(dir), broken) }); !errors.Is(err, broken) {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(c.Dir + "/tiers/*/*"); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestADamagedTierIsRebuilt(t *testing.T) {
	for name, damage := range map[string]func(*Tier) error{
		"truncated": func(tier *Tier) error { return os.Truncate(tier.Dir+"/disk", 5) },
		"removed":   func(tier *Tier) error { return os.Remove(tier.Dir + "/disk") },
		"rewritten": func(tier *Tier) error { return os.Chtimes(tier.Dir+"/disk", time.Time{}, time.Now().Add(time.Hour)) },
		"discarded": func(tier *Tier) error { tier.Discard(); return nil },
	} {
		c := Cache{t.TempDir()}
		first := get(t, c, "a")
		if err := damage(first); err != nil {
			t.Fatal(err)
		}
		if get(t, c, "a").Hit || !get(t, c, "a").Hit {
			t.Errorf("%s: not rebuilt exactly once", name)
		}
	}
}

func TestCollectTakesTheOldestThatIsFree(t *testing.T) {
	c := Cache{t.TempDir()}
	tiers := map[string]*Tier{}
	for i, key := range []string{"held", "old", "new"} {
		tiers[key] = get(t, c, key)
		if err := os.Chtimes(tiers[key].Dir, time.Time{}, time.Unix(int64(i+1), 0)); err != nil {
			t.Fatal(err)
		}
	}
	tiers["old"].Release()
	tiers["new"].Release()
	done, err := c.Collect(5 << 19)
	if err != nil || done.Removed != 1 || done.Kept > 5<<19 {
		t.Fatalf("%+v, %v", done, err)
	}
	for key, tier := range tiers {
		if whole(tier.Dir) == (key == "old") {
			t.Errorf("the wrong thing happened to the %s tier", key)
		}
	}
}

func TestRoomIsMadeFromTheOldestAndNoFurther(t *testing.T) {
	c := Cache{t.TempDir()}
	for _, key := range []string{"a", "b", "c"} {
		get(t, c, key).Release()
	}
	if done, err := c.collect(1<<30, 3<<19); err != nil || done.Removed != 2 {
		t.Errorf("%+v, %v", done, err)
	}
}

func TestCollectForgetsNotesThatNobodyAsksFor(t *testing.T) {
	c, longAgo := Cache{t.TempDir()}, time.Now().Add(-noteLife-time.Hour)
	for _, topic := range []Topic{References, Suites} {
		forgotten, used := c.Note(topic, "forgotten"), c.Note(topic, "used")
		for _, file := range []string{forgotten, used} {
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600), os.Chtimes(file, longAgo, longAgo)); err != nil {
				t.Fatal(err)
			}
		}
		c.Note(topic, "used")
		_, err := c.Collect(1 << 30)
		if left, _ := os.ReadDir(filepath.Dir(used)); err != nil || len(left) != 1 || left[0].Name() != "used" {
			t.Errorf("%s holds %v, %v", topic, left, err)
		}
	}
}

func TestCollectReachesTheCompilersCacheOnceItIsFree(t *testing.T) {
	c := Cache{t.TempDir()}
	compiler, err := c.Compiler(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(compiler.Dir, "object"), make([]byte, 1<<16), 0o600); err != nil {
		t.Fatal(err)
	}
	if done, err := c.Collect(0); err != nil || done.Removed != 0 || done.Kept < 1<<16 {
		t.Errorf("while held: %+v, %v", done, err)
	}
	compiler.Release()
	if done, err := c.Collect(0); err != nil || done.Removed != 1 || done.Kept != 0 {
		t.Errorf("once free: %+v, %v", done, err)
	}
}

func TestAnAuditFindsDamageThatKeepsSizeAndTime(t *testing.T) {
	for offset, damaged := range map[int64]bool{0: true, 40 << 20: true, 40<<20 + 1: false, 20 << 20: true} {
		tier, err := Cache{t.TempDir()}.Get(t.Context(), "world", Digest("a"), func(dir string) error {
			disk := filepath.Join(dir, "disk")
			return errors.Join(os.WriteFile(disk, []byte("start"), 0o600), os.Truncate(disk, 64<<20), poke(disk, 40<<20, 'a'), poke(disk, 40<<20+1, 'x'))
		})
		if err != nil {
			t.Fatal(err)
		}
		disk := filepath.Join(tier.Dir, "disk")
		// A zero written into a hole changes how the file is stored, and not what it holds.
		if err := errors.Join(poke(disk, offset, 'x'), poke(disk, 10<<20, 0)); err != nil || !tier.Intact() {
			t.Fatalf("the stamps changed: %v", err)
		}
		if err := tier.Audit(); (err != nil) != damaged {
			t.Errorf("an x at %d: %v", offset, err)
		}
		tier.Release()
	}
}

func TestEveryHolderLearnsOfDamage(t *testing.T) {
	c := Cache{t.TempDir()}
	first, second := get(t, c, "a"), get(t, c, "a")
	defer first.Release()
	defer second.Release()
	// The clock that stamps files is coarse, so the next copy is told apart by its size.
	larger := func(dir string) error { return errors.Join(fill(dir), os.Truncate(dir+"/disk", 2<<20)) }
	if err := poke(first.Dir+"/disk", 0, 'x'); err != nil {
		t.Fatal(err)
	}
	if first.Discard(); second.Audit() == nil {
		t.Error("it passed an audit once it was discarded")
	}
	rebuilt, err := c.Get(t.Context(), "world", Digest("a"), larger)
	if err != nil {
		t.Fatal(err)
	}
	defer rebuilt.Release()
	if second.Audit() == nil {
		t.Error("it passed an audit once it was replaced")
	}
	if second.Discard(); rebuilt.Audit() != nil || !whole(rebuilt.Dir) {
		t.Error("the sound copy was discarded too")
	}
}

// poke writes one byte, and leaves the file's time as it was.
func poke(path string, offset int64, b byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteAt([]byte{b}, offset)
	return errors.Join(err, f.Close(), os.Chtimes(path, time.Time{}, info.ModTime()))
}

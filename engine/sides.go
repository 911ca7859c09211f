package engine

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"

	"certus/config"
	"certus/engine/change"
	"certus/engine/drive"
	"certus/engine/drive/coverage"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
	"certus/sandbox/service"
	"certus/sandbox/snapshot"
	"certus/sandbox/twin"
)

const (
	// largeCheckout is how many files take about as long to write as a side does to save.
	largeCheckout = 500
	// manyTrials is how many it takes for even the least of checkouts to cost more than that.
	manyTrials = 3
)

// sideKey is equal for twins that are launched alike.
func sideKey(tw Twin, launch twin.Launch) string {
	return snapshot.Digest([]any{tw.Commit, launch.New, launch.Idle, launch.Setup, launch.Tools.Files, launch.Tools.Prepare})
}

// variantOf describes what a claim's layers make of a commit.
func variantOf(own, overlayFrom *change.Tree, c record.Claim, layers []twin.Layer) twin.Variant {
	differs := slices.DeleteFunc(slices.Concat(c.Overlay, c.Settings, c.Grafts), func(name string) bool { return own.Whole().Object(name) == overlayFrom.Whole().Object(name) })
	differs = slices.AppendSeq(differs, maps.Keys(c.Inputs))
	slices.Sort(differs)
	v := twin.Variant{Layers: layers[commitLayers:], Undo: replace(differs, own), Touches: differs}
	if len(differs) > 0 {
		v.Key = snapshot.Digest([]any{overlayFrom.Commit, differs, c.Settings, c.Inputs})
	}
	for _, name := range differs {
		// A file that comes or goes may bring or take the folders above it.
		for name != "." && (!holds(own, name) || !holds(overlayFrom, name)) {
			name = path.Dir(name)
			v.Touches = append(v.Touches, name+"/")
		}
	}
	return v
}

func holds(tree *change.Tree, name string) bool {
	return tree.Whole().Has(name) || tree.Whole().HasFolder(name)
}

// memoOf returns a twin's memo. The change's code runs in all of HEAD's twins, which share
// one. Its tests run in only some of BASE's, and nothing may pass from those to the rest.
func (p *proof) memoOf(tw Twin) *drive.Memo {
	key := memoKey{side: tw.Side}
	if tw.Side == lifecycle.Base {
		key.commit, key.variant = tw.Commit, tw.Variant.Key
	}
	if p.memos == nil {
		p.memos = map[memoKey]*drive.Memo{}
	}
	if p.memos[key] == nil {
		p.memos[key] = &drive.Memo{}
	}
	return p.memos[key]
}

type memoKey struct {
	side            lifecycle.Side
	commit, variant string
}

// watched returns the folders in which a run asks what was read.
func (s *subject) watched() []string {
	changed, removed := s.diff.Head.Delta(s.diff.Base)
	if s.policy.Guards == "affected" {
		changed = s.diff.Head.Whole().Paths()
	}
	return coverage.Folders(append(changed, removed...))
}

// share lets a trial's twins be forks of their sides, where that saves work. All do or none, so that they stay alike.
func (g *guests) share(t Trial, launches []twin.Launch, sides []*side) {
	primers := primersOf(t.Twins[0].Plan)
	hasMigration := len(service.Migrations(g.env, func(string) bool { return true })) > 0
	isDear := len(g.env.Build) > 0 || t.Twins[0].Setup || hasMigration || len(primers) > 0 || len(g.diff.Head.Whole().Paths()) > largeCheckout
	shares := t.Ready || isDear && t.Later > 0 || t.Later >= manyTrials
	for i, tw := range t.Twins {
		launches[i].Sharing = twin.Sharing{Key: sideKey(tw, launches[i]), Variant: tw.Variant, Ready: t.Ready}
		shares = shares || g.sides.Has(launches[i].Sharing.Key)
	}
	for i := 0; shares && i < len(launches); i++ {
		if launches[i].Sharing.Sides = &g.sides; len(primers) > 0 {
			launches[i].Sharing.Prime = func(ctx context.Context) { prime(ctx, sides[i].Twin, primersOf(sides[i].given.Plan)) }
		}
	}
}

// primersOf returns the commands that compile a plan's tests without running them.
func primersOf(plan []config.Step) (primers []twin.Command) {
	for _, step := range plan {
		if step.Tests == nil {
			continue
		}
		s := step.Tests.Suite
		if run := lang.Prime(languages.Runner(s.Runner), *step.Tests); run != "" {
			primers = append(primers, twin.Command{Run: run, Dir: s.Dir, Env: s.Env})
		}
	}
	return primers
}

func prime(ctx context.Context, t *twin.Twin, primers []twin.Command) {
	ctx, cancel := context.WithTimeout(ctx, t.Patience(drive.TestsTimeout))
	defer cancel()
	for _, c := range primers {
		_, _ = t.Exec(ctx, c, io.Discard, io.Discard) // The tests meet the same trouble, and report it.
	}
}

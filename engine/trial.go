package engine

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"certus/config"
	"certus/engine/change"
	"certus/engine/drive"
	"certus/engine/drive/coverage"
	"certus/engine/lang/probe"
	"certus/engine/ledger"
	"certus/engine/plan/suite"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/twin"
)

// Stage is where a run's trials take place.
type Stage interface {
	// Perform makes the twins, drives the plan on each and records what they showed.
	// Trouble with a twin is recorded too, and is no error. Several may be performed at once.
	Perform(ctx context.Context, t Trial) error
}

// Setting is what the trials of one run share.
type Setting struct {
	Env    *config.Env
	Diff   *change.Diff
	Broker *ledger.Broker
}

// Trial is one performance of a plan.
type Trial struct {
	Number int
	Twins  []Twin
	// Inputs are the files that Certus made for the plan.
	Inputs map[string][]byte
	// Ready lets the twins be forks of a side whose services are already running.
	// That is quick, and such forks share their processes' random seeds.
	Ready bool
	// Later counts the trials that are expected after it, whose twins can be readied.
	Later int
}

// Twin is what one twin of a trial gets.
type Twin struct {
	Side lifecycle.Side
	Plan []config.Step
	// Layers make its workspace. Twins have equally many.
	Layers []twin.Layer
	// Commit is the one whose tree they start from, and Variant what they make of it.
	Commit  string
	Variant twin.Variant
	// Watch holds the folders in which reads may be asked about.
	Watch []string
	// New names the services that its tree may not have.
	New []string
	// Setup says that the world's setup is out of date.
	Setup bool
	// Kit replaces the coverage kit, if it is set.
	Kit func(probe.Layout) probe.Kit
	// Switches are written just before the plan, by their paths in the layout's Scratch.
	Switches map[string][]byte
	// Memo is shared with the twins that may trust what it compiles.
	Memo *drive.Memo
	// Done may be called once the twin has no more to do, to make room for another.
	Done func()
}

// Meter returns what instruments the twin, given the run's own meter.
func (tw Twin) Meter(usual coverage.Meter) coverage.Meter {
	if tw.Kit != nil {
		usual.Kit = tw.Kit(usual.Layout())
	}
	return usual
}

// SwitchFiles returns the switches by absolute path.
func (tw Twin) SwitchFiles(at probe.Layout) map[string][]byte {
	files := map[string][]byte{}
	for name, content := range tw.Switches {
		files[path.Join(at.Scratch, name)] = content
	}
	return files
}

// openTrial opens a scheduled trial in the ledger, and says what the stage is to do.
func (p *proof) openTrial(t *trial, number, later int) (Trial, error) {
	c := t.claim
	inputs, err := p.planInputs(c)
	if err != nil {
		return Trial{}, err
	}
	p.broker.Append(record.Entry{Scope: record.Scope{Trial: number}, Fork: &record.Fork{Claim: c.ID, Round: c.Round, Repeat: t.repeat, Sample: t.sample, Switch: t.switched(), Search: t.search}})
	first := p.trees[t.twins[0].tree]
	setup := slices.ContainsFunc(t.twins, func(tw checkout) bool { return p.needsSetup(p.trees[tw.tree]) })
	staged := Trial{Number: number, Inputs: inputs, Later: later}
	for _, tw := range t.twins {
		own := p.trees[tw.tree]
		given := Twin{Side: tw.side, Plan: c.Plan, Setup: setup, Layers: p.layers(first, own, p.trees[tw.overlayFrom], c, inputs)}
		given.Commit, given.Variant, given.Watch = tw.tree, variantOf(own, p.trees[tw.overlayFrom], c, given.Layers), p.watched()
		given.Memo = p.memoOf(given)
		if tw.side == lifecycle.Base {
			if given.New = p.newServices(own); c.Listing != nil {
				given.Plan = c.Listing
			}
		}
		staged.Twins = append(staged.Twins, given)
	}
	if t.mutant != nil {
		p.switchOn(&staged, *t.mutant)
	}
	if t.equip != nil {
		t.equip(&staged)
	}
	return staged, nil
}

func (p *proof) planInputs(c record.Claim) (map[string][]byte, error) {
	inputs := map[string][]byte{}
	for name, blob := range c.Inputs {
		r, err := p.broker.Open(blob)
		if err != nil {
			return nil, err
		}
		inputs[name], err = io.ReadAll(r)
		if err := errors.Join(err, r.Close()); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// commitLayers is how many of a twin's layers make its commit's checkout.
const commitLayers = 3

// layers gives every twin the same operations: the first twin's tree, one delta
// (empty for that twin), its .git, the overlay, the runners' settings, and the grafts with the plan's inputs.
func (s *subject) layers(first, own, overlayFrom *change.Tree, c record.Claim, inputs map[string][]byte) []twin.Layer {
	changed, removed := own.Whole().Delta(first.Whole())
	layers := []twin.Layer{
		{Archive: archive(first, first.Whole().Paths())},
		{Remove: removed, Archive: archive(own, changed)},
		{Remove: []string{".git"}, Archive: own.TarGit},
	}
	if len(c.Overlay)+len(c.Grafts) > 0 {
		layer := replace(c.Overlay, overlayFrom)
		if own != overlayFrom {
			// A build that compiles the other commit's tests may fail for what this one lacks.
			layer.Undo = new(replace(slices.Concat(c.Overlay, c.Grafts), own))
		}
		layers = append(layers, layer)
	}
	if len(c.Settings) > 0 {
		settings := map[string][]byte{}
		for _, name := range c.Settings {
			if text := suite.Settings(s.env, name, own, overlayFrom); text != nil {
				settings[name] = text
			}
		}
		layers = append(layers, twin.Layer{Archive: machine.Files(settings)})
	}
	if len(inputs)+len(c.Grafts) > 0 {
		layers = append(layers, twin.Layer{Archive: func(ctx context.Context, w io.Writer) error {
			return machine.Files(suite.Grafted(ctx, s.diff, own, overlayFrom, c.Grafts, inputs))(ctx, w)
		}})
	}
	return layers
}

// replace makes the paths as the tree has them.
func replace(paths []string, tree *change.Tree) twin.Layer {
	present := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !tree.Whole().Has(path) })
	return twin.Layer{Remove: paths, Archive: archive(tree, present)}
}

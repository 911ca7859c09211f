package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/sandbox/datastore"
	"certus/sandbox/environ"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/wire"
)

// startDatastores starts either those that await setup, or the others.
func (b builder) startDatastores(afterSetup bool) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, s := range b.datastores {
			if s.AwaitsSetup() != afterSetup {
				continue
			}
			bounded, cancel := context.WithTimeout(ctx, b.Patience(machine.DatastoreTimeout))
			err := b.startDatastore(bounded, s)
			cancel()
			if err != nil {
				return b.datastoreFailure(ctx, s, err)
			}
		}
		return nil
	}
}

func (b builder) datastoreFailure(ctx context.Context, s datastore.Instance, err error) error {
	failure := machine.Classify(ctx, fmt.Errorf("the datastore %s did not start: %w", s.Name, err), lifecycle.DatastoreFailed, s.Line)
	if logs, _ := b.m.Collect(ctx, []string{s.Log()}); len(logs) == 1 {
		var end machine.Tail
		_, _ = end.Write(logs[0].Data)
		failure.Processes = append(failure.Processes, lifecycle.Postmortem{Name: s.Name, Command: string(s.Kind), Line: s.Line, Stderr: end.String()})
	}
	return failure
}

func (b builder) startDatastore(ctx context.Context, s datastore.Instance) error {
	step := func(shown string, c wire.Command) error {
		return b.m.Provision(ctx, machine.Job{Name: s.Name, Shown: shown, Command: c, Line: s.Line, Reason: lifecycle.DatastoreFailed}, b.emit)
	}
	server := b.system(wire.Daemon, s.VersionCommand())
	if i := slices.IndexFunc(b.servers, func(own serverImage) bool { return own.datastore == s.Name }); i >= 0 {
		own := b.servers[i]
		if err := b.m.Chore(ctx, wire.Request{Mount: &own.mount}); err != nil {
			return err
		}
		server.Root, server.Env = own.mount.Root(), environ.System(own.env).List()
	}
	if s.Kind != config.SQLite {
		if err := step("start "+string(s.Kind), b.system(wire.Root, s.Prepare())); err != nil {
			return err
		}
	}
	if err := b.checkServer(ctx, s, server); err != nil {
		return err
	}
	if s.Kind != config.SQLite {
		server.Run, server.Log = s.Serve(), s.Log()
		if _, err := b.m.Exec(ctx, server, io.Discard, io.Discard); err != nil {
			return err
		}
		if err := b.m.AwaitPort(ctx, s.Port); err != nil {
			return err
		}
	}
	if err := step("create the database", b.system(wire.App, s.Create())); err != nil {
		return err
	}
	return b.callAll(ctx, s.Open())
}

func (b builder) callAll(ctx context.Context, calls []wire.StoreCall) error {
	for _, call := range calls {
		reply, err := b.m.Datastore(ctx, call)
		if err != nil {
			return err
		}
		if reply.Refusal != "" {
			return errors.New(reply.Refusal)
		}
	}
	return nil
}

// checkServer asks for the version, if one is wanted or the server is not of Certus's own installing.
func (b builder) checkServer(ctx context.Context, s datastore.Instance, ask wire.Command) error {
	if s.Version == "" && s.Kind != config.MongoDB {
		return nil
	}
	var said machine.Tail
	exit, err := b.m.Exec(ctx, ask, &said, &said)
	if err != nil {
		return err
	}
	if failure := judgeServer(s, exit, said.String()); failure != nil {
		return failure
	}
	return nil
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

// judgeServer refuses a server that cannot run, and will not stand one version in for another.
func judgeServer(s datastore.Instance, exit wire.Exit, said string) *lifecycle.BootFailure {
	refuse := func(remedy, format string, args ...any) *lifecycle.BootFailure {
		failure := lifecycle.Blocked(lifecycle.DatastoreFailed, s.Line, format, args...)
		failure.Remedy = cmp.Or(remedy, failure.Remedy)
		return failure
	}
	switch has := versionNumber.FindString(said); {
	case s.Kind == config.MongoDB && exit.Signal == "SIGILL":
		return refuse("Give the datastore `image: mongo:4.4`, or ask the operator for a host with AVX. Emulation has it from QEMU 7.2.",
			"%s: MongoDB 5 and later need a processor with AVX, and this guest's lacks it", s.Name)
	case s.Kind == config.MongoDB && exit.Code != 0:
		return refuse("Give the datastore an image that has the server, as in `image: mongo:8.0`, or have setup put mongod in ~/.local/bin.",
			"%s has no mongod that runs: %s", s.Name, cmp.Or(strings.TrimSpace(said), machine.DescribeExit(exit)))
	case s.Version != "" && !strings.HasPrefix(has+".", s.Version+"."):
		return refuse("", "%s asks for %s %s, and the image's release has %s: change the release, or the version", s.Name, s.Kind, s.Version, cmp.Or(has, "none"))
	default:
		return nil
	}
}

func (b builder) seed(ctx context.Context) error {
	for _, inputs := range b.recipe.Seeds {
		if err := b.m.Unpack(ctx, wire.Unpack{Dir: wire.Workspace}, inputs.Archive); err != nil {
			return err
		}
	}
	for _, s := range b.datastores {
		j := machine.Job{Name: "seed " + s.Name, Command: b.repository(s.Seed.Run), Line: s.Line, Reason: lifecycle.SeedFailed}
		switch {
		case s.Seed.File != "" && s.Kind == config.MongoDB:
			if err := b.loadDocuments(ctx, s); err != nil {
				return machine.Classify(ctx, fmt.Errorf("%s (%s): %w", j.Name, s.Seed.File, err), j.Reason, j.Line)
			}
			continue
		case s.Seed.File != "":
			j.Command.Run, j.Shown = s.Load(), s.Seed.File
		case s.Seed.Run == "":
			continue
		}
		if err := b.m.Provision(ctx, j, b.emit); err != nil {
			return err
		}
	}
	return nil
}

// globSyntax matches what a file's name must escape to be a glob of itself.
var globSyntax = regexp.MustCompile(`[][*?{}\\]`)

func (b builder) loadDocuments(ctx context.Context, s datastore.Instance) error {
	files, err := b.m.Collect(ctx, []string{globSyntax.ReplaceAllString(path.Join(wire.Workspace, s.Seed.File), `\$0`)})
	if err != nil || len(files) != 1 {
		return cmp.Or(err, errors.New("there is no such file"))
	}
	calls, err := s.LoadDocuments(files[0].Data)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, b.Patience(10*machine.DatastoreTimeout))
	defer cancel()
	return b.callAll(ctx, calls)
}

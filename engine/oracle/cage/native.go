package cage

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"certus/engine/oracle/admit"
	"certus/engine/oracle/builtin"
	"certus/engine/record"
)

// Guests provides throwaway virtual machines.
type Guests interface {
	// Throwaway boots a Debian guest that has the packages and no network, and runs
	// a shell command there as an unprivileged user, in a read-only folder of the
	// files. It returns the standard output and destroys the guest.
	Throwaway(ctx context.Context, packages []string, files map[string][]byte, command string) ([]byte, error)
}

//go:embed supervisor.py
var supervisor []byte

// supervision is what the supervisor prints.
type supervision struct {
	Lock    []string                  `json:"lock"`
	Outputs map[string]builtin.Output `json:"outputs"`
}

// Freeze resolves a native checker's packages, and the interpreter, to the
// versions that a guest gets.
func Freeze(ctx context.Context, guests Guests, packages []string) ([]string, error) {
	r, err := supervise(ctx, guests, record.Oracle{Lock: packages}, nil)
	if err != nil {
		return nil, err
	}
	for _, entry := range packages {
		if strings.Contains(entry, "=") && !slices.Contains(r.Lock, entry) {
			return nil, fmt.Errorf("the lock asks for %s, and the guest has %s", entry, strings.Join(r.Lock, " "))
		}
	}
	return r.Lock, nil
}

// RunNative takes a job's one task, a native checker's, through a fresh guest.
// Evidence is decoded, and the checker's reports are read, in the cage.
func RunNative(ctx context.Context, guests Guests, job Job, blobs record.Blobs) (Result, error) {
	result, err := Run(ctx, job, blobs)
	if err != nil || len(result.Tasks[0].Wanted) == 0 {
		return result, err
	}
	task := job.Tasks[0]
	r, err := supervise(ctx, guests, task.Oracle, result.Tasks[0].Wanted)
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case err != nil:
		return Result{}, &StoppedError{err.Error()}
	case !slices.Equal(r.Lock, task.Oracle.Lock):
		return Result{}, &StoppedError{"the guest's packages are not those of the checker's frozen lock"}
	}
	task.Outputs = r.Outputs
	job.Tasks = []Task{task}
	if result, err = Run(ctx, job, blobs); err == nil && len(result.Tasks[0].Wanted) > 0 {
		err = &StoppedError{"the checker's guest did not answer every case"}
	}
	return result, err
}

func supervise(ctx context.Context, guests Guests, o record.Oracle, cases map[string]builtin.Case) (supervision, error) {
	var r supervision
	if guests == nil {
		return r, errors.New("a native checker needs a guest, and none can be had here")
	}
	packages := []string{"python3"}
	for _, entry := range o.Lock {
		name, _, _ := strings.Cut(entry, "=")
		packages = append(packages, name)
	}
	slices.Sort(packages)
	packages = slices.Compact(packages)
	settings, _ := json.Marshal(struct { // strings and numbers always encode
		Packages, Environment             []string
		Clock, Seconds, Memory, MaxOutput int
		Seccomp                           []byte
	}{packages, admit.Environment(), frozenAt, int(DefaultCPU.Seconds()), MaxMemory, builtin.MaxOutput, amd64.refuseSockets()})
	files := map[string][]byte{"supervisor.py": supervisor, "settings.json": settings, "checker.py": []byte(o.Source)}
	for digest, c := range cases {
		for name, data := range c {
			files["cases/"+digest+"/"+name] = data
		}
	}
	out, err := guests.Throwaway(ctx, packages, files, "python3 -I supervisor.py")
	if err == nil {
		err = json.Unmarshal(out, &r)
	}
	if err != nil {
		return r, fmt.Errorf("the checker's guest failed: %w", err)
	}
	return r, nil
}

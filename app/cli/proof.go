package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"certus/engine"
	"certus/engine/change"
	"certus/engine/change/remote"
	"certus/engine/oracle"
	"certus/engine/oracle/model"
	"certus/sandbox/egress"
	"certus/sandbox/gauge"
	"certus/sandbox/image"
	"certus/sandbox/world"
	"certus/scm/ci"
)

// engineFlags are the operator's choices, for every command that boots guests.
type engineFlags struct {
	AllowEmulation bool              `help:"Without usable KVM, run guests under emulation. It is slower, and the verdict says so."`
	Slowdown       int               `placeholder:"N" help:"Multiply every timeout in a guest by N, from 1 to 100, on a slow host. The default is 1, or 5 under emulation."`
	Var            map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"Supply a variable that env.yaml requires."`
	Secret         []string          `placeholder:"NAME" help:"Grant a secret, taking its value from this environment."`
	EgressAllow    []string          `placeholder:"HOST[:PORT]" help:"Let setup and build reach only these hosts. A host may hold *."`
	EgressPrivate  []string          `placeholder:"CIDR" help:"Let setup and build reach these addresses, though they are not public."`
	Registry       map[string]string `mapsep:"none" placeholder:"HOST=VARIABLE" help:"Take a registry's credential, TOKEN or USER:PASSWORD, from a variable of this environment."`
	ImageMirror    image.Mirror      `env:"CERTUS_IMAGE_MIRROR" placeholder:"HOST[/PATH]" help:"Take Docker Hub's images from this registry."`
	Quiet          bool              `short:"q" help:"Show no progress."`
}

func (f engineFlags) newEngine() (*engine.Engine, error) {
	if f.Slowdown < 0 || f.Slowdown > 100 {
		return nil, fmt.Errorf("--slowdown: %d is not from 1 to 100", f.Slowdown)
	}
	options := engine.Options{Version: Version, Sandbox: world.Options{
		AllowEmulation: f.AllowEmulation,
		Slowdown:       f.Slowdown,
		Egress:         egress.Policy{Allow: f.EgressAllow, Private: f.EgressPrivate},
		Registries:     map[string]egress.Credential{},
		Mirror:         f.ImageMirror,
	}}
	for host, name := range f.Registry {
		value, err := fromEnvironment("--registry", name)
		if err != nil {
			return nil, err
		}
		credential := egress.Credential{Token: value}
		if user, password, ok := strings.Cut(value, ":"); ok {
			credential = egress.Credential{Username: user, Password: password}
		}
		options.Sandbox.Registries[host] = credential
	}
	var err error
	if options.Data, options.Cache, err = bothDirs(); err != nil {
		return nil, err
	}
	asker, err := model.FromEnv(os.Getenv)
	if err != nil {
		return nil, err
	}
	options.Assessor = oracle.New(oracle.Options{Cache: options.Cache, Model: asker})
	return engine.New(options)
}

// fromEnvironment keeps secrets off the command line, where anyone can read them.
func fromEnvironment(flag, name string) (string, error) {
	if before, _, ok := strings.Cut(name, "="); ok {
		return "", fmt.Errorf("%s takes only a name: export %s first", flag, before)
	}
	value, ok := os.LookupEnv(name)
	if !ok {
		return "", fmt.Errorf("%s: the variable %s is not set", flag, name)
	}
	return value, nil
}

// prove makes one run.
func (f engineFlags) prove(ctx context.Context, term terminal, req engine.Request) (result *engine.Result, err error) {
	err = f.withEngine(ctx, term, req, func(ctx context.Context, e *engine.Engine, req engine.Request) (err error) {
		result, err = e.Prove(ctx, req)
		return err
	})
	return result, err
}

// withEngine gives a request the flags' grants, and shows its progress on standard error.
func (f engineFlags) withEngine(ctx context.Context, term terminal, req engine.Request, use func(context.Context, *engine.Engine, engine.Request) error) error {
	req.Variables, req.Secrets = f.Var, map[string]string{}
	req.Unattended = os.Getenv("CI") == "true"
	for _, name := range f.Secret {
		value, err := fromEnvironment("--secret", name)
		if err != nil {
			return err
		}
		req.Secrets[name] = value
	}
	if !f.Quiet {
		shown := newDisplay(term.err)
		stop := shown.start()
		defer stop()
		ctx, req.Progress = gauge.Watch(ctx, shown.gauge), shown.entry
	}
	e, err := f.newEngine()
	if err != nil {
		return err
	}
	_, cache, err := bothDirs()
	if err != nil {
		return err
	}
	if req.Repository == "" {
		if req.TrustDomain, err = remote.Identity(ctx, req.Dir); err != nil {
			return err
		}
	}
	fetcher := remote.New(remote.Options{
		Origin: remote.OriginOf(req.Dir), Egress: egress.Policy{Allow: f.EgressAllow, Private: f.EgressPrivate},
		Cache: filepath.Join(cache, "supplies"), Bytes: change.MaxTreeBytes, Time: 30 * time.Minute,
	})
	defer fetcher.Close()
	req.Fetcher = fetcher
	return use(ctx, e, req)
}

// changeFlags say which repository to prove, and what to take from outside it.
type changeFlags struct {
	Repo   string `default:"." placeholder:"DIR" help:"The git repository."`
	Env    string `placeholder:"FILE" help:"Use this file in place of .certus/env.yaml."`
	Policy string `placeholder:"FILE" help:"Policy defaults, under the target branch's .certus/policy.yaml."`
}

func (f changeFlags) request() (req engine.Request, err error) {
	if req.Dir, err = filepath.Abs(f.Repo); err != nil {
		return req, err
	}
	if f.Env != "" {
		req.EnvName = f.Env
		if req.Env, err = os.ReadFile(f.Env); err != nil {
			return req, fmt.Errorf("--env: %w", err)
		}
	}
	if f.Policy != "" {
		if req.PolicyDefaults, err = os.ReadFile(f.Policy); err != nil {
			return req, fmt.Errorf("--policy: %w", err)
		}
	}
	return req, nil
}

func writeJSON(w io.Writer, v any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := w.Write(ci.InertJSON(encoded.Bytes()))
	return err
}

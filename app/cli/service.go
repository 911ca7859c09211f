package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"certus/app/server"
	"certus/config"
	"certus/engine"
	"certus/engine/oracle"
	"certus/engine/oracle/model"
	"certus/sandbox/egress"
	"certus/sandbox/image"
	"certus/sandbox/libvirt"
	"certus/sandbox/world"
)

type serveCommand struct {
	ServerFile
	NoWorker bool `help:"Prove nothing on this host, and leave that to certus worker."`
}

func (c *serveCommand) Run(ctx context.Context, term terminal) error {
	settings, err := c.read()
	if err != nil {
		return err
	}
	return runServer(ctx, term, settings, settings.Listen, !c.NoWorker)
}

type workerCommand struct{ ServerFile }

func (c *workerCommand) Run(ctx context.Context, term terminal) error {
	settings, err := c.read()
	if err != nil {
		return err
	}
	return runServer(ctx, term, settings, "", true)
}

func runServer(ctx context.Context, term terminal, settings *config.Server, address string, proves bool) error {
	hurry, stop := onSecondSignal(ctx)
	defer stop()
	options := server.Options{Config: settings, Log: newLog(term, settings.Log), Out: term.out}
	var err error
	if options.Data, options.Cache, err = bothDirs(); err != nil {
		return err
	}
	if proves {
		e, err := serverEngine(settings, options.Data, options.Cache)
		if err != nil {
			return err
		}
		options.Prover = e
		if err := libvirt.CheckKVM(); err != nil && !settings.Isolation.AllowEmulation {
			options.Log.Warn("every run here will be BLOCKED: see certus doctor, or set isolation.allow_emulation", "error", err)
		}
	}
	s, err := server.New(ctx, options)
	if err != nil {
		return err
	}
	defer s.Close()
	var listeners [2]net.Listener
	for i, address := range []string{address, settings.MetricsListen} {
		if address != "" {
			if listeners[i], err = net.Listen("tcp", address); err != nil {
				return fmt.Errorf("%w; the server's file sets the addresses, as listen and metrics_listen", err)
			}
			defer listeners[i].Close()
		}
	}
	options.Log.Info("certus started", "version", Version, "data", options.Data, "cache", options.Cache, "proves", proves)
	return s.Run(ctx, hurry, listeners[0], listeners[1])
}

// onSecondSignal returns a context that outlasts ctx, which the first signal ends.
func onSecondSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	second, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		signalled, stop := signal.NotifyContext(second, os.Interrupt, syscall.SIGTERM)
		defer stop()
		<-signalled.Done()
		cancel()
	})
	return second, cancel
}

func newLog(term terminal, settings config.LogSettings) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(settings.Level)) // the file's reader admits only levels
	options := &slog.HandlerOptions{Level: level}
	if settings.Format == "text" {
		return slog.New(slog.NewTextHandler(term.err, options))
	}
	return slog.New(slog.NewJSONHandler(term.err, options))
}

func serverGuests(settings *config.Server) world.Options {
	guests := world.Options{
		AllowEmulation: settings.Isolation.AllowEmulation,
		Slowdown:       settings.Isolation.Slowdown,
		Egress:         egress.Policy{Allow: settings.Egress.Allow, Private: settings.Egress.Private},
		Registries:     map[string]egress.Credential{},
		Mirror:         image.Mirror(settings.ImageMirror),
	}
	for host, r := range settings.Registries {
		guests.Registries[host] = egress.Credential{Username: r.Username, Password: r.Password.Value, Token: r.Token.Value}
	}
	return guests
}

func serverEngine(settings *config.Server, data, cache string) (*engine.Engine, error) {
	oracles := oracle.Options{Cache: cache}
	if settings.Model != nil {
		var err error
		if oracles.Model, err = model.New(*settings.Model); err != nil {
			return nil, err
		}
	}
	return engine.New(engine.Options{Data: data, Cache: cache, Version: Version, Sandbox: serverGuests(settings), Assessor: oracle.New(oracles)})
}

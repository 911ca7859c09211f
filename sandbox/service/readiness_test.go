package service

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"certus/config"
	"certus/sandbox/lifecycle"
	"certus/sandbox/wire"
)

// scripted is a guest whose one service prints some text, may listen, and runs on.
type scripted struct {
	Guest
	prints  string
	listens bool
}

func (g scripted) Serve(ctx context.Context, _ string, _ config.Service, stdout, _ io.Writer) (wire.Exit, error) {
	_, _ = io.WriteString(stdout, g.prints)
	<-ctx.Done()
	return wire.Exit{}, ctx.Err()
}

func (g scripted) AwaitPort(ctx context.Context, _ int) error {
	if !g.listens {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (g scripted) Dial(context.Context, int) (net.Conn, error) {
	if !g.listens {
		return nil, errors.New("refused")
	}
	conn, _ := net.Pipe()
	return conn, nil
}

func (scripted) Patience(d time.Duration) time.Duration { return d }

func TestAPortAndALineAreBothAwaited(t *testing.T) {
	for _, declared := range []string{"port: 80, ready: {log: ^up$}", "ready: {port: 80, log: ^up$}"} {
		for _, g := range []scripted{{prints: "up\n"}, {listens: true}, {prints: "up\n", listens: true}, {prints: "up\nup\n", listens: true}} {
			env, err := config.ParseEnv("env.yaml", []byte("image: {debian: bookworm}\nservices: {api: {run: x, "+declared+"}}"))
			if err != nil {
				t.Fatal(err)
			}
			wantReady := g.listens && g.prints != ""
			if api := env.Services["api"]; !wantReady {
				api.Ready.Timeout = config.Duration(50 * time.Millisecond)
				env.Services["api"] = api
			}
			var again atomic.Bool
			s, err := Supervise(g, env, nil, nil, func(e lifecycle.Event) {
				if e.Process != nil && e.Process.Health == lifecycle.ReadyAgain {
					again.Store(true)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			err = s.AwaitReady(t.Context())
			s.Stop()
			if (err == nil) != wantReady || err != nil && !strings.Contains(err.Error(), "a line matching ^up$ and port 80") {
				t.Errorf("%s, %+v: %v", declared, g, err)
			}
			if again.Load() != (strings.Count(g.prints, "up") > 1) {
				t.Errorf("%s, %+v: ready again is %t", declared, g, again.Load())
			}
		}
	}
}

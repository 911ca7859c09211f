// Package cli is the certus command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"certus/engine/record"
)

// Version is set when the program is linked.
var Version = "dev"

type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	ProofCommands
	HistoryCommands
	SetupCommands
	RecordCommands
	ViewCommands
	ServiceCommands
	OracleCommands
}

// terminal is where a command writes: results to out, progress to err.
type terminal struct {
	out, err io.Writer
}

// exitCode ends a command that has already said all it has to.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// verdictExit is the error that gives a verdict its specified exit code.
func verdictExit(status record.Status) error {
	switch status {
	case record.Verified, record.VerifiedWithDebt:
		return nil
	case record.Failed:
		return exitCode(2)
	case record.Inconclusive:
		return exitCode(3)
	default:
		return exitCode(4)
	}
}

// Main runs one command and returns its exit code. Only verdicts exit 2, 3 or 4.
func Main(args []string, stdout, stderr io.Writer) (code int) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case exitCode:
			code = int(r)
		default:
			fmt.Fprintf(stderr, "certus: internal error: %v\n%s", r, debug.Stack())
			code = 1
		}
	}()
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()

	err := dispatch(ctx, args, terminal{stdout, stderr})
	if exit, ok := errors.AsType[exitCode](err); ok {
		return int(exit)
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "certus: interrupted")
	default:
		fmt.Fprintln(stderr, "certus:", err)
	}
	return 1
}

func dispatch(ctx context.Context, args []string, term terminal) error {
	parser := kong.Must(&commands{},
		kong.Name("certus"),
		kong.Description("Prove a change by running it beside its base in two virtual machines."),
		kong.Writers(term.out, term.err),
		kong.Exit(func(code int) { panic(exitCode(min(code, 1))) }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"version": "certus " + Version},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(term),
	)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see certus --help)", err)
	}
	return command.Run()
}

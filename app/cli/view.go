package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"certus/engine/ledger"
	"certus/engine/replay"
	"certus/sandbox/lifecycle"
	"certus/web"
	"certus/web/access"
)

type replayCommand struct {
	ID   string         `arg:"" name:"run" help:"A run's ID, or the start of one."`
	Side lifecycle.Side `default:"head" enum:"base,head" help:"The twin to project: base or head."`
	Out  string         `placeholder:"FILE" xor:"output" help:"Write the export: one page if FILE ends in .html, otherwise a zip archive of the page and its objects."`
	At   *time.Duration `placeholder:"TIME" xor:"output" help:"Say what each lane shows this long into the run, as in 12.5s."`
	JSON bool           `xor:"output" help:"Print the manifest."`
}

func (c *replayCommand) Run(term terminal, folder *ledger.Folder) error {
	stored, err := folder.Load(c.ID)
	if err != nil {
		return err
	}
	bundle, err := web.Project(stored, c.Side)
	if err != nil {
		return fmt.Errorf("run %s: %w", stored.Run.Header.Run, err)
	}
	for _, disagreement := range bundle.Manifest.Disagreements {
		fmt.Fprintf(term.err, "This view is inconclusive, and the verdict untouched. %q\n", disagreement)
	}
	switch {
	case c.JSON:
		_, err = fmt.Fprintf(term.out, "%s\n", bundle.Encoded)
		return err
	case c.Out != "":
		if err := exportBundle(c.Out, bundle); err != nil {
			return fmt.Errorf("export to %s: %w", c.Out, err)
		}
		_, err = fmt.Fprintf(term.out, "sha256:%s  %s\n", bundle.Digest, c.Out)
		return err
	default:
		return printLanes(term.out, bundle, c.At)
	}
}

// exportBundle leaves an older file in place unless the new one is whole.
func exportBundle(path string, bundle *replay.Bundle) error {
	export := web.ExportZip
	if strings.EqualFold(filepath.Ext(path), ".html") {
		export = web.Export
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	return ledger.ReplaceFile(path, func(w io.Writer) error { return export(w, bundle) })
}

func printLanes(w io.Writer, bundle *replay.Bundle, at *time.Duration) error {
	m := bundle.Manifest
	fmt.Fprintf(w, "Bundle sha256:%s\nProjector %d, %s of run %s, %s long, visual fidelity %s\n\n",
		bundle.Digest, m.Projector, strings.ToUpper(string(m.Side)), m.Run, time.Duration(m.Duration/1000)*time.Millisecond, m.Fidelity.Level)
	table := newTable(w)
	for _, lane := range m.Lanes {
		fmt.Fprintf(table, "%s\t%s\n", lane.Name, describeLane(bundle, lane, at))
	}
	return table.Flush()
}

func describeLane(bundle *replay.Bundle, lane replay.Lane, at *time.Duration) string {
	if lane.Absent != "" {
		return "absent\t" + lane.Absent
	}
	if at == nil {
		items := 0
		for _, segment := range lane.Segments {
			items += segment.Items
		}
		return fmt.Sprintf("present\titems: %d", items)
	}
	answer, item := bundle.Seek(lane.Name, at.Microseconds())
	if answer != replay.Frame {
		return string(answer) + "\t"
	}
	return fmt.Sprintf("%s\tentry %d: %s %.100q", answer, item.Preimage[0], item.Kind, strings.TrimSpace(item.Label+" "+item.State))
}

// serveRun serves a data folder's pages on loopback until ctx ends, and prints the
// link to one run, or to the list if runID is empty.
func serveRun(ctx context.Context, term terminal, folder *ledger.Folder, runID string) error {
	path := "/"
	if runID != "" {
		dir, err := folder.Dir(runID)
		if err != nil {
			return err
		}
		path = "/runs/" + filepath.Base(dir)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	token := access.NewToken()
	server := &http.Server{
		Handler:           web.New(web.Options{Runs: web.Local(folder), Access: token, Log: slog.New(slog.NewTextHandler(term.err, nil))}),
		ReadHeaderTimeout: 10 * time.Second,
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	fmt.Fprintf(term.out, "http://%s%s?token=%s\n", listener.Addr(), path, token.Secret)
	fmt.Fprintln(term.err, "Open the link in a browser. Press Ctrl-C to stop.")
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

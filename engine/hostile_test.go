package engine_test

import (
	"fmt"
	"testing"

	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

func TestAHostileStepEndsWithinItsLimit(t *testing.T) {
	e := enginetest.Engine(t)
	for name, c := range map[string]struct{ run, timeout, reason string }{
		"hung step":      {"sleep 9999", "1s", "did not end in"},
		"fork bomb":      {"bash -c 'b() { b | b & }; b; exec sleep 9999' 2>/dev/null", "2s", "did not end in"},
		"endless output": {"yes", "2m", "printed more than 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario{env: python, claim: fmt.Sprintf(`claim: It ends
plan: [{id: bad, exec: {run: %q}, timeout: %s}, {id: next, exec: {run: "false"}}]
obligations: [{id: ends, expect: [{observe: next.exit_code, equals: 0}]}]
`, c.run, c.timeout)}
			r := s.prove(t, e, record.Inconclusive)
			wantText(t, "the reason", r.Verdict.Obligations[0].Reason, c.reason)
			wantNothingLeft(t)
		})
	}
}

func TestAFullDiskStaysInTheGuest(t *testing.T) {
	s := scenario{env: python + "resources: {disk: 1GiB}\nbuild: [\"fallocate -l 900M most; cat /dev/zero > filler\"]\n"}
	f := s.prove(t, enginetest.Engine(t), record.Blocked).Verdict.BootFailure
	if f.Reason != lifecycle.BuildFailed {
		t.Fatalf("got %+v", *f)
	}
	wantText(t, "standard error", f.Processes[0].Stderr, "No space left")
	wantNothingLeft(t)
}

func TestTheApplicationIsConfined(t *testing.T) {
	s := scenario{env: python + "build: [\"sleep 999 >/dev/null 2>&1 &\"]\n", claim: `claim: The agent is out of reach
plan:
  - {id: read, exec: {run: cat greeting.txt}}
  - {id: channel, exec: {run: "ls /dev/vport* && cat /dev/vport*"}}
  - {id: agent, exec: {run: "kill -9 1"}}
  - {id: devices, exec: {run: "ls /sys/class/net"}}
  - {id: leftovers, exec: {run: "cat /proc/[0-9]*/comm"}}
  - {id: link, exec: {run: "ln -s /etc/shadow shadow.txt", files: [shadow.txt]}}
obligations:
  - {id: new, expect: [{observe: read.stdout, equals: new}]}
  - id: confined
    expect:
      - {observe: channel.stderr, contains: Permission denied}
      - {observe: agent.stderr, contains: not permitted}
      - {observe: devices.stdout, equals: "lo\n"}
  - {id: swept, assert: "!leftovers.stdout.contains('sleep')"}
`}
	r := s.prove(t, enginetest.Engine(t), record.Verified)
	if taken := r.Run.Trials[0].Head.Steps["link"].Observation.Exec.Files; len(taken) > 0 {
		t.Errorf("the agent followed a link for the application: %v", taken)
	}
}

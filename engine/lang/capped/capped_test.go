package capped

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var (
	testWork = &Work{Name: "test's work"}
	hoard    []byte
)

func init() {
	testWork.Serve(func(request []byte) []byte {
		switch string(request) {
		case "spin":
			for {
				hoard = fmt.Append(hoard[:0], "again")
			}
		case "hoard":
			hoard = make([]byte, MaxMemory+1)
		case "crash":
			panic("a parser's own fault")
		case "be killed":
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			fallthrough
		case "hang":
			time.Sleep(time.Hour)
		case "pid":
			return fmt.Append(nil, os.Getpid())
		}
		return request
	})
}

// ask returns the answer, and the faults of the host that were reported.
func ask(ctx context.Context, w *Work, request string) (reply string, ok bool, faults []error) {
	data, ok := w.Do(OnFault(ctx, func(err error) { faults = append(faults, err) }), []byte(request), 200*time.Millisecond)
	return string(data), ok, faults
}

func TestEachCallerGetsItsOwnAnswer(t *testing.T) {
	var callers sync.WaitGroup
	for i := range 2 * maxIdle {
		callers.Go(func() {
			for _, times := range []int{0, 1, 200_000, 1} {
				request := strings.Repeat(strconv.Itoa(i), times)
				if reply, ok, faults := ask(t.Context(), testWork, request); !ok || reply != request {
					t.Errorf("%d bytes got %.10q, %v", len(request), reply, faults)
				}
			}
		})
	}
	callers.Wait()
}

func TestACeilingIsTheRequestsDoingAndIsPaidOnce(t *testing.T) {
	for _, request := range []string{"spin", "hoard", "crash"} {
		w := &Work{Name: testWork.Name}
		if _, ok, faults := ask(t.Context(), w, request); ok || len(faults) > 0 {
			t.Errorf("%s: answered %t, with the faults %v", request, ok, faults)
		}
		if _, ok, faults := ask(t.Context(), w, "next"); !ok {
			t.Errorf("after %s: %v", request, faults)
		}
		// A child would take up the one that is idle.
		idle := len(w.idle)
		if _, ok, _ := ask(t.Context(), w, request); ok || len(w.idle) != idle || len(w.refused) != 1 {
			t.Errorf("%s was tried again", request)
		}
	}
}

func TestAKilledChildIsTheHostsDoing(t *testing.T) {
	w := &Work{Name: testWork.Name}
	reply, _, _ := ask(t.Context(), w, "pid")
	for _, c := range w.idle {
		c.kill()
	}
	if again, ok, faults := ask(t.Context(), w, "pid"); !ok || again == reply || len(faults) > 0 {
		t.Errorf("once %s was killed: %q, %v", reply, again, faults)
	}
	if _, ok, faults := ask(t.Context(), w, "be killed"); ok || len(faults) != 1 || !strings.Contains(faults[0].Error(), "killed") || len(w.refused) > 0 {
		t.Errorf("killed each time: answered %t, with the faults %v", ok, faults)
	}
}

func TestWorkEndsWithItsContext(t *testing.T) {
	w := &Work{Name: testWork.Name}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, ok, faults := ask(ctx, w, "hang"); ok || len(faults)+len(w.refused) > 0 {
		t.Errorf("answered %t, with the faults %v", ok, faults)
	}
}

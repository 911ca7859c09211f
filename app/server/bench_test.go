package server_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"certus/app/store"
	"certus/scm/github/githubtest"
	"certus/scm/scmtest"
)

// BenchmarkWebhooks times 2,000 webhooks from 50 senders while a scripted run is
// going, beside a handler that stores nothing.
func BenchmarkWebhooks(b *testing.B) {
	const total, senders, pulls = 2000, 50, 20
	s := newSite(b, githubtest.New(b), "")
	s.tick = time.Second
	s.start().propose("going", feature("waits"))
	s.awaitProofs(1)
	s.commit("draft", feature("works"))
	var numbers []int
	for range pulls {
		numbers = append(numbers, s.open(scmtest.Proposal{Branch: "draft", Draft: true}))
	}
	bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
	defer bare.Close()

	for b.Loop() {
		hooks := make([]scmtest.Webhook, total)
		for i := range hooks {
			hooks[i] = s.forge.Retarget(numbers[i%pulls], "main")
		}
		floor, own := flood(b, bare.URL, hooks, senders, http.StatusAccepted), flood(b, s.hookURL(), hooks, senders, http.StatusAccepted)
		// None was lost if each is known when it comes again, and none is left undone.
		flood(b, s.hookURL(), hooks, senders, http.StatusOK)
		s.awaitBacklog(store.Backlog{Running: 1})
		p99 := total * 99 / 100
		b.ReportMetric(own[total/2].Seconds()*1000, "p50-ms")
		b.ReportMetric(own[p99].Seconds()*1000, "p99-ms")
		b.ReportMetric(floor[p99].Seconds()*1000, "bare-p99-ms")
		b.ReportMetric(float64(own[p99])/float64(floor[p99]), "p99/bare")
	}
}

// flood returns how long each webhook took, shortest first.
func flood(b *testing.B, url string, hooks []scmtest.Webhook, senders, want int) []time.Duration {
	took := make([]time.Duration, len(hooks))
	var group sync.WaitGroup
	for sender := range senders {
		group.Go(func() {
			for i := sender; i < len(hooks); i += senders {
				began := time.Now()
				if status := hooks[i].Post(b, url); status != want {
					b.Errorf("webhook %d got %d, want %d", i, status, want)
				}
				took[i] = time.Since(began)
			}
		})
	}
	group.Wait()
	slices.Sort(took)
	return took
}

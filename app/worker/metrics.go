package worker

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"certus/app/store"
	"certus/engine/record"
)

// No label names a repository, so the metrics need no access control.
type metrics struct {
	queueWait                                prometheus.Histogram
	states                                   *prometheus.HistogramVec
	tiers, runs, incidents, platformFailures *prometheus.CounterVec
}

func newMetrics(registry prometheus.Registerer, db *store.DB) metrics {
	registry.MustRegister(backlog{db, prometheus.NewDesc("certus_backlog", "Work not yet done, over all hosts.", []string{"kind"}, nil)})
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := prometheus.ExponentialBuckets(0.05, 3, 12)
	return metrics{
		queueWait: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "certus_queue_wait_seconds", Help: "Time from a run being queued until a worker took it.", Buckets: seconds}),
		states: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "certus_state_seconds", Help: "Time that a twin spent in a state.", Buckets: seconds}, []string{"state"}),
		tiers:            counter("certus_tiers_total", "Images and worlds used, by whether the cache had them.", "tier", "hit"),
		runs:             counter("certus_runs_total", "Runs finished, by verdict or other outcome.", "outcome"),
		incidents:        counter("certus_incidents_total", "Incidents recorded.", "kind"),
		platformFailures: counter("certus_platform_failures_total", "Failed calls to a platform.", "platform"),
	}
}

func (m metrics) observe(e record.Entry) {
	switch {
	case e.Transition != nil && e.Transition.From != "":
		m.states.WithLabelValues(string(e.Transition.From)).Observe(float64(e.Transition.TookMS) / 1000)
	case e.Tier != nil && !e.Tier.Building:
		m.tiers.WithLabelValues(e.Tier.Name, strconv.FormatBool(e.Tier.Hit)).Inc()
	}
}

// backlog reads the database at each scrape, and is absent while that is down.
type backlog struct {
	db   *store.DB
	desc *prometheus.Desc
}

func (b backlog) Describe(out chan<- *prometheus.Desc) { out <- b.desc }

func (b backlog) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	var counts store.Backlog
	if b.db.View(ctx, func(tx *store.Tx) { counts = tx.Backlog() }) != nil {
		return
	}
	for kind, n := range map[string]int{"deliveries": counts.Deliveries, "queued": counts.Queued, "running": counts.Running, "checks": counts.Checks} {
		out <- prometheus.MustNewConstMetric(b.desc, prometheus.GaugeValue, float64(n), kind)
	}
}

package server

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/server/internal/mirrors"
	"github.com/tutti-ops/tutti/gitops/server/internal/queue"
)

// metrics name no repository, since anyone may read them.
type metrics struct {
	registry              *prometheus.Registry
	webhooks, tasks, runs *prometheus.CounterVec
	webhookSeconds        prometheus.Histogram
	taskSeconds           *prometheus.HistogramVec
}

func newMetrics(q *queue.Queue, pool *mirrors.Pool) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), queueDepth{q})
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "tutti_mirror_bytes", Help: "Disk that this replica's mirrors take."},
		func() float64 { return float64(pool.Size()) })
	return &metrics{
		registry: registry,
		webhooks: counter("tutti_webhooks_total", "Webhooks, by the status of the answer.", "status"),
		tasks:    counter("tutti_tasks_total", "Attempts at queued tasks.", "lane", "result"),
		runs:     counter("tutti_runs_total", "Runs that ended.", "outcome"),
		webhookSeconds: add.NewHistogram(prometheus.HistogramOpts{
			Name: "tutti_webhook_seconds", Help: "Time to verify, store and answer a webhook.",
		}),
		taskSeconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tutti_task_seconds", Help: "Time that an attempt took.", Buckets: prometheus.ExponentialBuckets(0.1, 3, 11),
		}, []string{"lane"}),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, DisableCompression: true})
}

func (m *metrics) observeWebhook(status int, took time.Duration) {
	m.webhooks.WithLabelValues(strconv.Itoa(status)).Inc()
	m.webhookSeconds.Observe(took.Seconds())
}

func (m *metrics) observeTask(lane string, err error, took time.Duration) {
	result := "done"
	if errors.Is(err, gitops.ErrBusy) {
		result = "busy"
	} else if err != nil {
		result = "failed"
	}
	m.tasks.WithLabelValues(lane, result).Inc()
	m.taskSeconds.WithLabelValues(lane).Observe(took.Seconds())
}

// queueDepth asks the database at each scrape.
type queueDepth struct{ queue *queue.Queue }

var queueDepthDesc = prometheus.NewDesc("tutti_queue_tasks", "Tasks that wait or are being worked, on all replicas.", []string{"lane"}, nil)

func (queueDepth) Describe(out chan<- *prometheus.Desc) { out <- queueDepthDesc }

func (d queueDepth) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), recordTimeout)
	defer cancel()
	depths, err := d.queue.Depths(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(queueDepthDesc, err)
	}
	for lane, n := range depths {
		out <- prometheus.MustNewConstMetric(queueDepthDesc, prometheus.GaugeValue, float64(n), lane)
	}
}

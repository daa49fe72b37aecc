// Package prommetrics gives a job's status to Prometheus. No other package links the Prometheus client.
package prommetrics

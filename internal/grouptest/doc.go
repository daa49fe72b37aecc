// Package grouptest checks the contract of [groups.Group], so that the group in memory and the one on Kafka agree.
package grouptest

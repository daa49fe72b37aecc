// Package report holds what a job says about itself: its mistakes and failures, the calls of its hooks, its status, and
// a diagram of its plan. It is plain data.
//
// Package trident has aliases of the few that most programs name.
package report

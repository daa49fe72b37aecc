package trident

import "github.com/gotrident/go-trident/report"

// Hooks are told what a job does. Any may be nil. All but Queried are called one at a time, and hold the job up while
// they run.
type Hooks = report.Hooks

// A TakeOver describes a log that the job has made its own.
type TakeOver = report.TakeOver

// A Batch describes a batch that has committed.
type Batch = report.Batch

// A Query describes a DRPC call that has been answered.
type Query = report.Query

// WithHooks adds hooks, which are called after those of earlier options.
func WithHooks(hooks Hooks) Option { return func(s *settings) { s.Hooks = append(s.Hooks, hooks) } }

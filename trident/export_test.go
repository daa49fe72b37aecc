package trident

import "github.com/gotrident/go-trident/internal/plan"

// WithRules switches off the planner's other rules.
func WithRules(rules plan.Rules) Option { return func(s *settings) { s.rules = rules } }

// Topology is the one that the stream belongs to.
func (s *Stream) Topology() *Topology { return s.top }

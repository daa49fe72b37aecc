package kafkagroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/assign"
	"github.com/gotrident/go-trident/internal/kafkawire"
)

const (
	// maxBeat bounds how long a member takes to learn of a rebalance, which is most of a hand-over.
	maxBeat = 250 * time.Millisecond
	// leaveWait bounds how long a copy's end waits for Kafka. The session's timeout does the same work later.
	leaveWait = 2 * time.Second
	maxPlan   = 1 << 10
)

// A member is one call of Join. The plan is the one protocol that it offers, so the coordinator itself refuses a
// newcomer with another, and the members never notice.
type member struct {
	kafkawire.Member
	cfg    *Config
	offer  groups.Offer
	lister *lister
	lease  *lease
	// Heartbeats have a client of their own, since they go on while the coordinator holds a request to join.
	joins, beats *kafkawire.Client

	held     bid           // without the lanes
	assigned []groups.Lane // to anyone, in order
	refused  time.Time     // since when for its plan, or zero
	trouble  trouble
}

// Join implements [groups.Group]. A newcomer with another plan is refused only after the session timeout, because
// the members before it may be dead.
func (g *Group) Join(ctx context.Context, offer groups.Offer) error {
	switch {
	case g.err != nil:
		return g.err
	case g.cfg.Name == "":
		return errors.New("kafkagroup.Config.Name is empty: a group with no name cannot be joined")
	case len(offer.Plan) > maxPlan:
		return fmt.Errorf("the plan's name has %d bytes, and the limit is %d", len(offer.Plan), maxPlan)
	}
	m := &member{
		Member: kafkawire.Member{Group: g.cfg.Name}, cfg: &g.cfg, offer: offer, lister: &lister{offer: offer},
		joins: g.pool.Client(), beats: g.pool.Client(), held: bid{Member: offer.Member},
	}
	if err := m.lister.first(ctx, m.interval()); err != nil {
		return err
	}
	var listing sync.WaitGroup
	defer listing.Wait()
	m.lease = newLease(offer.Assigned, g.cfg.SessionTimeout)
	defer m.leave(ctx)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listing.Go(func() { m.lister.run(ctx) })
	for ctx.Err() == nil {
		err := m.join(ctx)
		if err == nil {
			err = m.stay(ctx)
		}
		if ctx.Err() == nil {
			if err := m.mend(ctx, err); err != nil {
				return fmt.Errorf("group %q: %w", m.Group, err)
			}
		}
	}
	return nil
}

func (m *member) interval() time.Duration { return min(m.cfg.SessionTimeout/10, maxBeat) }

// join takes the member into the next generation. It keeps its lanes meanwhile.
func (m *member) join(ctx context.Context) error {
	own := m.held
	own.Lanes = m.lister.lanes()
	metadata, err := encode(own)
	if err != nil {
		return err
	}
	packed, err := m.rebalance(ctx, kafkawire.Bid{Kind: kind, Protocol: strconv.QuoteToASCII(m.offer.Plan), Metadata: metadata, Timeout: m.cfg.SessionTimeout})
	if err != nil {
		return err
	}
	assignment, err := decode[groups.Assignment](packed)
	if err != nil {
		return err
	}
	// The coordinator may have answered long ago, if this process was paused.
	if err := m.beat(ctx, m.Member); err != nil && !errors.Is(err, kafka.RebalanceInProgress) {
		return err
	}
	m.held.Held, m.held.Generation = slices.Clone(assignment.Members[m.offer.Member]), m.Generation
	m.assigned, m.refused = assign.Sorted(slices.Collect(maps.Values(assignment.Members))...), time.Time{}
	m.lease.grant(assignment)
	return nil
}

func (m *member) rebalance(ctx context.Context, b kafkawire.Bid) (packed []byte, err error) {
	// The coordinator answers within two timeouts, one for each step, unless it has stopped.
	ctx, cancel := context.WithTimeout(ctx, 2*b.Timeout+5*time.Second)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer cancel()
	if before := m.Member; before.ID != "" && before.Generation > 0 {
		beating.Go(func() {
			for pause(ctx, m.interval()) && !errors.Is(m.beat(ctx, before), kafka.UnknownMemberId) {
			}
		})
	}
	err = m.joins.Visit(ctx, func() error {
		return m.joins.CoordinateGroup(m.Group, func(conn *kafkawire.Conn) error {
			bids, err := conn.JoinGroup(&m.Member, b)
			if errors.Is(err, kafka.MemberIDRequired) {
				bids, err = conn.JoinGroup(&m.Member, b)
			}
			if err != nil {
				return err
			}
			assignments, err := lead(bids)
			if err != nil {
				return err
			}
			if packed, err = conn.SyncGroup(m.Member, assignments, b.Timeout); errors.Is(err, kafka.Unknown) {
				return fmt.Errorf("%w: Kafka says so of an assignment that is too large to store: run fewer copies or lanes, "+
					"or raise max.message.bytes of the topic __consumer_offsets", err)
			}
			return err
		})
	})
	return packed, err
}

// beat sends one heartbeat, and tells the lease what came of it. It gives up in time to try other brokers.
func (m *member) beat(ctx context.Context, as kafkawire.Member) error {
	ctx, cancel := context.WithTimeout(ctx, m.cfg.SessionTimeout/2)
	defer cancel()
	var verdict error // which is no reason to drop the connection
	err := m.beats.Visit(ctx, func() error {
		return m.beats.CoordinateGroup(as.Group, func(conn *kafkawire.Conn) error {
			sent := time.Now()
			switch err := conn.Heartbeat(as); {
			case errors.Is(err, kafka.UnknownMemberId):
				m.lease.revoke()
				verdict = err
			case err == nil, errors.Is(err, kafka.RebalanceInProgress), errors.Is(err, kafka.IllegalGeneration):
				m.lease.renew(sent, err == nil && as.Generation == m.held.Generation)
				verdict = err
			default:
				return err
			}
			return nil
		})
	})
	return cmp.Or(err, verdict)
}

// stay lasts for as long as the generation does, and has all the lanes that the member knows of.
func (m *member) stay(ctx context.Context) error {
	for pause(ctx, m.interval()) && len(assign.Sorted(m.assigned, m.lister.lanes())) == len(m.assigned) {
		if err := m.beat(ctx, m.Member); passing(err) {
			m.trouble.warn(m.offer.Logger, "the group's coordinator does not answer", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// passing reports whether waiting may cure an error of a request.
func passing(err error) bool {
	return kafkawire.Transient(err) || errors.Is(err, context.DeadlineExceeded)
}

// mend gets the member ready to join again, or says why that is of no use.
func (m *member) mend(ctx context.Context, err error) error {
	switch code, _ := errors.AsType[kafka.Error](err); {
	case err == nil, code == kafka.RebalanceInProgress, code == kafka.IllegalGeneration:
		return nil
	case code == kafka.UnknownMemberId:
		m.offer.Logger.Warn("the group has dropped this copy, which joins again", "group", m.Group)
		m.lease.revoke()
		m.Member = kafkawire.Member{Group: m.Group}
		return nil
	case code == kafka.InconsistentGroupProtocol:
		m.lease.revoke()
		if m.refused.IsZero() {
			m.refused = time.Now()
			m.offer.Logger.Warn("the group runs another plan: waiting in case its members are dead", "group", m.Group, "for", m.cfg.SessionTimeout)
		} else if time.Since(m.refused) > m.cfg.SessionTimeout+2*m.interval() {
			return fmt.Errorf("%w than %q, or is another program's consumer group: stop all its members first, or use another name", groups.ErrOtherPlan, m.offer.Plan)
		}
	case code == kafka.InvalidSessionTimeout:
		return fmt.Errorf("kafkagroup.Config.SessionTimeout is %v, which is not between the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms", m.cfg.SessionTimeout)
	case passing(err):
		m.trouble.warn(m.offer.Logger, "waiting to join the group", err)
	default:
		return err
	}
	pause(ctx, m.interval())
	return nil
}

func (m *member) leave(ctx context.Context) {
	defer m.joins.Close()
	defer m.beats.Close()
	if m.lease.revoke(); m.ID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveWait)
	defer cancel()
	for {
		err := m.beats.Visit(ctx, func() error {
			return m.beats.CoordinateGroup(m.Group, func(conn *kafkawire.Conn) error { return conn.LeaveGroup(m.Member) })
		})
		if err == nil || errors.Is(err, kafka.UnknownMemberId) {
			return
		}
		if !passing(err) || !pause(ctx, m.interval()) {
			m.offer.Logger.Warn("the group was not left, so this copy's lanes wait for its session to time out", "group", m.Group, "error", err)
			return
		}
	}
}

package memcachedstate

import (
	"crypto/sha256"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/gotrident/go-trident/states"
)

const (
	maxKeyBytes = 250
	// itemOverhead is a little more than a server adds to a key and its value: header, CAS token, flags and line end.
	itemOverhead = 72
	// maxRelative is the longest expiry, in seconds, that a server does not take for a date.
	maxRelative = 30 * 24 * 60 * 60
)

// itemKey is space:name where Memcached can take that. The other forms start with a brace, which no space has.
func itemKey(key states.Key) string {
	text := key.String()
	if len(text) <= maxKeyBytes && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f }) {
		return text
	}
	if escaped := "{url}" + url.PathEscape(text); len(escaped) <= maxKeyBytes {
		return escaped
	}
	return fmt.Sprintf("{sha256}%x", sha256.Sum256([]byte(text)))
}

// expiration rounds a TTL up to what Memcached can express. Zero is never.
func expiration(ttl time.Duration, now time.Time) int32 {
	if ttl <= 0 {
		return 0
	}
	// One second more, since the server's clock may be about to tick.
	seconds := int64((ttl-1)/time.Second) + 2
	if seconds > maxRelative {
		seconds += now.Unix()
	}
	if seconds > math.MaxInt32 {
		return 0
	}
	return int32(seconds)
}

// A place says which shard of how many an item was written for. It goes in the flags of guarded items, so that a
// changed list of servers is noticed. Other items keep zero flags, which any Memcached client reads as plain bytes.
type place uint32

const (
	placeMark  = 'T' << 24
	maxServers = 1<<12 - 1
)

func placeOf(shard, shards int) place { return place(placeMark | shards<<12 | shard) }

func (p place) known() bool { return p>>24 == placeMark>>24 }

func (p place) String() string {
	return fmt.Sprintf("server %d of %d", p&maxServers+1, p>>12&maxServers)
}

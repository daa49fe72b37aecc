package statuspage

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	line, word trident.Field[string] = "line", "word"
	count      trident.Field[int64]  = "count"
)

// wordCount gives its name to the topology, the stream, the state and the DRPC function. It skips the lines that start
// with "bad ".
func wordCount(t *testing.T, name string, spout spouts.Spout, options ...trident.Option) *trident.Job {
	t.Helper()
	top := trident.NewTopology(name)
	top.SkipBadRecords(1)
	counts := top.NewStream(name, spout).
		Each(ops.FilterFunc(func(in struct{ Line string }) (bool, error) {
			if cause, bad := strings.CutPrefix(in.Line, "bad "); bad {
				return false, ops.Reject(errors.New(cause))
			}
			return true, nil
		})).
		Each(ops.Split(line, word)).
		GroupBy(word).
		PersistAggregate(new(states.Memory).Opaque(name), ops.Count(count))
	top.NewDRPCStream(name).StateQuery(counts, ops.MapGet(trident.Args, count))
	job, err := top.Build(append(options, trident.WithLogger(nil))...)
	must(t, err)
	return job
}

// start runs a job until the test ends.
func start(t *testing.T, job *trident.Job) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- job.Run(ctx) }()
	t.Cleanup(func() {
		cancel()
		must(t, <-ended)
	})
}

func send(h http.Handler, method, target, body string, header ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	h.ServeHTTP(reply, request)
	return reply
}

var must = expect.NoError

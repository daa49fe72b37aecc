package statuspage_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/statuspage"
)

func Example() {
	top := trident.NewTopology("zoo")
	top.NewStream("animals", spouts.Fixed(trident.Field[string]("name"), []string{"cow", "cat"})).
		PersistAggregate(new(states.Memory).Opaque("total"), ops.Count("count"))
	job, err := top.Build()
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/{$}", statuspage.New(job))
	mux.Handle("GET /healthz", statuspage.Health(job))
	mux.Handle("GET /readyz", statuspage.Ready(job))

	// The job has not been run, so it has a page, but is not ready.
	for _, path := range []string{"/", "/readyz"} {
		reply := httptest.NewRecorder()
		mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Println(path, reply.Code)
	}
	// Output:
	// / 200
	// /readyz 503
}

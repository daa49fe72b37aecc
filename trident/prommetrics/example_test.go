package prommetrics_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/prommetrics"
)

func ExampleHandler() {
	top := trident.NewTopology("zoo")
	top.NewStream("animals", spouts.Fixed(trident.Field[string]("name"), []string{"cow", "cat"})).
		PersistAggregate(new(states.Memory).Opaque("total"), ops.Count("count"))
	job, err := top.Build(trident.WithLogger(nil))
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", prommetrics.Handler(job))
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}

	scrape := httptest.NewRecorder()
	mux.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(scrape.Body.String()) {
		if strings.HasPrefix(line, "trident_records_total") {
			fmt.Print(line)
		}
	}
	// Output: trident_records_total{stream="animals",topology="zoo"} 2
}

package statuspage

import (
	"fmt"
	"net/http"

	"github.com/gotrident/go-trident/trident"
)

// Health answers 200 while the job does its work, and otherwise 503 with the cause. A restart cures few of the causes,
// so it suits an alert better than a liveness probe.
func Health(job *trident.Job) http.Handler {
	return check(job, func(s trident.Status) error { return s.Unhealthy })
}

// Ready answers 200 once the job has taken up its work, for as long as its stores can answer queries, and otherwise 503
// with the cause.
func Ready(job *trident.Job) http.Handler {
	return check(job, func(s trident.Status) error { return s.Unready })
}

func check(job *trident.Job, fault func(trident.Status) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := job.Status(r.Context())
		setType(w, "text/plain")
		switch err := fault(status); {
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		case len(status.Lanes) == 1 && len(status.Members) == 0:
			fmt.Fprintf(w, "ok, txid %d\n", status.Lanes[0].TxID)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
}

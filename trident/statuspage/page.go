package statuspage

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/trident"
)

var (
	//go:embed assets/page.html
	pageHTML string
	//go:embed assets/page.css
	pageCSS string
	//go:embed assets/dom.js
	domJS string
	//go:embed assets/chart.js
	chartJS string
	//go:embed assets/graph.js
	graphJS string
	//go:embed assets/page.js
	pageJS string
)

// New gives the page. It has no login of its own, and shows errors, which may quote records and keys.
//
// All its requests go to the path that it was loaded from, so it works at any path, and whatever guards that path
// guards them too. Its queries go through [trident.Job.DRPCHandler], and other sites cannot send them.
func New(job *trident.Job) http.Handler { return newPage(job.Diagram(), job.Status, job.DRPCHandler()) }

type page struct {
	diagram      report.Diagram
	status       func(context.Context) trident.Status
	drpc         http.Handler
	html, policy string
}

func newPage(diagram report.Diagram, status func(context.Context) trident.Status, drpc http.Handler) http.Handler {
	// A browser hashes the text after it has normalized the line ends, which a checkout may have changed.
	style := strings.ReplaceAll(pageCSS, "\r", "")
	script := strings.ReplaceAll(domJS+chartJS+graphJS+pageJS, "\r", "")
	return new(http.CrossOriginProtection).Handler(&page{
		diagram: diagram, status: status, drpc: drpc,
		html: strings.NewReplacer("/*style*/", style, "/*script*/", script).Replace(pageHTML),
		policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; base-uri 'none'; "+
			"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'", hash(style), hash(script)),
	})
}

func hash(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (p *page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", p.policy)
	params := r.URL.Query()
	switch reads := r.Method == http.MethodGet || r.Method == http.MethodHead; {
	case params.Has("query") && r.Method == http.MethodPost:
		p.query(w, r, params.Get("query"))
	case params.Has("query"):
		refuseMethod(w, "POST")
	case !reads:
		refuseMethod(w, "GET, HEAD")
	case params.Has("status"):
		setType(w, "application/json")
		_ = json.NewEncoder(w).Encode(newView(p.diagram, p.status(r.Context()))) // Only the connection can fail.
	default:
		setType(w, "text/html")
		_, _ = io.WriteString(w, p.html)
	}
}

func (p *page) query(w http.ResponseWriter, r *http.Request, function string) {
	r = r.Clone(r.Context())
	r.URL = &url.URL{Path: "/drpc/" + function, RawPath: "/drpc/" + url.PathEscape(function)}
	p.drpc.ServeHTTP(w, r)
}

func refuseMethod(w http.ResponseWriter, allowed string) {
	w.Header().Set("Allow", allowed)
	http.Error(w, "the method is not allowed here: use "+allowed, http.StatusMethodNotAllowed)
}

func setType(w http.ResponseWriter, contentType string) {
	h := w.Header()
	h.Set("Content-Type", contentType+"; charset=utf-8")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
}

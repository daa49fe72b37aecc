package drpc

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ServeHTTP answers Storm's HTTP routes: POST /drpc/{function} with the arguments as the body, GET /drpc/{function} and
// GET /drpc/{function}/{args}. Mount it at "/drpc/". It needs no call of Serve, and shares MaxCalls and MaxBuffered with
// any. TLS, connections and the drain are up to the [http.Server], unless that is [Server.ServeHTTPOn].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.answerHTTP(w, r, new(sync.WaitGroup), &seat{room: new(room)})
}

// An httpFailure is the body of an error, in Storm's form.
type httpFailure struct {
	status  int
	Name    string `json:"error"`
	Message string `json:"errorMessage"`
}

func httpFailureOf(e *Error) *httpFailure {
	f := &httpFailure{http.StatusInternalServerError, stormType(e.Type).String(), errorText(e.Message)}
	switch e.Type {
	case FailedRequest:
		f.status = http.StatusBadRequest
	case Unauthorized:
		f.status, f.Name = http.StatusUnauthorized, "Not Authorized"
	case ServerShutdown:
		f.status = http.StatusServiceUnavailable
	case ServerTimeout:
		f.status = http.StatusGatewayTimeout
	}
	return f
}

func badRequest(status int, format string, args ...any) *httpFailure {
	f := httpFailureOf(errorf(FailedRequest, format, args...))
	f.status = status
	return f
}

// answerHTTP drops errors from setting deadlines: a writer that has none is bounded by its own server.
func (s *Server) answerHTTP(w http.ResponseWriter, r *http.Request, handlers *sync.WaitGroup, conn *seat) {
	if err := s.Validate(); err != nil {
		writeFailure(w, httpFailureOf(&Error{InternalError, err.Error()}))
		return
	}
	control := http.NewResponseController(w)
	got, failure := s.callHTTP(w, r, handlers, conn)
	_ = control.SetWriteDeadline(time.Now().Add(s.set.frameTimeout))
	out := s.newBuffer(nil, func() { _ = control.SetWriteDeadline(longAgo()) })
	defer out.leave()
	if failure == nil && !out.add(len(got.Result)) {
		failure = httpFailureOf(&Error{InternalError, errBuffersFull.Error()})
	}
	if failure != nil {
		writeFailure(w, failure)
		return
	}
	citeInHeader(w.Header(), got.Commits)
	writeBody(w, http.StatusOK, "text/plain; charset=utf-8", got.Result)
}

func (s *Server) callHTTP(w http.ResponseWriter, r *http.Request, handlers *sync.WaitGroup, conn *seat) (Answer, *httpFailure) {
	control := http.NewResponseController(w)
	in := s.newBuffer(r.Body, func() { _ = control.SetReadDeadline(longAgo()) })
	defer in.leave()
	if r.ContentLength != 0 {
		_ = control.SetReadDeadline(time.Now().Add(s.set.frameTimeout))
	}
	c, failure := route(w, r)
	if failure == nil && r.Method == http.MethodPost {
		c.args, failure = readBody(in, r.ContentLength, maxCall-len(c.function))
	}
	if !in.work() || failure == nil && !conn.work() {
		failure = httpFailureOf(&Error{InternalError, errBuffersFull.Error()})
	}
	if failure != nil {
		if r.ContentLength != 0 {
			w.Header().Set("Connection", "close") // so that the answer does not wait for the rest of the body
		}
		return Answer{}, failure
	}
	defer conn.wait()
	got, _ := s.execute(r.Context(), handlers, Request{c.function, c.args, r.RemoteAddr, r.TLS, r.Header})
	if got.failure != nil {
		return Answer{}, httpFailureOf(got.failure)
	}
	return Answer{got.result, got.commits}, nil
}

// route splits the path while it is still escaped, so that a function's name may hold a slash.
func route(w http.ResponseWriter, r *http.Request) (call, *httpFailure) {
	rest, ours := strings.CutPrefix(r.URL.EscapedPath(), "/drpc/")
	function, args, _ := strings.Cut(rest, "/")
	function, functionErr := url.PathUnescape(function)
	args, argsErr := url.PathUnescape(args)
	switch {
	case !ours || function == "" || functionErr != nil || argsErr != nil:
		return call{}, badRequest(http.StatusNotFound, "no function is named in %.100q; call /drpc/{function}", r.URL.Path)
	case r.Method == http.MethodGet, r.Method == http.MethodHead, r.Method == http.MethodPost && args == "":
		return call{function: function, args: args}, nil
	case args == "":
		w.Header().Set("Allow", "GET, HEAD, POST")
	default:
		w.Header().Set("Allow", "GET, HEAD")
	}
	return call{}, badRequest(http.StatusMethodNotAllowed, "use GET /drpc/{function}/{args}, or POST /drpc/{function} with the arguments as the body")
}

// readBody refuses a body by its announced size, if it has one, before reading any of it.
func readBody(body io.Reader, announced int64, limit int) (string, *httpFailure) {
	if announced <= int64(limit) {
		args, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
		switch {
		case errors.Is(err, errBuffersFull):
			return "", httpFailureOf(&Error{InternalError, err.Error()})
		case err != nil:
			return "", badRequest(http.StatusBadRequest, "reading the body: %v; send all of it within Server.FrameTimeout", err)
		case len(args) <= limit:
			return string(args), nil
		}
	}
	return "", badRequest(http.StatusRequestEntityTooLarge, "the function's name and arguments pass the limit of %d bytes; split the call", maxCall)
}

// citeInHeader writes lists with an item for each commit.
func citeInHeader(h http.Header, commits []Commit) {
	var txids, ages, lanes []string
	named := false
	for _, c := range commits {
		txids = append(txids, strconv.FormatInt(c.TxID, 10))
		ages = append(ages, strconv.FormatInt(c.Age.Milliseconds(), 10))
		lanes, named = append(lanes, url.PathEscape(c.Lane)), named || c.Lane != ""
	}
	if len(commits) > 0 {
		h.Set("Drpc-Txid", strings.Join(txids, ","))
		h.Set("Drpc-Age-Ms", strings.Join(ages, ","))
	}
	if named {
		h.Set("Drpc-Lane", strings.Join(lanes, ","))
	}
}

func writeFailure(w http.ResponseWriter, f *httpFailure) {
	body, _ := json.Marshal(f) // Two strings always have a JSON form.
	writeBody(w, f.status, "application/json", string(body))
}

func writeBody(w http.ResponseWriter, status int, contentType, body string) {
	h := w.Header()
	h.Set("Content-Type", contentType)
	h.Set("Content-Length", strconv.Itoa(len(body)))
	h.Set("X-Content-Type-Options", "nosniff") // A result may repeat its arguments, and must not be taken for a page.
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

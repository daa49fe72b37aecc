package drpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func record(s *Server, method, target string, body io.Reader) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(method, target, body))
	return w
}

func TestHTTPRoutes(t *testing.T) {
	s := &Server{Handler: HandlerFunc(func(_ context.Context, function, args string) (string, error) { return function + "|" + args, nil })}
	for _, tc := range []struct {
		method, target, body string
		status               int
		want                 string
	}{
		{"POST", "/drpc/words", "cat=the+dog", 200, "words|cat=the+dog"},
		{"POST", "/drpc/words", "", 200, "words|"},
		{"GET", "/drpc/words", "", 200, "words|"},
		{"GET", "/drpc/words/", "", 200, "words|"},
		{"GET", "/drpc/words/cat%20a+b%2525?x=y", "", 200, "words|cat a+b%25"},
		{"GET", "/drpc/a%2Fb/c%2Fd/%E7%8C%AB", "", 200, "a/b|c/d/猫"},
		{"GET", "/drpc/%3Chtml%3E/%3Cscript%3E", "", 200, "<html>|<script>"},
		{"GET", "/drpc/", "", 404, "call /drpc/{function}"},
		{"GET", "/words", "", 404, "call /drpc/{function}"},
		{"POST", "/drpc/words/cat", "dog", 405, "as the body"},
		{"DELETE", "/drpc/words", "", 405, "use GET"},
	} {
		w := record(s, tc.method, tc.target, strings.NewReader(tc.body))
		got, kind := w.Body.String(), w.Header().Get("Content-Type")
		right := got == tc.want && kind == "text/plain; charset=utf-8"
		if tc.status != 200 {
			right = strings.Contains(got, tc.want) && kind == "application/json"
		}
		if !right || w.Code != tc.status || w.Header().Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s %s: got %d %q with %v; want %d %q", tc.method, tc.target, w.Code, got, w.Header(), tc.status, tc.want)
		}
	}
}

func TestHTTPErrorsHaveStormsCodes(t *testing.T) {
	for want, failure := range map[string]error{
		`400 {"error":"FAILED_REQUEST","errorMessage":"a \"b\""}`: errors.New(`a "b"`),
		`401 {"error":"Not Authorized","errorMessage":"x"}`:       &Error{Unauthorized, "x"},
		`500 {"error":"INTERNAL_ERROR","errorMessage":"x"}`:       &Error{InternalError, "x"},
		`500 {"error":"INTERNAL_ERROR","errorMessage":"y"}`:       &Error{ErrorType(9), "y"},
		`503 {"error":"SERVER_SHUTDOWN","errorMessage":"x"}`:      &Error{ServerShutdown, "x"},
		`504 {"error":"SERVER_TIMEOUT","errorMessage":"x"}`:       &Error{ServerTimeout, "x"},
	} {
		w := record(&Server{Handler: HandlerFunc(func(context.Context, string, string) (string, error) { return "", failure })}, "GET", "/drpc/f", nil)
		if got := fmt.Sprint(w.Code, " ", w.Body); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if w := record(new(Server), "GET", "/drpc/f", nil); w.Code != 500 || !strings.Contains(w.Body.String(), "Handler is nil") {
		t.Errorf("a server with no handler gave %d %s", w.Code, w.Body)
	}
}

// endless counts what is read from it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestHTTPBodyLimit(t *testing.T) {
	s := &Server{Handler: HandlerFunc(echo)}
	for announced, mayRead := range map[int64]int{1 << 30: 0, maxCall: 0, -1: maxCall} {
		body, w := new(endless), httptest.NewRecorder()
		r := httptest.NewRequest(http.MethodPost, "/drpc/f", body)
		r.ContentLength = announced
		if s.ServeHTTP(w, r); w.Code != 413 || body.read > mayRead || !strings.Contains(w.Body.String(), "1048542 bytes") {
			t.Errorf("%d announced: got %d %s after reading %d bytes", announced, w.Code, w.Body, body.read)
		}
	}
	if w := record(s, "POST", "/drpc/f", io.LimitReader(new(endless), maxCall-1)); w.Code != 200 || w.Body.Len() != maxCall-1 {
		t.Errorf("the largest body gave %d and %d bytes", w.Code, w.Body.Len())
	}
}

func TestHTTPHeaderLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ln := newPipeListener()
		serveBy(t, (*Server).ServeHTTPOn, &Server{Handler: HandlerFunc(echo)}, ln)
		if got, err := receiveHTTP(put(ln.dial(), post(strings.Repeat("f", 31<<10), "a"))); got != "a" {
			t.Errorf("got %q, %v", got, err)
		}
		_, err := receiveHTTP(put(ln.dial(), post(strings.Repeat("f", 32<<10), "a")))
		wantText(t, err, "431")
	})
}

func TestTheLineOfAMountedHandlerIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, codes := &Server{Handler: HandlerFunc(slowEcho), MaxCalls: 1, MaxConns: 2}, make(chan int)
		for range 5 {
			go func() { codes <- record(s, "GET", "/drpc/1s", nil).Code }()
		}
		if diff := cmp.Diff([]int{500, 500, 200, 200, 200}, []int{<-codes, <-codes, <-codes, <-codes, <-codes}); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestHTTPCites(t *testing.T) {
	for want, commits := range map[string][]Commit{
		"||":                       nil,
		"7|1500|":                  {{"", 7, 1500 * time.Millisecond}},
		"7,0|2,0|a%2F0,b%2C%0D%0A": {{"a/0", 7, 2 * time.Millisecond}, {"b,\r\n", 0, 0}},
	} {
		h := record(&Server{Handler: citing(commits...)}, "GET", "/drpc/f", nil).Header()
		if got := h.Get("Drpc-Txid") + "|" + h.Get("Drpc-Age-Ms") + "|" + h.Get("Drpc-Lane"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnHTTPCallerThatLeavesCancelsItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ln, start := newPipeListener(), time.Now()
		serveBy(t, (*Server).ServeHTTPOn, &Server{Handler: HandlerFunc(slowEcho), MaxCalls: 1}, ln)
		put(ln.dial(), post("1h", "a")).Close()
		if got, err := receiveHTTP(put(ln.dial(), post("0s", "b"))); got != "b" {
			t.Errorf("got %q, %v", got, err)
		}
		wantElapsed(t, start, 0)
	})
}

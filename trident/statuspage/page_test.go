package statuspage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/trident"
)

func TestRequests(t *testing.T) {
	guard := trident.WithDRPC("127.0.0.1:0", func(d *trident.DRPC) {
		d.Authorize = func(_ context.Context, r drpc.Request) error {
			if r.Header.Get("Authorization") == "nobody" {
				return errors.New("not for you")
			}
			return nil
		}
	})
	page := New(wordCount(t, "a/b", spouts.Fixed(line), guard))
	for _, test := range []struct {
		name, method, target string
		header               []string
		status               int
		says                 string
	}{
		{"the page", "GET", "/", nil, 200, "<!doctype html>"},
		{"the page at any path", "GET", "/admin/job", nil, 200, "<!doctype html>"},
		{"its data", "GET", "/admin/job?status=", nil, 200, `"Headline":"Starting"`},
		{"a query", "POST", "/admin/job?query=a%2Fb", nil, 200, `[["the",null]]`},
		{"a query from the page", "POST", "/?query=a%2Fb", []string{"Sec-Fetch-Site", "same-origin"}, 200, `[["the",null]]`},
		{"a query from another site", "POST", "/?query=a%2Fb", []string{"Sec-Fetch-Site", "cross-site"}, 403, "cross-origin"},
		{"a query from another origin of an old browser", "POST", "/?query=a%2Fb", []string{"Origin", "http://other.example"}, 403, "cross-origin"},
		{"a query by a link", "GET", "/?query=a%2Fb", nil, 405, "use POST"},
		{"a query that the job's hook refuses", "POST", "/?query=a%2Fb", []string{"Authorization", "nobody"}, 401, "not for you"},
		{"an unknown function", "POST", "/?query=b", nil, 400, "unknown DRPC function"},
		{"another method", "DELETE", "/", nil, 405, "use GET"},
	} {
		t.Run(test.name, func(t *testing.T) {
			reply := send(page, test.method, test.target, "the", test.header...)
			if reply.Code != test.status || !strings.Contains(reply.Body.String(), test.says) {
				t.Errorf("got %d %.200q, want %d with %q", reply.Code, reply.Body, test.status, test.says)
			}
		})
	}
}

func TestChecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines := make(chan string)
		job := wordCount(t, "words", spouts.Channel(line, lines))
		answers := func() (all []string) {
			synctest.Wait()
			for _, check := range []http.Handler{Health(job), Ready(job)} {
				reply := send(check, "GET", "/", "")
				all = append(all, fmt.Sprint(reply.Code, " ", reply.Body))
			}
			return all
		}
		expect.Equal(t, "before Run", []string{"503 the job has not started\n", "503 the job has not started\n"}, answers())
		start(t, job)
		expect.Equal(t, "while it runs", []string{"200 ok, txid 0\n", "200 ok, txid 0\n"}, answers())
		close(lines)
		expect.Equal(t, "after its input", []string{"503 the job is stopped\n", "200 ok, txid 0\n"}, answers())
	})
}

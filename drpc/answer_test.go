package drpc

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func citing(commits ...Commit) Handler {
	return HandlerFunc(func(ctx context.Context, _, args string) (string, error) {
		Cite(ctx, Commit{Lane: "of an earlier try"})
		Cite(ctx, commits...)
		return args, nil
	})
}

func TestAskGivesTheSameAnswerByEveryWay(t *testing.T) {
	for _, commits := range [][]Commit{nil, {{"", 1 << 40, time.Hour}}, {{"a/0", 3, 1}, {"猫", 0, 0}}} {
		client := newTestClient(t, serveTCP(t, &Server{Handler: citing(commits...)}))
		proxied := newTestClient(t, serveTCP(t, &Server{Handler: client}))
		for _, h := range []Handler{citing(commits...), client, proxied} {
			got, err := Ask(t.Context(), h, "f", "a")
			if diff := cmp.Diff(Answer{"a", commits}, got); diff != "" || err != nil {
				t.Errorf("%v (-want +got):\n%s", err, diff)
			}
		}
	}
}

func TestACallerThatDoesNotAskGetsStormsBytes(t *testing.T) {
	conn := dial(t, serveTCP(t, &Server{Handler: citing(Commit{TxID: 1})}))
	send(t, conn, encodeCall(1, call{args: "[[6]]"}))
	if err := conn.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(conn)
	if diff := cmp.Diff(unhex(capturedResult), got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestCommitsCountTowardsAFrame(t *testing.T) {
	client := newTestClient(t, serveTCP(t, &Server{Handler: citing(Commit{TxID: 1})}))
	_, err := Ask(t.Context(), client, "", strings.Repeat("a", maxCall-citeSize+1))
	wantText(t, err, "the limit is 1048538")
	_, err = Ask(t.Context(), client, "", strings.Repeat("a", maxCall-citeSize))
	wantError(t, err, FailedRequest, "the limit is 1048511")
	if got, err := Ask(t.Context(), client, "", strings.Repeat("a", 1048511)); len(got.Commits) != 1 {
		t.Errorf("got %v, %v", got.Commits, err)
	}
}

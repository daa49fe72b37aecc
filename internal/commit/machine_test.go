package commit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Each line of a story is "event => actions". A fault is "failed TXID REMEDY [CULPRIT]", and its error is its remedy.
var stories = map[string]string{
	"batches overlap, and commit in order": `
		tookover 0 => start 1
		sealed 1 => start 2
		sealed 2 => start 3
		sealed 3 =>
		processed 3 =>
		processed 2 =>
		processed 1 => commit 1
		committed 1 => commit 2, start 4
		ended 4 =>
		committed 2 => commit 3
		committed 3 => finish`,
	"a restart goes on after the log's txid": `
		tookover 41 => start 42
		ended 42 => finish`,
	"a failed batch takes the later ones with it, and the earlier one commits": `
		tookover 0 => start 1
		sealed 1 => start 2
		sealed 2 => start 3
		failed 2 retry => drop 2
		sealed 3 =>
		failed 3 none =>
		processed 1 => commit 1
		committed 1 => takeover 0s (retry)
		tookover 1 => start 2`,
	"a commit whose reply was lost may have happened": `
		tookover 0 => start 1
		sealed 1 => start 2
		processed 1 => commit 1
		failed 1 wait => drop 1, takeover 0s (wait)
		tookover 1 => start 2`,
	"the end of the input is forgotten with the batch before it": `
		tookover 0 => start 1
		sealed 1 => start 2
		ended 2 =>
		failed 1 retry => drop 1, takeover 0s (retry)
		tookover 0 => start 1`,
	"the earliest fault counts": `
		tookover 0 => start 1
		sealed 1 => start 2
		failed 2 none => drop 2
		failed 1 wait => drop 1, takeover 0s (wait)`,
	"a bad record ends the job after the batch before it": `
		tookover 0 => start 1
		sealed 1 => start 2
		failed 2 none => drop 2
		processed 1 => commit 1
		committed 1 => finish (none)`,
	"a server that is down is waited for without limit": `
		failed 0 wait => takeover 0s (wait)
		failed 0 wait => takeover 100ms (wait)
		failed 0 wait => takeover 200ms (wait)
		failed 0 wait => takeover 400ms (wait)
		failed 0 wait => takeover 800ms (wait)
		failed 0 wait => takeover 1.6s (wait)
		failed 0 wait => takeover 2s (wait)
		failed 0 wait => takeover 2s (wait)
		tookover 7 => start 8`,
	"a wrong password is not": `
		failed 0 retry => takeover 0s (retry)
		failed 0 retry => takeover 100ms (retry)
		failed 0 retry => finish (gave up after try 3: retry)`,
	"a commit restores patience": `
		failed 0 retry => takeover 0s (retry)
		failed 0 retry => takeover 100ms (retry)
		tookover 0 => start 1
		sealed 1 => start 2
		processed 1 => commit 1
		committed 1 =>
		failed 2 retry => drop 2, takeover 0s (retry)`,
	"but not with a record that fails while other partitions commit": `
		tookover 0 => start 1
		failed 1 retry x => drop 1, takeover 0s (retry)
		tookover 0 => start 1
		sealed 1 => start 2
		processed 1 => commit 1
		committed 1 =>
		failed 2 retry x => drop 2, takeover 100ms (retry)
		tookover 1 => start 2
		failed 2 retry x => drop 2, finish (gave up after try 3: retry)`,
	"nor with a replay that left the failing stream out": `
		failed 0 retry => takeover 0s (retry)
		tookover 0 => start 1
		sealed 1 => start 2
		processed 1 => commit 1
		committed 1 partial =>
		failed 2 retry => drop 2, takeover 100ms (retry)`,
	"nor with a batch that fails at another record each time": `
		tookover 0 => start 1
		failed 1 retry x => drop 1, takeover 0s (retry)
		tookover 0 => start 1
		failed 1 retry y => drop 1, takeover 100ms (retry)
		tookover 0 => start 1
		failed 1 retry z => drop 1, finish (gave up after try 3: retry)`,
	"a stop commits what is open": `
		tookover 0 => start 1
		stopping =>
		sealed 1 => start 2
		ended 2 =>
		processed 1 => commit 1
		committed 1 => finish`,
	"a stop does not wait for a server": `
		tookover 0 => start 1
		stopping =>
		failed 1 wait => drop 1, finish`,
	"nor hide an error": `
		tookover 0 => start 1
		stopping =>
		failed 1 retry => drop 1, finish (retry)`,
	"a stop ends a take-over": `
		failed 0 wait => takeover 0s (wait)
		stopping => finish`,
}

func TestStories(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			m := &Machine{MaxPending: 3, Retries: 2}
			var got, want []string
			for line := range strings.Lines(strings.TrimSpace(story)) {
				event, _, _ := strings.Cut(strings.TrimSpace(line), " =>")
				want = append(want, strings.TrimSpace(line))
				got = append(got, strings.TrimSpace(event+" => "+describe(m.Step(parse(event)))))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestCulpritIsForgivenAfterManyCommits(t *testing.T) {
	for commits, want := range map[int]int{forgiveAfter - 1: 2, forgiveAfter: 1} {
		var p patience
		p.fail(Fault{Culprit: "x"})
		for range commits {
			p.progress()
		}
		if _, tries := p.fail(Fault{Culprit: "x"}); tries != want {
			t.Errorf("after %d commits: try %d, want %d", commits, tries, want)
		}
	}
}

func parse(text string) Event {
	words := append(strings.Fields(text), "", "", "")
	kinds := []string{"tookover", "sealed", "ended", "processed", "committed", "failed", "stopping"}
	txid, _ := strconv.ParseInt(words[1], 10, 64)
	remedy := Remedy(slices.Index([]string{"retry", "wait", "none"}, words[2]))
	return Event{EventKind(slices.Index(kinds, words[0])), txid, words[2] == "partial", Fault{errors.New(words[2]), remedy, words[3]}}
}

func describe(actions []Action) string {
	var texts []string
	for _, a := range actions {
		text := []string{"takeover", "start", "commit", "drop", "finish"}[a.Kind]
		if a.Kind == TakeOver {
			text += " " + a.Delay.String()
		} else if a.Kind != Finish {
			text += fmt.Sprint(" ", a.TxID)
		}
		if a.Err != nil {
			text += fmt.Sprintf(" (%v)", a.Err)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}

package drpc

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func wantRows[T any](t *testing.T, result string, want []T) {
	t.Helper()
	got, err := Query[T](t.Context(), HandlerFunc(echo), "f", result)
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(wordCount{})); diff != "" || err != nil {
		t.Errorf("%s: %v (-want +got):\n%s", result, err, diff)
	}
}

type wordCount struct {
	Word  string
	note  string
	Count *int64
}

func TestRows(t *testing.T) {
	wantRows(t, `[]`, []int{})
	wantRows(t, `[[9007199254740993],[null]]`, []int64{9007199254740993, 0})
	wantRows(t, `[["cat",2],["emu",null]]`, []wordCount{{"cat", "", new(int64(2))}, {"emu", "", nil}})
	wantRows(t, `[[["a","b"]]]`, [][]string{{"a", "b"}})
	wantRows(t, `[["2020-01-02T00:00:00Z"]]`, []time.Time{time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)})
	wantRows(t, `[[{"N":1}]]`, []struct{ Only struct{ N int } }{{struct{ N int }{1}}})
	wantRows(t, `[[ {"Word":"cat","Count":2} ],[ null ]]`, []wordCount{{"cat", "", new(int64(2))}, {}})
	wantRows(t, `[[],[]]`, []struct{}{{}, {}})
}

func TestRowsThatDoNotFit(t *testing.T) {
	for result, text := range map[string]string{
		`six`:                 "no JSON array of rows",
		`[6]`:                 "no JSON array of rows",
		`[["a",1],["b"]]`:     "row 1 has 1 values, and drpc.wordCount takes 2",
		`[["a",1,2]]`:         "row 0 has 3 values",
		`[["a",1],["b",1.5]]`: "value 1 of row 1 does not fit",
	} {
		_, err := Rows[wordCount](result)
		wantText(t, err, text)
	}
}

package tuple

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestMemberNames(t *testing.T) {
	type Base struct{ Kind string }
	type Named struct{ N int }
	type Unwanted struct{ U int }
	type row struct {
		Base
		Named    `json:"named"`
		Unwanted `json:"-"`
		time.Time
		UnitPrice float64 `json:",omitempty"`
		JSON      *int    `json:"from_json,omitempty"`
		Both      int     `json:"ignored" trident:"Own" default:"1"`
		Back      int     `json:"-" trident:"back"`
		Out       int     `json:"out" trident:"-"`
		_         int
	}
	want := "(kind string, named tuple.Named, time time.Time, unit_price float64, from_json int?, Own int?, back int)"
	equal(t, "schema", want, mustBind[row](t).Schema().String())
}

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"X": "x", "ID": "id", "IDs": "ids", "UserID": "user_id", "UserIDs": "user_ids", "HTTPCode": "http_code",
		"SHA256Sum": "sha256_sum", "Line2": "line2", "Already_Cut": "already_cut", "ÜberÄrger": "über_ärger",
	} {
		equal(t, name, want, snakeCase(name))
	}
}

func TestMemberMistakes(t *testing.T) {
	type Base struct{ ID int }
	for want, value := range map[string]any{
		"int is not a struct":   0,
		"has no exported field": time.Time{},
		`ID and Other both stand for the field "id"`: struct {
			Base
			Other int `json:"id"`
		}{},
		"embedded as a pointer": struct{ *Base }{},
		"N is a pointer and has a default": struct {
			N *int `default:"1"`
		}{},
		`the default of N: strconv.ParseInt: parsing "128": value out of range`: struct {
			N int8 `default:"128"`
		}{},
		"the default of N: a []int has no text": struct {
			N []int `default:"1"`
		}{},
	} {
		if _, err := Members(reflect.TypeOf(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%T: got %v, want an error with %q", value, err, want)
		}
	}
}

func TestGatherAndScatterOneMember(t *testing.T) {
	type pair struct {
		N    int8
		Text string
	}
	members, _ := Members(reflect.TypeFor[pair]())
	pairs, texts := NewColumn(reflect.TypeFor[pair]()), NewColumn(reflect.TypeFor[string]())
	SetValues(pairs, []pair{{1, "a"}, {2, "b"}, {3, "c"}})
	members[1].Gather(texts, pairs, []int32{2, 0})
	members[1].Scatter(pairs, texts, []int32{0, 1})
	if diff := cmp.Diff([]pair{{1, "c"}, {2, "a"}, {3, "c"}}, Values[pair](pairs)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for name, misuse := range map[string]func(){
		"another member's type": func() { members[0].Gather(texts, pairs, []int32{0}) },
		"another struct":        func() { members[1].Gather(texts, texts, []int32{0}) },
		"a row past the end":    func() { members[1].Scatter(pairs, texts, []int32{3}) },
		"too few values":        func() { members[1].Scatter(pairs, texts, []int32{0, 1, 2}) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it did not panic")
				}
			}()
			misuse()
		})
	}
}

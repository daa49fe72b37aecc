package redisstate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/tuple"
)

// looker is one worker's view. It gives each key's value as text, and "miss" for none.
func looker[K any](t *testing.T, static ops.Static) func(keys ...K) ([]string, error) {
	t.Helper()
	must(t, static.Err)
	binding, _ := tuple.BindKey[K]()
	state := static.New()
	return func(keys ...K) (texts []string, err error) {
		columns, values := static.Key.Columns(), tuple.NewColumn(static.Value)
		binding.Store(columns, keys)
		err = state.Get(t.Context(), columns, len(keys), values)
		for row := range values.Len() {
			if texts = append(texts, fmt.Sprint(values.Value(row))); values.IsNull(row) {
				texts[row] = "miss"
			}
		}
		return texts, err
	}
}

func TestLookupOnMiniredis(t *testing.T) { testLookup(t, connect(t, miniredis.RunT(t).Addr())) }

func testLookup(t *testing.T, client redis.UniversalClient) {
	for key, value := range map[string]string{
		"ads:1": `"spring"`, `ads:a:b\{c}`: `"odd"`, "ads:": `""`, "ads:nothing": "null", "ads:bare": "autumn",
		"limits:7": "250", `shops:eu:a\:b`: `{"name":"Ada","open":true}`,
	} {
		must(t, client.Set(t.Context(), key, value, 0).Err())
	}
	must(t, client.HSet(t.Context(), "ads:hash", "a", "b").Err())
	want := func(want ...string) func([]string, error) {
		return func(got []string, err error) {
			t.Helper()
			must(t, err)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("values (-want +got):\n%s", diff)
			}
		}
	}
	type place struct{ Region, Shop string }
	type shop struct {
		Name string
		Open bool
	}
	ads := looker[string](t, redisstate.Lookup[string, string](client, "ads"))
	want("miss", "spring", "odd", "", "miss", "spring")(ads("2", "1", `a:b\{c}`, "", "nothing", "1"))
	want("autumn", "null")(looker[string](t, redisstate.LookupText[string, string](client, ""))("ads:bare", "ads:nothing"))
	want("250", "miss")(looker[int](t, redisstate.LookupText[int, uint8](client, "limits"))(7, 8))
	want("{Ada true}")(looker[place](t, redisstate.Lookup[place, shop](client, "shops"))(place{"eu", "a:b"}))

	_, err := ads("bare")
	wantError(t, err, false, `"ads:bare"`, "LookupText")
	_, err = ads("3", "hash")
	wantError(t, err, false, `"ads:hash" holds no string`)
	_, err = looker[int](t, redisstate.LookupText[int, int8](client, "limits"))(7)
	wantError(t, err, false, `"limits:7" is no int8`)

	for _, uncached := range []ops.CacheOption{ops.WithMaxAge(0), ops.WithCacheKeys(0)} {
		fresh := looker[string](t, redisstate.Lookup[string, string](client, "ads", uncached))
		for _, value := range []string{"summer", "winter"} {
			must(t, client.Set(t.Context(), "ads:2", `"`+value+`"`, 0).Err())
			want(value)(fresh("2"))
			want("miss")(ads("2"))
		}
	}
}

func TestLookupDescribesItself(t *testing.T) {
	client := connect(t, miniredis.RunT(t).Addr())
	if got := redisstate.Lookup[string, string](client, "ads").Name; got != "redis ads:*, at most 1m0s old" {
		t.Errorf("its name is %q", got)
	}
	for want, static := range map[string]ops.Static{
		"client is nil":     redisstate.Lookup[string, string](nil, "ads"),
		"has no plain text": redisstate.LookupText[string, []int](client, "ads"),
		"is not a struct":   redisstate.Lookup[*int, int](client, "ads"),
	} {
		if static.Err == nil || !strings.Contains(static.Err.Error(), want) {
			t.Errorf("got %v, want %s", static.Err, want)
		}
	}
}

//go:build integration

package main

import (
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/testenv"
)

func TestEveryAnswerToManyCallersIsRight(t *testing.T) {
	var table strings.Builder
	if err := (flags{testenv.RedisAddr(t), 64, 300 * time.Millisecond}).run(t.Context(), &table); err != nil {
		t.Fatal(err)
	}
	if strings.Count(table.String(), "\n") != 5 {
		t.Errorf("want a heading and four ways of calling:\n%s", &table)
	}
}

func TestAWrongOrStaleAnswerIsCaught(t *testing.T) {
	if check(1, "[[6]]", 3, 3) != nil || check(1, "[[8]]", 3, 3) == nil || check(1, "[[6]]", 3, 4) == nil {
		t.Error("check does not tell a right answer from a wrong or a stale one")
	}
}

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/testenv"
)

func TestMistakesAreNamed(t *testing.T) {
	w := fakeWorld(t).counted("a")
	empty, closed := filepath.Join(t.TempDir(), "empty"), testenv.FreeAddr(t)
	must(t, os.WriteFile(empty, nil, 0o600))
	for _, test := range []struct {
		line   string
		status int
		says   string
	}{
		{"", 2, "trident state scan STATE"},
		{"stat", 2, `"stat" is no command`},
		{"state put counts", 2, `"state put" is no command`},
		{"--json status", 2, "ahead of any flags"},
		{"status --yes", 2, "not defined: -yes: see trident help status"},
		{"status --redis", 2, "needs an argument"},
		{"status --timeout 0s", 2, "must be above 0"},
		{"reset", 2, "reset takes JOB, and was given 0 arguments"},
		{"reset one two", 2, "was given 2 arguments"},
		{"status --redis redis://:hunter2@127.0.0.1:port", 2, "--redis takes HOST:PORT"},
		{"status --redis redis://:hunter2/x@" + closed, 2, "--redis takes HOST:PORT"},
		{"status --redis http://:hunter2@" + closed, 2, "scheme"},
		{"status --redis redis://:hunter2@" + closed + "?max_retries=-1", 1, "--redis " + closed + ": dial"},
		{"status --kafka-sasl kerberos", 2, "scram-sha-256"},
		{"status --kafka-sasl plain", 2, "TRIDENT_KAFKA_USER"},
		{"status --kafka ,", 2, "--kafka"},
		{"status --ca " + empty, 2, "has no certificate"},
		{"query f --cert " + empty, 2, "--cert and --key"},
		{"query f", 1, w.env["TRIDENT_DRPC"]},
		{"status other", 1, `job "other": not found in Redis at ` + w.env["TRIDENT_REDIS"]},
		{"reset word* --yes", 1, "not found"},
		{"reset wordcount:0 --yes", 1, "no colon"},
		{"state get other a", 1, `state "other": not found`},
		{"state get counts", 2, "is grouped, so give a key: WORD"},
		{"state set counts 5 --yes", 2, "is grouped"},
		{"state get counts a:b", 2, `\: for a colon`},
		{"state set counts a 1.5 --yes", 2, "1.5 is no integer"},
		{"state set counts a null --yes", 2, "use trident state delete"},
		{"state scan counts --limit -1", 2, "-limit"},
	} {
		if got := w.fails(test.status, test.says, strings.Fields(test.line)...); got.out != "" || strings.Contains(got.err, "hunter2") {
			t.Errorf("%q gives %+v", test.line, got)
		}
	}
	expect.Equal(t, "the counts", "a=1", w.counts())
	fakeWorld(t).fails(1, "no job was found", "status")
}

func TestHelpAndTheManualHaveEveryCommandAndFlag(t *testing.T) {
	w := fakeWorld(t)
	manual, err := os.ReadFile("../../docs/command.md")
	must(t, err)
	for _, cmd := range commands {
		contains(t, w.ok("help"), cmd.name+" "+cmd.args)
		contains(t, string(manual), "`"+cmd.name+" "+cmd.args+"`")
		help := w.ok(append([]string{"help"}, strings.Fields(cmd.name)...)...)
		contains(t, help, "--json")
		for line := range strings.Lines(help) {
			if strings.HasPrefix(line, "--") {
				contains(t, string(manual), "`"+strings.Fields(line)[0])
			}
		}
	}
}

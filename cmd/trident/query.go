package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/gotrident/go-trident/drpc"
)

type answer struct {
	// Result is a string if the server's is no JSON.
	Result  json.RawMessage `json:"result"`
	Commits []commit        `json:"commits"`
}

type commit struct {
	Lane  string `json:"lane,omitempty"`
	TxID  int64  `json:"txid"`
	AgeMS int64  `json:"age_ms"`
}

func (c *call) query(ctx context.Context, args []string) error {
	addr := cmp.Or(c.drpc, c.getenv("TRIDENT_DRPC"))
	client := drpc.NewClient(addr)
	if c.tls || c.ca != "" || c.cert != "" || c.key != "" {
		config, err := c.tlsConfig()
		if err != nil {
			return err
		}
		client = drpc.NewClient(addr, drpc.WithTLS(config))
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	got, err := drpc.Ask(ctx, client, args[0], strings.Join(args[1:], " "))
	if err != nil {
		return err
	}
	if c.json {
		a := answer{Result: json.RawMessage(got.Result), Commits: []commit{}}
		if !json.Valid(a.Result) {
			a.Result, _ = json.Marshal(got.Result) // A string cannot fail.
		}
		for _, at := range got.Commits {
			a.Commits = append(a.Commits, commit{at.Lane, at.TxID, at.Age.Milliseconds()})
		}
		return printJSON(c.out, a)
	}
	if err := resultTable(got.Result).print(c.out); err != nil {
		return err
	}
	for _, at := range got.Commits {
		lane := ""
		if at.Lane != "" {
			lane = " of lane " + shown(at.Lane)
		}
		fmt.Fprintf(c.err, "As of txid %d%s, %v ago\n", at.TxID, lane, at.Age.Round(time.Millisecond))
	}
	return nil
}

// resultTable has a topology's rows, or the one line of any other server's result.
func resultTable(result string) (t table) {
	var rows [][]json.RawMessage
	if json.Unmarshal([]byte(result), &rows) != nil || rows == nil {
		return table{{harmless(result)}}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = harmless(string(value))
		}
		t.add(cells...)
	}
	return t
}

package drpc

import "testing"

func TestCompleteAddr(t *testing.T) {
	for addr, want := range map[string]string{
		"":           "127.0.0.1:3772",
		":3772":      ":3772",
		":0":         ":0",
		"storm":      "storm:3772",
		"storm:":     "storm:3772",
		"storm:9":    "storm:9",
		"::1":        "[::1]:3772",
		"[::1]":      "[::1]:3772",
		"[::1]:4000": "[::1]:4000",
	} {
		if got := completeAddr(addr, defaultPort); got != want {
			t.Errorf("completeAddr(%q) = %q, want %q", addr, got, want)
		}
	}
}

func TestListenNamesABusyAddress(t *testing.T) {
	addr := listen(t).Addr().String()
	_, err := Listen(t.Context(), addr)
	wantText(t, err, addr)
}

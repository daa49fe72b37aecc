//go:build unix

package spouts_test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/gotrident/go-trident/spouts"
)

func TestFilesRefusesAPipeWithoutWaitingForItsWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := open(t, spouts.Files(line, path), nil, nil)
	failsWith(t, err, path+" is a pipe")
}

//go:build !unix

package testenv

import (
	"errors"
	"fmt"
	"os/exec"
)

// process cannot be started without Unix signals. It exists so that the proxy and the shared
// servers can be used everywhere.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	paused bool
}

func startProcess(*exec.Cmd) (*process, error) {
	return nil, fmt.Errorf("private servers need a Unix system: %w", errors.ErrUnsupported)
}

func (*process) kill()            {}
func (*process) terminate() error { return errors.ErrUnsupported }
func (*process) quit() error      { return errors.ErrUnsupported }
func (*process) pause() error     { return errors.ErrUnsupported }
func (*process) resume() error    { return errors.ErrUnsupported }

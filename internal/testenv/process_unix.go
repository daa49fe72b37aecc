//go:build unix

package testenv

import (
	"errors"
	"io"
	"os/exec"
	"syscall"
)

// process is a running program that cannot outlive this one. It shares a process group with a
// shell that kills the group when its input closes. That happens however the test process ends,
// also on a timeout or a kill -9, which run no cleanup.
type process struct {
	cmd      *exec.Cmd
	lifeline io.Closer
	exited   chan struct{} // closed once the whole group has been ended
	paused   bool
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	// The kernel sends HUP to an orphaned group that has a paused member.
	guard := exec.Command("sh", "-c", `trap '' HUP; read _; kill -KILL 0`)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	endGroup := func() {
		lifeline.Close()
		_ = guard.Wait() // it always dies of its own signal
	}

	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		endGroup()
		return nil, err
	}
	p := &process{cmd: cmd, lifeline: lifeline, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // cmd.ProcessState keeps the outcome
		endGroup()
	}()
	return p, nil
}

func (p *process) kill() {
	p.lifeline.Close()
	<-p.exited
}

func (p *process) terminate() error { return p.wakeWith(syscall.SIGTERM) }

func (p *process) quit() error { return p.wakeWith(syscall.SIGQUIT) }

func (p *process) wakeWith(signal syscall.Signal) error {
	if err := p.resume(); err != nil {
		return err
	}
	return p.cmd.Process.Signal(signal)
}

func (p *process) pause() error {
	if p.paused {
		return nil
	}
	if err := p.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	p.paused = true
	// A signal takes a moment to reach every thread, in which the server could still answer.
	for {
		_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
		if !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func (p *process) resume() error {
	p.paused = false
	return p.cmd.Process.Signal(syscall.SIGCONT)
}

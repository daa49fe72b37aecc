package testenv_test

import "testing"

func TestGateHoldsOneRequest(t *testing.T) {
	proxy, received := proxiedEcho(t)
	held, other := dial(t, proxy.Addr), dial(t, proxy.Addr)
	gate := proxy.HoldAt(contains("write"))
	held.wantEcho("read")
	held.send("write 1")
	<-gate.Reached()
	other.wantEcho("write 2")
	held.wantSilence()

	gate.Open()
	held.wantReply("write 1")
	wantReceived(t, received, "read", "write 2", "write 1")
}

func TestGateDeliversForAClientThatHasGone(t *testing.T) {
	proxy, received := proxiedEcho(t)
	client, gate := dial(t, proxy.Addr), proxy.HoldAt(contains("write"))
	client.send("write")
	<-gate.Reached()
	client.Close()
	gate.Open()
	wantReceived(t, received, "write")
}

func TestGateLosesAReply(t *testing.T) {
	proxy, received := proxiedEcho(t)
	client, gate := dial(t, proxy.Addr), proxy.HoldAt(contains("write"))
	client.send("write")
	<-gate.Reached()
	gate.LoseReply()
	client.wantCut()
	wantReceived(t, received, "write")
}

func TestGateIsWithdrawn(t *testing.T) {
	proxy, _ := proxiedEcho(t)
	gate := proxy.HoldAt(contains("write"))
	gate.LoseReply()
	dial(t, proxy.Addr).wantEcho("write")
	select {
	case <-gate.Reached():
		t.Error("a gate that was opened first has been reached")
	default:
	}
}

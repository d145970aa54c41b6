package vertical

import (
	"bytes"
	"context"
	"errors"
	"testing"
)

func TestMailbox(t *testing.T) {
	var mailbox Mailbox
	received := make(chan []byte)
	go func() { received <- must(mailbox.Get(t.Context(), "a", "b", "topic")) }()
	want := func(got, want error) {
		t.Helper()
		if !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	want(mailbox.Put("b", "a", "topic", []byte("reply")), nil)
	want(mailbox.Put("a", "b", "topic", []byte("first")), nil)
	want(mailbox.Put("a", "b", "topic", []byte("first")), nil)
	want(mailbox.Put("a", "b", "topic", []byte("second")), ErrConflict)
	if got, again := <-received, must(mailbox.Get(t.Context(), "a", "b", "topic")); string(got) != "first" || string(again) != "first" {
		t.Errorf("got %q and %q", got, again)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := mailbox.Get(ctx, "a", "c", "topic")
	want(err, context.Canceled)

	large := make([]byte, MaxMessageBytes+1)
	want(mailbox.Put("a", "b", "large", large), ErrMessageTooLarge)
	for i := range MaxMailboxBytes/MaxMessageBytes - 1 {
		want(mailbox.Put("a", "b", numbered("large", i), large[1:]), nil)
	}
	want(mailbox.Put("a", "b", "large", large[1:]), ErrMailboxFull)
}

func TestLargePayloadsAreSplit(t *testing.T) {
	for size, parts := range map[int]int{0: 1, partBytes: 1, partBytes + 1: 2} {
		var mailbox Mailbox
		payload := bytes.Repeat([]byte("0123456"), size/7+1)[:size]
		must(0, channel{link: mailbox.Link("a")}.send(t.Context(), "topic", payload, "b"))
		if got := must(channel{link: mailbox.Link("b")}.receive(t.Context(), "a", "topic")); !bytes.Equal(got, payload) || len(mailbox.messages) != parts {
			t.Errorf("%d bytes came as %d in %d messages", size, len(got), len(mailbox.messages))
		}
	}
}

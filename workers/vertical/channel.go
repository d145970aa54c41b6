package vertical

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hpke"
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// A payload travels as numbered parts, each after one byte that says whether
// more follow. The values of that byte also serve as the protocol's version.
const (
	lastPart  = 1
	moreParts = 2
	maxParts  = 4
	partBytes = MaxMessageBytes - 1
)

var errUnreadable = errors.New("the message does not decrypt: it is damaged, or the two sides differ in their session or keys")

// channel sends payloads of several messages over a link.
type channel struct {
	link Link
	self string
	// aead seals the payloads. It is nil where they are blinded or encrypted
	// already, and the owner is at one end.
	aead cipher.AEAD
}

func newAEAD(secret []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// sealedWith returns the channel whose payloads only holders of the secret can read or make.
func (c channel) sealedWith(secret []byte) (sealed channel, err error) {
	c.aead, err = newAEAD(secret)
	return c, err
}

// dial returns a member's sealed channel to the key holder. Only the true key
// holder can answer on it, and only if it has the same session.
func (c channel) dial(ctx context.Context, keys *PublicKeys, session Session) (channel, error) {
	encapsulated, sender, err := hpke.NewSender(keys.kem, hpke.HKDFSHA256(), hpke.ExportOnly(), session.digest())
	if err != nil {
		return channel{}, err
	}
	secret, err := sender.Export(c.self, secretSize)
	if err != nil {
		return channel{}, err
	}
	if err := c.send(ctx, topicKey, encapsulated, KeyHolder); err != nil {
		return channel{}, err
	}
	return c.sealedWith(secret)
}

// accept returns the key holder's end of what a member dialled.
func (c channel) accept(ctx context.Context, keys *Keys, session Session, member string) (channel, error) {
	encapsulated, err := c.receive(ctx, member, topicKey)
	if err != nil {
		return channel{}, err
	}
	recipient, err := hpke.NewRecipient(encapsulated, keys.kem, hpke.HKDFSHA256(), hpke.ExportOnly(), session.digest())
	if err != nil {
		return channel{}, malformed(member, topicKey)
	}
	secret, err := recipient.Export(member, secretSize)
	if err != nil {
		return channel{}, err
	}
	return c.sealedWith(secret)
}

func (c channel) send(ctx context.Context, topic string, payload []byte, to ...string) error {
	if c.aead != nil {
		payload = c.aead.Seal(nil, nil, payload, associatedData(c.self, topic))
	}
	for part, mark := 0, byte(moreParts); mark == moreParts; part++ {
		size := min(len(payload), partBytes)
		if size == len(payload) {
			mark = lastPart
		}
		message := append([]byte{mark}, payload[:size]...)
		payload = payload[size:]
		for _, peer := range to {
			if err := c.link.Send(ctx, peer, numbered(topic, part), message); err != nil {
				return &PeerError{peer, topic, err}
			}
		}
	}
	return nil
}

func (c channel) receive(ctx context.Context, from, topic string) ([]byte, error) {
	var payload []byte
	for part, mark := 0, byte(moreParts); mark != lastPart; part++ {
		if mark != moreParts || part == maxParts {
			return nil, malformed(from, topic)
		}
		message, err := c.link.Receive(ctx, from, numbered(topic, part))
		if err != nil {
			return nil, &PeerError{from, topic, err}
		}
		if len(message) == 0 || len(message) > MaxMessageBytes {
			return nil, malformed(from, topic)
		}
		mark, payload = message[0], append(payload, message[1:]...)
	}
	if c.aead == nil {
		return payload, nil
	}
	payload, err := c.aead.Open(payload[:0], nil, payload, associatedData(from, topic))
	if err != nil {
		return nil, &PeerError{from, topic, errUnreadable}
	}
	return payload, nil
}

func (c channel) sendValue(ctx context.Context, to, topic string, value any) error {
	payload, err := cbor.Marshal(value)
	if err != nil {
		return fmt.Errorf("writing %q: %w", topic, err)
	}
	return c.send(ctx, topic, payload, to)
}

// receiveValue is safe on hostile bytes: the decoder checks every length against
// the payload before it allocates, and refuses lists of over 131,072 entries.
func (c channel) receiveValue(ctx context.Context, from, topic string, value any) error {
	payload, err := c.receive(ctx, from, topic)
	if err == nil && cbor.Unmarshal(payload, value) != nil {
		return malformed(from, topic)
	}
	return err
}

func numbered(topic string, number int) string { return fmt.Sprintf("%s.%d", topic, number) }

func associatedData(from, topic string) []byte { return fmt.Appendf(nil, "%q %q", from, topic) }

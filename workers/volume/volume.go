// Package volume keeps a party's state on disk, so that a crash at any moment leaves either the old
// state or the new.
package volume

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/fedauction/fedauction/workers/protocol"
)

// Volume is a folder that one process at a time may use.
type Volume struct {
	dir  string
	lock *flock.Flock
}

// Open creates the folder if need be and locks it.
func Open(dir string) (*Volume, error) {
	if err := makeDurableDir(dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetPermissions(0o660), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use by another process", dir)
	}
	// The last process may have stopped between a rename and its sync. What this one reads and acts on
	// must not be undone by a power cut.
	if err := syncDir(dir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Volume{dir: dir, lock: lock}, nil
}

// Close releases the lock.
func (v *Volume) Close() error { return v.lock.Close() }

// File is a kind of state file. On disk it is the line "fedauction NAME VERSION", a frame as
// package protocol defines it, and the little-endian CRC-32C of both.
type File struct {
	Name    string
	Version int
	// Suffix tells apart the copies of a file.
	Suffix string
}

// ErrDamaged is returned for a file that does not hold what was saved in it.
var ErrDamaged = errors.New("is damaged")

func (v *Volume) path(f File) string { return filepath.Join(v.dir, f.Name+f.Suffix) }

// Remove deletes a file if it is there.
func (v *Volume) Remove(f File) error {
	if err := os.Remove(v.path(f)); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, syncDir(v.dir))
	}
	return nil
}

func (f File) magic() string { return fmt.Sprintf("fedauction %s %d\n", f.Name, f.Version) }

// Save replaces a file, and returns once it is durable.
func (v *Volume) Save(f File, header any, weights []float32) error {
	start, err := protocol.EncodeHeader(header)
	if err != nil {
		return err
	}
	return Replace(v.path(f), func(w io.Writer) error {
		sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
		for _, part := range [][]byte{[]byte(f.magic()), start, protocol.Bytes(weights)} {
			if _, err := io.MultiWriter(w, sum).Write(part); err != nil {
				return err
			}
		}
		return binary.Write(w, binary.LittleEndian, sum.Sum32())
	})
}

// Load fills header and weights from a file, and reports whether there was one.
func (v *Volume) Load(f File, header any, weights []float32) (bool, error) {
	file, err := os.Open(v.path(f))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	if err := f.decode(bufio.NewReader(file), header, weights); err != nil {
		return false, fmt.Errorf("%s %w", file.Name(), err)
	}
	return true, nil
}

func (f File) decode(r *bufio.Reader, header any, weights []float32) error {
	peeked, _ := r.Peek(len(f.magic()) + 10)
	start := string(peeked)
	_, _ = r.Discard(len(f.magic()))
	err := f.decodeRest(r, header, weights)
	if strings.HasPrefix(start, f.magic()) {
		return err
	}
	// A checksum that fits this version shows that the first line was damaged, whatever it says now.
	if rest, ok := strings.CutPrefix(start, "fedauction "+f.Name+" "); ok && err != nil {
		version, _, _ := strings.Cut(rest, "\n")
		if number, err := strconv.Atoi(version); err == nil && number != f.Version {
			return fmt.Errorf("has format version %d; this release reads %d", number, f.Version)
		}
	}
	return fmt.Errorf("%w: it is not a fedauction %s", ErrDamaged, f.Name)
}

// decodeRest reads what follows the first line.
func (f File) decodeRest(r io.Reader, header any, weights []float32) error {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, _ = io.WriteString(sum, f.magic())
	if err := protocol.ReadFrame(io.TeeReader(r, sum), header, weights); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	rest, err := io.ReadAll(io.LimitReader(r, 5))
	if err != nil {
		return err
	}
	if !bytes.Equal(rest, binary.LittleEndian.AppendUint32(nil, sum.Sum32())) {
		return fmt.Errorf("%w: its checksum does not match", ErrDamaged)
	}
	return nil
}

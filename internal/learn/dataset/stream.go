package dataset

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
)

var (
	errDamagedGzip = errors.New("the gzip data is damaged or cut short")
	errFileTooLong = fmt.Errorf("the file is over the limit of %d GiB", maxFileBytes>>30)
	errExpansion   = fmt.Errorf("the gzip data expands past the limit of %d times its size or %d GiB: store it uncompressed",
		maxExpansion, maxFileBytes>>30)
)

// stream is the content of a file, decompressed if it is gzipped. It stops at
// the size limits, and when its context ends.
type stream struct {
	ctx     context.Context
	content io.Reader
	gzipped bool
	// room is the most bytes that can still follow.
	room  int64
	close func()
}

func openFile(ctx context.Context, path string) (*stream, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	if !info.Mode().IsRegular() { // Opening a pipe would wait for ever.
		return nil, errors.New("this is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	s, err := newStream(ctx, io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s.close = func() { _ = file.Close() } // It was only read, so nothing can be lost.
	return s, nil
}

func openBytes(ctx context.Context, content []byte) (*stream, error) {
	return newStream(ctx, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

func newStream(ctx context.Context, file *io.SectionReader) (*stream, error) {
	if file.Size() > maxFileBytes {
		return nil, errFileTooLong
	}
	s := &stream{ctx: ctx, content: file, room: file.Size(), close: func() {}}
	var magic [2]byte
	if _, err := file.ReadAt(magic[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, withoutPath(err)
	}
	if magic == [2]byte{0x1f, 0x8b} {
		content, err := gzip.NewReader(bufio.NewReaderSize(file, 64<<10))
		if err != nil {
			return nil, errDamagedGzip
		}
		s.content, s.gzipped = content, true
		s.room = min(max(freeExpansion, maxExpansion*file.Size()), maxFileBytes)
	}
	return s, nil
}

func (s *stream) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.content.Read(p)
	s.room -= int64(n)
	var diskErr *fs.PathError
	switch {
	case s.room < 0:
		return 0, errExpansion
	case errors.As(err, &diskErr):
		return n, diskErr.Err
	case s.gzipped && err != nil && !errors.Is(err, io.EOF):
		return n, errDamagedGzip // The cause has an offset, which tells of the file's size.
	}
	return n, err
}

// withoutPath drops the path from a file's error, which the caller names already.
func withoutPath(err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		return pathErr.Err
	}
	return err
}

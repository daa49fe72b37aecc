package spouts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/gotrident/go-trident/tuple"
)

// Files is a transactional spout of the lines of regular files, one file after the other. It ends after the last. A
// path that is given twice is read twice. For a pipe or a device, use [Lines].
//
// A record is a line without its LF or CRLF, of at most 64 MiB, and its place is path:line. A byte-order mark is
// dropped, and one of UTF-16 has the file decoded. All other bytes pass as they are.
//
// To resume, it checks the part of each file that it has read against a checksum, and fails if that has changed.
// Lines that were added since are read.
func Files(field tuple.Field[string], paths ...string) Spout {
	f := &files{field: field}
	times := map[string]int{}
	for _, path := range paths {
		// Quoting lets a name that is not UTF-8 survive JSON. It never writes \#, so a repeat's name is no file's.
		quoted := strconv.Quote(filepath.ToSlash(filepath.Clean(path)))
		partition := quoted[1 : len(quoted)-1]
		if times[partition]++; times[partition] > 1 {
			partition += `\#` + strconv.Itoa(times[partition])
		}
		f.list = append(f.list, fileSpan{path: path, partition: partition})
	}
	return f
}

type files struct {
	field tuple.Field[string]
	list  []fileSpan
}

func (f *files) Info() Info {
	info := Info{Name: "files", Kind: Transactional, Fields: tuple.SchemaOf(f.field), Borrows: true}
	switch len(f.list) {
	case 0:
		info.Err = errors.New("there is no file to read: give at least one path")
	case 1:
		info.Name = fmt.Sprintf("files(%s)", f.list[0].path)
	default:
		info.Name = fmt.Sprintf("files(%s and %d more)", f.list[0].path, len(f.list)-1)
	}
	return info
}

func (f *files) Begin(context.Context, *slog.Logger) (Positions, error) {
	return Positions{}, checkFiles(f.list)
}

func (f *files) Open(_ context.Context, span Span) (Source, error) {
	var todo []fileSpan
	listed := map[string]bool{}
	for _, file := range f.list {
		listed[file.partition] = true
		var err error
		if file.from, err = decodePosition[filePosition](span.From, file.partition); err != nil {
			return nil, err
		}
		if span.Until != nil {
			until, err := decodePosition[filePosition](span.Until, file.partition)
			if err != nil {
				return nil, err
			}
			if until.Bytes <= file.from.Bytes {
				continue
			}
			file.until = &until
		}
		todo = append(todo, file)
	}
	if err := checkUnlisted(span, listed); err != nil {
		return nil, err
	}
	if err := checkFiles(todo); err != nil {
		return nil, err
	}
	return &filesSource{todo: todo, buffers: sync.Pool{New: func() any { return new([]byte) }}}, nil
}

// checkUnlisted looks at the files that the stream has read, and that the spout no longer names.
func checkUnlisted(span Span, listed map[string]bool) error {
	for partition := range span.Until {
		if listed[partition] {
			continue
		}
		from, fromErr := decodePosition[filePosition](span.From, partition)
		until, untilErr := decodePosition[filePosition](span.Until, partition)
		if fromErr == nil && untilErr == nil && from != until {
			return fmt.Errorf("a batch that must be replayed has lines of %s, which is not among the paths: put it back", partition)
		}
	}
	var unlisted []string
	for partition := range span.From {
		if !listed[partition] {
			unlisted = append(unlisted, partition)
		}
	}
	if len(unlisted) > 0 && span.Until == nil {
		slices.Sort(unlisted)
		span.Logger.Warn("files that the stream has read are not among its paths; under a new path, a file is read again from its start",
			"files", unlisted)
	}
	return nil
}

// checkFiles names every file that cannot be read.
func checkFiles(list []fileSpan) error {
	var errs []error
	for _, span := range list {
		file, err := openRegular(span.path)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		file.Close()
	}
	return errors.Join(errs...)
}

// openRegular looks before it opens, because opening a named pipe waits for a writer.
func openRegular(path string) (*os.File, error) {
	switch stat, err := os.Stat(path); {
	case err != nil: // Open says it better.
	case stat.IsDir():
		return nil, fmt.Errorf("%s is a directory: name the files in it", path)
	case !stat.Mode().IsRegular():
		return nil, fmt.Errorf("%s is a pipe or a device, and cannot be read again after a failure: "+
			"save it to a file, or read it with spouts.Lines", path)
	}
	return os.Open(path)
}

type filesSource struct {
	todo    []fileSpan
	current *fileCursor // of todo[0], once it is open
	reader  textReader
	buffers sync.Pool
}

func (s *filesSource) Next(ctx context.Context, limit int) (Piece, error) {
	for len(s.todo) > 0 {
		if err := ctx.Err(); err != nil {
			return Piece{}, err
		}
		if s.current == nil {
			var err error
			if s.current, err = s.todo[0].open(ctx, &s.reader); err != nil {
				return Piece{}, err
			}
		}
		taken, err := s.current.take(limit)
		if err == nil {
			return s.piece(taken), nil
		}
		if !errors.Is(err, io.EOF) {
			return Piece{}, err
		}
		s.Close()
		s.todo = s.todo[1:]
	}
	return Piece{}, io.EOF
}

// piece moves the block that was just taken out of the reader's buffer.
func (s *filesSource) piece(taken block) Piece {
	buffer := s.buffers.Get().(*[]byte)
	*buffer = append((*buffer)[:0], taken.text...)
	taken.text = *buffer
	before := s.current.at.Lines - int64(taken.lines)
	return Piece{
		Partition: s.current.partition,
		End:       encodePosition(s.current.at),
		Records:   taken.lines,
		Behind:    true, // Either more lines or the end comes at once.
		Emit:      func(_ context.Context, out *Emitter) error { return taken.emit(out, before) },
		Release:   func() { s.buffers.Put(buffer) },
	}
}

func (s *filesSource) Close() error {
	if s.current == nil {
		return nil
	}
	file := s.current.file
	s.current = nil
	return file.Close()
}

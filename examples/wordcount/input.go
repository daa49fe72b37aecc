package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/gotrident/go-trident/spouts"
)

// input chooses the spout. A file can be read again after a failure, and a pipe cannot, so they have different ones.
func input(files []string) (spout spouts.Spout, closeInput func(), err error) {
	if len(files) == 0 {
		return spouts.Fixed(line,
			[]string{"the cat sat on the mat", "a dog barked"},
			[]string{"the bird sang and the bird flew"},
		), func() {}, nil
	}
	for _, name := range files {
		info, err := os.Stat(name)
		switch {
		case name == "-":
		case err != nil && strings.HasPrefix(name, "-"):
			return nil, nil, fmt.Errorf("%s comes after a file: put the flags first", name)
		case err != nil:
			return nil, nil, err
		case info.IsDir():
			return nil, nil, fmt.Errorf("%s is a directory: name the files in it", name)
		case info.Mode().IsRegular():
			continue
		}
		if len(files) > 1 {
			return nil, nil, fmt.Errorf("%s is no regular file, and must be the only input: join the inputs with cat", name)
		}
		return pipe(name)
	}
	return spouts.Files(line, files...), func() {}, nil
}

func pipe(name string) (spouts.Spout, func(), error) {
	if name == "-" {
		return spouts.Lines(line, "stdin", os.Stdin), func() {}, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	return spouts.Lines(line, name, file), func() { file.Close() }, nil
}

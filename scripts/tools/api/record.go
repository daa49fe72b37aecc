package main

import (
	"archive/zip"
	"bytes"
	"go/token"
	"go/types"
	"os"

	"golang.org/x/tools/go/gcexportdata"
)

// writeRecord stores a zip of each package's export data, under its path. With no file set, that has no positions.
func writeRecord(file string, public []*types.Package) error {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, p := range public {
		entry, err := archive.Create(p.Path())
		if err != nil {
			return err
		}
		if err := gcexportdata.Write(entry, token.NewFileSet(), p); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(file, data.Bytes(), 0o644)
}

func readRecord(file string) (public []*types.Package, _ error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	positions, imported := token.NewFileSet(), map[string]*types.Package{}
	for _, entry := range archive.File {
		data, err := entry.Open()
		if err != nil {
			return nil, err
		}
		p, err := gcexportdata.Read(data, positions, imported, entry.Name)
		if data.Close(); err != nil {
			return nil, err
		}
		public = append(public, p)
	}
	return public, nil
}

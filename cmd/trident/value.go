package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gotrident/go-trident/internal/ledger"
)

// parseValue refuses a value that the state's record shows to be wrong, since the job would stop at it.
func parseValue(shape ledger.Shape, text string) ([]byte, error) {
	var value bytes.Buffer
	switch err := json.Compact(&value, []byte(text)); {
	case err != nil:
		return nil, fmt.Errorf("it is no JSON, in which a string has double quotes: %w", err)
	case !utf8.ValidString(text):
		return nil, errors.New("it is not UTF-8")
	case value.String() == "null":
		return nil, errors.New("null is no value: use trident state delete")
	}
	formats := memberFormats{}
	for _, member := range shape.Members {
		at := strings.LastIndexByte(member, ' ')
		formats[member[:max(at, 0)]] = member[at+1:]
	}
	return value.Bytes(), formats.check("", shape.Value, value.Bytes())
}

// memberFormats has those of a state's record, by their paths.
type memberFormats map[string]string

// check takes compact JSON, and its path with a dot after each part.
func (m memberFormats) check(path, format string, value []byte) error {
	var fits bool
	var members map[string]json.RawMessage
	var elements []json.RawMessage
	switch format {
	case "integer":
		_, err := strconv.ParseInt(string(value), 10, 64)
		fits, format = err == nil, "integer of 64 bits"
	case "number":
		fits = json.Unmarshal(value, new(float64)) == nil
	case "boolean":
		fits = json.Unmarshal(value, new(bool)) == nil
	case "string":
		fits = value[0] == '"'
	case "array":
		fits = json.Unmarshal(value, &elements) == nil
	case "object":
		fits = json.Unmarshal(value, &members) == nil
	default:
		fits = true // Only the job's code knows.
	}
	if !fits && string(value) != "null" {
		if path == "" {
			return fmt.Errorf("%.60s is no %s", value, format)
		}
		return fmt.Errorf("its member %q is %.60s, which is no %s", strings.TrimSuffix(path, "."), value, format)
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(m)), func(member string) bool { return strings.HasPrefix(member, path) }) {
		return nil // The record stops at a type that contains itself.
	}
	for _, element := range elements {
		if err := m.check(path+"*.", m[path+"*"], element); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member := path + strings.ToLower(name)
		if m[member] == "" {
			member = path + "*"
		}
		if m[member] == "" {
			return fmt.Errorf("the state has no member %q, so the job would drop it", path+name)
		}
		if err := m.check(member+".", m[member], members[name]); err != nil {
			return err
		}
	}
	return nil
}

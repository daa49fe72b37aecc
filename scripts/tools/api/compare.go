package main

import (
	"go/types"
	"maps"
	"regexp"
	"slices"

	"golang.org/x/exp/apidiff"
)

// subject finds the type that a message is about, as in "(*Lane).Up: removed".
var subject = regexp.MustCompile(`\w+`)

func compare(recorded, now []*types.Package) (breaks, additions []string) {
	old := surfaceOf(recorded)
	before, after := old.packages, surfaceOf(now).packages
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if after[path] == nil {
			breaks = append(breaks, path+": removed")
			continue
		}
		for _, change := range apidiff.Changes(before[path], after[path]).Changes {
			if isInternal(before[path]) && !old.exposed[path+"."+subject.FindString(change.Message)] {
				continue
			}
			if change.Compatible {
				additions = append(additions, path+": "+change.Message)
			} else {
				breaks = append(breaks, path+": "+change.Message)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if before[path] == nil {
			additions = append(additions, path+": added")
		}
	}
	return breaks, additions
}

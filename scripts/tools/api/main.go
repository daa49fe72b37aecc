// Api records a module's API, or fails if it has changed incompatibly since. It is apidiff, except that it leaves out
// commands, looks into the internal types that users reach through an alias, and records no file's path.
package main

import (
	"errors"
	"fmt"
	"go/types"
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 || os.Args[1] != "record" && os.Args[1] != "check" {
		log.Fatal("usage: api record|check MODULE-DIRECTORY FILE")
	}
	if err := run(os.Args[1] == "record", os.Args[2], os.Args[3]); err != nil {
		log.Fatal("api: ", err)
	}
}

func run(record bool, dir, file string) error {
	now, err := load(dir)
	if err != nil {
		return err
	}
	if record {
		return writeRecord(file, now)
	}
	recorded, err := readRecord(file)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	breaks, additions := compare(recorded, now)
	if len(additions) > 0 {
		fmt.Printf("These are new, and `make api` would record them:\n  %s\n", strings.Join(additions, "\n  "))
	}
	if len(breaks) > 0 {
		return fmt.Errorf("these changes would break users' programs:\n  %s\nundo them, or see CONTRIBUTING.md", strings.Join(breaks, "\n  "))
	}
	return nil
}

// load gives the packages that users can import.
func load(dir string) (public []*types.Package, _ error) {
	all, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedImports | packages.NeedTypes}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(all) > 0 {
		return nil, errors.New("the module does not compile")
	}
	for _, p := range all {
		if p.Name != "main" && !isInternal(p.Types) {
			public = append(public, p.Types)
		}
	}
	if len(public) == 0 {
		return nil, fmt.Errorf("%s has no package that users can import", dir)
	}
	return public, nil
}

func isInternal(p *types.Package) bool {
	return p != nil && strings.Contains(p.Path()+"/", "/internal/")
}

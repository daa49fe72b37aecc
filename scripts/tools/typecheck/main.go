// Typecheck checks packages and all that they import, from source, for the platform in GOOS and GOARCH. It finds what a
// build would, short of assembling and linking, in a fraction of the time that one takes with a cold cache.
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: typecheck PACKAGE...")
	}
	mode := packages.NeedImports | packages.NeedDeps | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesSizes
	all, err := packages.Load(&packages.Config{Mode: mode}, os.Args[1:]...)
	if err != nil {
		log.Fatal("typecheck: ", err)
	}
	if packages.PrintErrors(all) > 0 {
		os.Exit(1)
	}
}

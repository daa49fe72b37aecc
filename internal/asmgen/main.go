// Asmgen writes the library's AVX2 routines with avo. It is a module of its own, so that users do not download avo.
// Each routine has a portable twin beside it, and a fuzz target that compares the two. Run it with go generate:
//
//	go generate ./internal/keytable ./internal/jsonscan ./internal/words
//
// The routines read past the end of a text, but never into another page of memory, and they write no pointers.
package main

import (
	"log"
	"os"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const pageSize = 4096

func main() {
	routines := map[string]func(){"keytable": lookShort, "jsonscan": plainStrings, "words": findEdges}
	write := routines[os.Getenv("GOPACKAGE")]
	if write == nil {
		log.Fatal("run this with go generate")
	}
	ConstraintExpr("!purego")
	write()
	Generate()
}

// repeated is a vector of one byte.
func repeated(b byte) VecVirtual {
	scalar, vector := GP32(), YMM()
	MOVL(U32(b), scalar)
	VMOVD(scalar, vector.AsX())
	VPBROADCASTB(vector.AsX(), vector)
	return vector
}

// jumpIfPageEnds jumps if the size bytes at p lie in two pages.
func jumpIfPageEnds(p Register, size int, label string) {
	last := GP64()
	LEAQ(Mem{Base: p, Disp: size - 1}, last)
	XORQ(p, last)
	TESTQ(U32(pageSize), last)
	JNZ(LabelRef(label))
}

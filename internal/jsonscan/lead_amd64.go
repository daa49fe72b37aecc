//go:build !purego

package jsonscan

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C ../asmgen . -out ../jsonscan/lead_amd64.s

// This compiles only while the layouts are those that the assembly assumes.
var _ [0]byte = [(unsafe.Offsetof(lead{}.size) ^ 48) | (unsafe.Offsetof(lead{}.mask) ^ 56) | (unsafe.Offsetof(lead{}.value) ^ 64) |
	(unsafe.Sizeof(lead{}) ^ 80) | (unsafe.Offsetof(Value{}.End) ^ 8) | (unsafe.Offsetof(Value{}.Plain) ^ 16)]byte{}

//go:noescape
func plainStringsAVX2(doc []byte, i int, leads *byte, n int) (end, count int)

// plainStrings takes one byte and one lead at least.
func plainStrings(doc []byte, i int, leads []lead) (end, count int) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 {
		return plainStringsPortable(doc, i, leads)
	}
	return plainStringsAVX2(doc, i, &leads[0].text[0], len(leads))
}

//go:build !purego

package keytable

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C ../asmgen . -out ../keytable/short_amd64.s

//go:noescape
func lookShortBMI2(slots *byte, mask, salt0, salt1 uint64, keys []string, ids *int32, probes *[2]uint64)

// lookShort takes from one key to a block of them.
func (t *Table) lookShort(keys []string, ids []int32) {
	if !cpu.X86.HasBMI2 {
		t.lookShortPortable(keys, ids)
		return
	}
	var probes [blockKeys][2]uint64
	lookShortBMI2((*byte)(unsafe.Pointer(&t.short[0])), uint64(len(t.short)-2), t.salt[0], t.salt[1], keys, &ids[:len(keys)][0], &probes[:len(keys)][0])
}

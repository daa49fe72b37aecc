package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// lookShort has two loops: one asks memory for each key's slots, and the other compares them once they have come.
// Neither has a branch that depends on a key's bytes.
func lookShort() {
	const slotSize, sizeAt, idAt = 16, 8, 12
	TEXT("lookShortBMI2", NOSPLIT, "func(slots *byte, mask, salt0, salt1 uint64, keys []string, ids *int32, probes *[2]uint64)")
	slots, mask := Load(Param("slots"), GP64()), Load(Param("mask"), GP64())
	keys, left, probes := Load(Param("keys").Base(), GP64()), Load(Param("keys").Len(), GP64()), Load(Param("probes"), GP64())
	salt0, salt1, golden := Load(Param("salt0"), GP64()), Load(Param("salt1"), GP64()), GP64()
	MOVQ(U64(0x9e3779b97f4a7c15), golden)
	ten := GP64()
	MOVL(U32(10), ten.As32())

	Label("hash")
	word, size, home := GP64(), GP64(), GP64()
	MOVQ(Mem{Base: keys}, word)
	MOVQ(Mem{Base: keys, Disp: 8}, size)
	TESTQ(size, size)
	JZ(LabelRef("giveUp"))
	jumpIfPageEnds(word, 8, "giveUp")
	MOVQ(size, RDX)
	SHLQ(U8(3), RDX)
	BZHIQ(RDX, Mem{Base: word}, word)
	INCQ(size)
	CMPQ(size, ten)
	CMOVQHI(ten, size) // No slot has that size.

	Comment("Table.home")
	MOVQ(word, RDX)
	XORQ(salt0, RDX)
	LEAQ(Mem{Base: salt1, Index: size, Scale: 2}, home)
	MULXQ(home, home, RDX)
	XORQ(RDX, home)
	IMULQ(golden, home)
	SHRQ(U8(32), home)
	ANDQ(mask, home)
	LEAQ(Mem{Base: home, Index: home, Scale: 1}, RDX)
	PREFETCHT0(Mem{Base: slots, Index: RDX, Scale: slotSize / 2})
	Label("hashed")
	MOVQ(word, Mem{Base: probes})
	MOVL(size.As32(), Mem{Base: probes, Disp: 8})
	MOVL(home.As32(), Mem{Base: probes, Disp: 12})
	ADDQ(U8(16), probes)
	ADDQ(U8(16), keys)
	DECQ(left)
	JNZ(LabelRef("hash"))

	Load(Param("keys").Len(), left)
	Load(Param("probes"), probes)
	ids := Load(Param("ids"), GP64())
	Label("compare")
	id, slot := GP32(), GP64()
	MOVL(I32(-1), id)
	MOVL(Mem{Base: probes, Disp: 12}, slot.As32())
	SHLQ(U8(4), slot)
	ADDQ(slots, slot)
	for _, at := range []int{0, slotSize} {
		sizes, words := GP64(), GP64()
		MOVL(Mem{Base: probes, Disp: 8}, sizes.As32())
		MOVQ(Mem{Base: probes}, words)
		XORL(Mem{Base: slot, Disp: at + sizeAt}, sizes.As32())
		XORQ(Mem{Base: slot, Disp: at}, words)
		ORQ(sizes, words)
		CMOVLEQ(Mem{Base: slot, Disp: at + idAt}, id)
	}
	MOVL(id, Mem{Base: ids})
	ADDQ(U8(4), ids)
	ADDQ(U8(16), probes)
	DECQ(left)
	JNZ(LabelRef("compare"))
	RET()

	Label("giveUp")
	MOVQ(ten, size)
	XORL(home.As32(), home.As32())
	JMP(LabelRef("hashed"))
}

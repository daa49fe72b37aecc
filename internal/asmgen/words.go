package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func findEdges() {
	TEXT("findEdgesAVX2", NOSPLIT, "func(texts []string, edges []int32, ends *int32) (done int)")
	texts, done := Load(Param("texts").Base(), GP64()), GP64()
	edges, n := Load(Param("edges").Base(), GP64()), GP64()
	XORL(done.As32(), done.As32())
	XORL(n.As32(), n.As32())
	spaces, tabs, fours := repeated(' '), repeated('\t'), repeated('\r'-'\t')

	Label("text")
	p, left, base, inWord := GP64(), GP64(), GP64(), GP64()
	MOVQ(Mem{Base: texts}, p)
	MOVQ(Mem{Base: texts, Disp: 8}, left)
	XORL(base.As32(), base.As32())
	XORL(inWord.As32(), inWord.As32())
	CMPQ(left, U32(1<<20)) // Nothing can preempt this routine.
	JA(LabelRef("done"))

	Label("block")
	need, room, letters := GP64(), Load(Param("edges").Len(), GP64()), GP64()
	LEAQ(Mem{Base: n, Disp: 64}, need)
	CMPQ(need, room)
	JG(LabelRef("done"))
	XORL(letters.As32(), letters.As32())
	TESTQ(left, left)
	JZ(LabelRef("edges"))
	jumpIfPageEnds(p, 64, "pageEnds")

	Label("load")
	wide := GP64()
	for half := range 2 {
		text, controls, least, white, high := YMM(), YMM(), YMM(), letters, wide
		if half == 1 {
			white, high = GP64(), GP64()
		}
		VMOVDQU(Mem{Base: p, Disp: 32 * half}, text)
		VPMOVMSKB(text, high.As32())
		VPSUBB(tabs, text, controls)
		VPMINUB(fours, controls, least)
		VPCMPEQB(least, controls, controls)
		VPCMPEQB(spaces, text, text)
		VPOR(controls, text, text)
		VPMOVMSKB(text, white.As32())
		if half == 1 {
			SHLQ(U8(32), white)
			SHLQ(U8(32), high)
			ORQ(white, letters)
			ORQ(high, wide)
		}
	}
	NOTQ(letters)
	size := GP64()
	MOVL(U32(64), size.As32())
	CMPQ(left, size)
	CMOVQLT(left, size)
	BZHIQ(size, letters, letters)
	BZHIQ(size, wide, wide)
	JNZ(LabelRef("done"))

	Label("edges")
	bits, out, count := GP64(), GP64(), GP64()
	LEAQ(Mem{Base: inWord, Index: letters, Scale: 2}, bits)
	XORQ(letters, bits)
	SHRQ(U8(63), letters)
	MOVQ(letters, inWord)
	LEAQ(Mem{Base: edges, Index: n, Scale: 4}, out)
	POPCNTQ(bits, count)
	ADDQ(count, n)
	Comment("Eight at a time, needed or not, which spares most of the branches")
	Label("eight")
	for i := range 8 {
		at := GP64()
		TZCNTQ(bits, at)
		ADDL(base.As32(), at.As32())
		MOVL(at.As32(), Mem{Base: out, Disp: 4 * i})
		BLSRQ(bits, bits)
	}
	LEAQ(Mem{Base: out, Disp: 32}, out)
	JNZ(LabelRef("eight"))
	ADDQ(U8(64), p)
	ADDQ(U8(64), base)
	SUBQ(U8(64), left)
	JGE(LabelRef("block"))

	ends := Load(Param("ends"), GP64())
	MOVL(n.As32(), Mem{Base: ends, Index: done, Scale: 4})
	ADDQ(U8(16), texts)
	INCQ(done)
	CMPQ(done, Load(Param("texts").Len(), GP64()))
	JL(LabelRef("text"))
	JMP(LabelRef("done"))

	Comment("The next page may be read only if the text goes on in it")
	Label("pageEnds")
	last := GP64()
	LEAQ(Mem{Base: p, Index: left, Scale: 1, Disp: -1}, last)
	XORQ(p, last)
	SHRQ(U8(12), last)
	JNZ(LabelRef("load"))

	Label("done")
	VZEROUPPER()
	Store(done, Return("done"))
	RET()
}

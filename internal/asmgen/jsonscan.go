package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func plainStrings() {
	const sizeAt, maskAt, valueAt, leadSize = 48, 56, 64, 80 // lead_amd64.go checks them
	TEXT("plainStringsAVX2", NOSPLIT, "func(doc []byte, i int, leads *byte, n int) (end, count int)")
	doc, size, i := Load(Param("doc").Base(), GP64()), Load(Param("doc").Len(), GP64()), Load(Param("i"), GP64())
	lead, n, count := Load(Param("leads"), GP64()), Load(Param("n"), GP64()), GP64()
	XORL(count.As32(), count.As32())
	quotes, backslashes, spaces := repeated('"'), repeated('\\'), repeated(' ')

	Comment("The last place where a load stays within the document's pages")
	limit := GP64()
	LEAQ(Mem{Base: doc, Index: size, Scale: 1, Disp: -1}, limit)
	ORQ(U32(pageSize-1), limit)
	SUBQ(doc, limit)
	SUBQ(U8(31), limit)

	Label("lead")
	mask, bits, start, at, text := GP32(), GP64(), GP64(), GP64(), YMM()
	MOVL(Mem{Base: lead, Disp: maskAt}, mask)
	TESTL(mask, mask)
	JZ(LabelRef("done"))
	CMPQ(i, limit)
	JG(LabelRef("done"))
	VMOVDQU(Mem{Base: doc, Index: i, Scale: 1}, text)
	VPCMPEQB(Mem{Base: lead}, text, text)
	VPMOVMSKB(text, bits.As32())
	ANDNL(mask, bits.As32(), mask)
	JNZ(LabelRef("done"))
	MOVQ(Mem{Base: lead, Disp: sizeAt}, start)
	ADDQ(i, start)
	LEAQ(Mem{Base: start, Disp: 1 - 32}, at)

	Label("string")
	ADDQ(U8(32), at)
	CMPQ(at, limit)
	JG(LabelRef("done"))
	stops, more := YMM(), YMM()
	VMOVDQU(Mem{Base: doc, Index: at, Scale: 1}, text)
	VPCMPGTB(text, spaces, stops) // Being signed, it takes in what is not ASCII.
	VPCMPEQB(text, backslashes, more)
	VPCMPEQB(text, quotes, text)
	VPOR(more, stops, stops)
	VPOR(text, stops, stops)
	VPMOVMSKB(stops, bits.As32())
	TZCNTL(bits.As32(), bits.As32())
	JC(LabelRef("string"))
	ADDQ(bits, at)
	CMPQ(at, size)
	JGE(LabelRef("done"))
	CMPB(Mem{Base: doc, Index: at, Scale: 1}, U8('"'))
	JNE(LabelRef("done"))
	LEAQ(Mem{Base: at, Disp: 1}, i)

	value := GP64()
	MOVQ(Mem{Base: lead, Disp: valueAt}, value)
	TESTQ(value, value)
	JZ(LabelRef("next"))
	MOVQ(start, Mem{Base: value})
	MOVQ(i, Mem{Base: value, Disp: 8})
	MOVB(U8(1), Mem{Base: value, Disp: 16})
	Label("next")
	ADDQ(U8(leadSize), lead)
	INCQ(count)
	CMPQ(count, n)
	JL(LabelRef("lead"))

	Label("done")
	VZEROUPPER()
	Store(i, Return("end"))
	Store(count, Return("count"))
	RET()
}

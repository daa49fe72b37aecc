package jsonscan

// maxLeads bounds the memory of one node. The keys past it are looked up each time.
const maxLeads = 64

// A lead is the text that came before the nth value of the last object at some node, such as `, "price": `.
// Records mostly repeat their keys in order, and then one comparison both validates and looks up a key.
type lead struct {
	text [48]byte
	size int // 0 if nothing is remembered
	// mask has a bit for each byte of the text and one more. It is 0 if the lead is not one for plainStrings.
	mask  uint32
	value *Value // the child's, if there is one
	child *node
}

// remember keeps doc[start:end] as the lead, and the quote after it if a string follows.
func (l *lead) remember(doc []byte, start, end int, child *node) {
	if end-start >= len(l.text) {
		return
	}
	l.size, l.child, l.mask, l.value = copy(l.text[:], doc[start:end]), child, 0, nil
	if child != nil {
		l.value = &child.value
	}
	if l.size < 32 && has(doc, end, '"') && (child == nil || child.below == nil) {
		l.text[l.size], l.mask = '"', 2<<l.size-1
	}
}

// at reports whether the lead stands at doc[i].
func (l *lead) at(doc []byte, i int) bool {
	return l.size > 0 && len(doc)-i >= l.size && string(doc[i:i+l.size]) == string(l.text[:l.size])
}

// plainStringsPortable reads keys and values for as long as each has the expected lead and is a plain string, and
// returns how many it read. It may stop early near the document's end. This commonest case is worth a loop of its own
// because it calls nothing.
func plainStringsPortable(doc []byte, i int, leads []lead) (end, count int) {
	for ; count < len(leads); count++ {
		l := &leads[count]
		if l.mask == 0 || i+l.size+8 > len(doc) {
			break
		}
		at := 0
		for ; at+8 <= l.size && word(doc[i+at:]) == word(l.text[at:]); at += 8 {
		}
		if at+8 <= l.size || (word(doc[i+at:])^word(l.text[at:]))<<(uint(56-8*(l.size-at))&63) != 0 {
			break
		}
		end := nextStop(doc, i+l.size+1)
		if !has(doc, end, '"') {
			break
		}
		if l.value != nil {
			*l.value = Value{i + l.size, end + 1, true}
		}
		i = end + 1
	}
	return i, count
}

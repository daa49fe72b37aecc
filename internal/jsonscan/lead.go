package jsonscan

// maxLeads bounds the memory of one node. The keys past it are looked up each time.
const maxLeads = 64

// A lead is the text that came before the nth value of the last object at some node, such as `, "price": `.
// Records mostly repeat their keys in order, and then one comparison both validates and looks up a key.
type lead struct {
	size  int // 0 if nothing is remembered
	child *node
	text  [48]byte
	masks [3]uint64 // cover the text and one byte more; 0 if the lead is not one for plainStrings
}

// remember keeps doc[start:end] as the lead, and the quote after it if a string follows.
func (l *lead) remember(doc []byte, start, end int, child *node) {
	if end-start >= len(l.text) {
		return
	}
	l.size, l.child, l.masks = copy(l.text[:], doc[start:end]), child, [3]uint64{}
	if l.size < 8*len(l.masks) && has(doc, end, '"') && (child == nil || child.below == nil) {
		l.text[l.size] = '"'
		for i := range l.masks {
			l.masks[i] = 1<<uint(8*max(l.size+1-8*i, 0)) - 1
		}
	}
}

// at reports whether the lead stands at doc[i].
func (l *lead) at(doc []byte, i int) bool {
	return l.size > 0 && len(doc)-i >= l.size && string(doc[i:i+l.size]) == string(l.text[:l.size])
}

// plainStrings reads keys and values for as long as each has the expected lead and is a plain string, and returns
// how many it read. This commonest case is worth a loop of its own because it calls nothing.
func plainStrings(doc []byte, i int, leads []lead) (end, count int) {
	for ; count < len(leads) && i <= len(doc)-24; count++ {
		l, text := &leads[count], doc[i:i+24:i+24]
		differs := (word(text)^word(l.text[:]))&l.masks[0] |
			(word(text[8:])^word(l.text[8:]))&l.masks[1] |
			(word(text[16:])^word(l.text[16:]))&l.masks[2]
		if differs != 0 || l.masks[0] == 0 {
			break
		}
		end := nextStop(doc, i+l.size+1)
		if !has(doc, end, '"') {
			break
		}
		if l.child != nil {
			l.child.value = Value{i + l.size, end + 1, true}
		}
		i = end + 1
	}
	return i, count
}

package jsonscan

// maxLeads bounds the memory of one node. The keys past it are looked up each time.
const maxLeads = 64

// A lead is the text that came before the nth value of the last object at some node, such as `, "price": `.
// Records mostly repeat their keys in order, and then one comparison both validates and looks up a key.
type lead struct {
	text  [48]byte
	size  int // 0 if nothing is remembered
	child *node
}

func (l *lead) remember(text []byte, child *node) {
	if len(text) <= len(l.text) {
		l.size, l.child = copy(l.text[:], text), child
	}
}

// at reports whether the lead stands at doc[i].
func (l *lead) at(doc []byte, i int) bool {
	return l.size > 0 && len(doc)-i >= l.size && string(doc[i:i+l.size]) == string(l.text[:l.size])
}

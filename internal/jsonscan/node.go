package jsonscan

import (
	"strconv"
	"unicode"
	"unicode/utf8"
)

// A node is a place in the document that some path passes or ends at.
type node struct {
	value Value
	// exact and folded find a child by its key, and elements by its index in an array.
	exact, folded map[string]*node
	elements      map[int]*node
	below         []*node
	leads         []lead
}

// child finds or adds the node for one step of a path.
func (n *node) child(key string, last bool) (child *node, added bool) {
	folded := string(appendFolded(nil, []byte(key)))
	if child = n.exact[key]; child == nil && !last {
		child = n.folded[folded]
	}
	if child != nil {
		return child, false
	}
	if n.exact == nil {
		n.exact, n.folded, n.elements = map[string]*node{}, map[string]*node{}, map[int]*node{}
		n.leads = make([]lead, maxLeads)
	}
	child = new(node)
	n.exact[key] = child
	if n.folded[folded] == nil {
		n.folded[folded] = child
	}
	if index, err := strconv.Atoi(key); err == nil && strconv.Itoa(index) == key {
		n.elements[index] = child
	}
	return child, true
}

func (n *node) forgetBelow() {
	for _, below := range n.below {
		below.value = Value{}
	}
}

// appendFolded writes the same text for any two keys that [strings.EqualFold] finds equal.
func appendFolded(dst, key []byte) []byte {
	for i := 0; i < len(key); i++ {
		if b := key[i]; b < utf8.RuneSelf {
			if 'a' <= b && b <= 'z' {
				b -= 'a' - 'A'
			}
			dst = append(dst, b)
			continue
		}
		r, size := utf8.DecodeRune(key[i:])
		for unicode.SimpleFold(r) > r {
			r = unicode.SimpleFold(r)
		}
		dst = utf8.AppendRune(dst, unicode.SimpleFold(r)) // Past the greatest of its cases comes the least.
		i += size - 1
	}
	return dst
}

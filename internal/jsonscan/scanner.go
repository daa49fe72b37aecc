package jsonscan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// MaxDepth is how deep objects and arrays may nest, the same as in encoding/json.
const MaxDepth = 10_000

const byteOrderMark = "\xef\xbb\xbf"

// A Value says where a value stands in the document. End is 0 if it is absent.
type Value struct {
	Start, End int
	// Plain is set for a string that is all ASCII and has no escape: its text is what stands between its quotes.
	Plain bool
}

// A Scanner finds the values at some paths. It is for one goroutine.
//
// Its methods and this package's functions that take a position i return the position after what they read, or
// ^position of the first byte that is wrong.
type Scanner struct {
	root        node
	key, folded []byte
	tooDeep     bool
}

// New makes a scanner, and gives for each path the Value that every Scan sets.
//
// A path is a list of keys, in which a number also stands for an index into an array. A key in the document belongs
// to the step that is spelt the same, else to the first that differs only in case. If a key comes twice, the last
// counts, with all that is in it.
func New(paths [][]string) (*Scanner, []*Value) {
	s, values := new(Scanner), make([]*Value, len(paths))
	order := make([]int, len(paths))
	for i := range order {
		order[i] = i
	}
	// Short paths go first, so that a longer one passes through their node however it spells the case.
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(paths[a]), len(paths[b])) })
	for _, i := range order {
		trail := []*node{&s.root}
		for step, key := range paths[i] {
			child, added := trail[step].child(key, step == len(paths[i])-1)
			if added {
				for _, above := range trail {
					above.below = append(above.below, child)
				}
			}
			trail = append(trail, child)
		}
		values[i] = &trail[len(trail)-1].value
	}
	return s, values
}

// Scan validates doc, which must be one object, and sets the values; after an error they mean nothing.
// It neither changes nor keeps doc.
func (s *Scanner) Scan(doc []byte) error {
	s.root.forgetBelow()
	i := 0
	if len(doc) == 0 || doc[0] != '{' {
		i = skipSpace(doc, len(doc)-len(bytes.TrimPrefix(doc, []byte(byteOrderMark))))
		if i == len(doc) {
			return errors.New("it is empty, where a JSON object should be")
		}
		if doc[i] != '{' {
			return fmt.Errorf("a JSON object should start at byte %d, not %s", i, Excerpt(doc[i:]))
		}
	}
	if i = s.object(doc, i, &s.root, 1); i < 0 {
		return s.syntaxError(doc, ^i)
	}
	if i = skipSpace(doc, i); i < len(doc) {
		return fmt.Errorf("more follows the JSON object at byte %d: %s", i, Excerpt(doc[i:]))
	}
	return nil
}

func (s *Scanner) syntaxError(doc []byte, i int) error {
	switch {
	case s.tooDeep:
		s.tooDeep = false
		return fmt.Errorf("the JSON nests more than %d deep at byte %d", MaxDepth, i)
	case i == len(doc):
		return fmt.Errorf("the JSON ends too soon at byte %d, after %s", i, Excerpt(doc[max(i-excerptSize, 0):]))
	}
	return fmt.Errorf("invalid JSON at byte %d: %s", i, Excerpt(doc[i:]))
}

const excerptSize = 40

// Excerpt quotes the start of text for an error message.
func Excerpt(text []byte) string {
	if len(text) > excerptSize {
		return fmt.Sprintf("%#q...", text[:excerptSize])
	}
	return fmt.Sprintf("%#q", text)
}

// value reads any value, and the white space before it. n is nil where no path leads.
func (s *Scanner) value(doc []byte, i int, n *node, depth int) int {
	if i = skipSpace(doc, i); i == len(doc) {
		return ^i
	}
	if n != nil {
		n.forgetBelow()
	}
	var end int
	var plain bool
	switch doc[i] {
	case '"':
		end, plain = skipString(doc, i)
	case '{':
		end = s.object(doc, i, n, depth+1)
	case '[':
		end = s.array(doc, i, n, depth+1)
	case 't':
		end = skipLiteral(doc, i, "true")
	case 'f':
		end = skipLiteral(doc, i, "false")
	case 'n':
		end = skipLiteral(doc, i, "null")
	default:
		end = skipNumber(doc, i)
	}
	if n != nil {
		n.value = Value{i, end, plain}
	}
	return end
}

func (s *Scanner) object(doc []byte, i int, n *node, depth int) int {
	if depth > MaxDepth {
		s.tooDeep = true
		return ^i
	}
	var leads []lead
	if n != nil {
		leads = n.leads
	}
	i++
	for count := 0; ; count++ {
		if count < len(leads) && leads[count].mask != 0 {
			end, read := plainStrings(doc, i, leads[count:])
			i, count = end, count+read
		}
		var child *node
		if count < len(leads) && leads[count].at(doc, i) {
			i, child = i+leads[count].size, leads[count].child
		} else {
			start := i
			if i = skipSpace(doc, i); has(doc, i, '}') {
				return i + 1
			}
			if i, child = s.lead(doc, i, n, count == 0); i < 0 {
				return i
			}
			if count < len(leads) {
				leads[count].remember(doc, start, i, child)
			}
		}
		if i = s.value(doc, i, child, depth); i < 0 {
			return i
		}
	}
}

// lead reads from the comma, or from an object's first key, up to the value, and finds the key among n's children.
func (s *Scanner) lead(doc []byte, i int, n *node, first bool) (int, *node) {
	if !first {
		if !has(doc, i, ',') {
			return ^i, nil
		}
		i = skipSpace(doc, i+1)
	}
	if !has(doc, i, '"') {
		return ^i, nil
	}
	end, plain := skipString(doc, i)
	if end < 0 {
		return end, nil
	}
	var child *node
	if n != nil && n.exact != nil {
		child = s.find(n, doc[i+1:end-1], plain)
	}
	if i = skipSpace(doc, end); !has(doc, i, ':') {
		return ^i, nil
	}
	return skipSpace(doc, i+1), child
}

func (s *Scanner) find(n *node, key []byte, plain bool) *node {
	if !plain {
		var err error
		s.key = s.key[:0]
		if key, err = Text(key, &s.key); err != nil {
			return nil // No path is spelt so.
		}
	}
	if child := n.exact[string(key)]; child != nil {
		return child
	}
	s.folded = appendFolded(s.folded[:0], key)
	return n.folded[string(s.folded)]
}

func (s *Scanner) array(doc []byte, i int, n *node, depth int) int {
	if depth > MaxDepth {
		s.tooDeep = true
		return ^i
	}
	if i = skipSpace(doc, i+1); has(doc, i, ']') {
		return i + 1
	}
	for index := 0; ; index++ {
		var child *node
		if n != nil && len(n.elements) > 0 {
			child = n.elements[index]
		}
		if i = s.value(doc, i, child, depth); i < 0 {
			return i
		}
		if i = skipSpace(doc, i); has(doc, i, ']') {
			return i + 1
		}
		if !has(doc, i, ',') {
			return ^i
		}
		i++
	}
}

func has(doc []byte, i int, b byte) bool { return uint(i) < uint(len(doc)) && doc[i] == b }

func skipSpace(doc []byte, i int) int {
	for uint(i) < uint(len(doc)) && doc[i] <= ' ' && (doc[i] == ' ' || doc[i] == '\n' || doc[i] == '\t' || doc[i] == '\r') {
		i++
	}
	return i
}

func skipLiteral(doc []byte, i int, literal string) int {
	if end := i + len(literal); end <= len(doc) && string(doc[i:end]) == literal {
		return end
	}
	return ^i
}

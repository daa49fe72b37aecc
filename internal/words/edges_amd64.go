//go:build !purego

package words

import "golang.org/x/sys/cpu"

//go:generate go run -C ../asmgen . -out ../words/edges_amd64.s

//go:noescape
func findEdgesAVX2(texts []string, edges []int32, ends *int32) (done int)

// findEdges takes one text at least, and returns how many it has done. It stops at a text that is not ASCII, is very
// long, ends just before the end of a page, or has more edges than there is room for.
func (s *Splitter) findEdges(texts []string) (done int) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2 {
		return 0
	}
	return findEdgesAVX2(texts, s.edges[:], &s.ends[:len(texts)][0])
}

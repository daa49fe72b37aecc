//go:build !amd64 || purego

package words

func (*Splitter) findEdges([]string) (done int) { return 0 }

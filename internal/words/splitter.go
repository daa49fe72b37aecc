// Package words splits texts at white space, as [strings.Fields] does.
package words

import (
	"slices"
	"unsafe"
)

// A Splitter holds the buffers of one goroutine. Its zero value is ready for use.
type Splitter struct {
	// edges has where each word starts and where it ends, and ends how many edges there are after each text.
	edges [4096]int32
	ends  [128]int32
}

// Append adds the words of the texts to words, and to from, which is as long, the index of each one's text.
func (s *Splitter) Append(words []string, from []int32, texts []string) ([]string, []int32) {
	for row := 0; row < len(texts); {
		block := texts[row:min(row+len(s.ends), len(texts))]
		done := s.findEdges(block)
		if done > 0 {
			first, n := len(words), int(s.ends[done-1]/2)
			words, from = slices.Grow(words, n)[:first+n], slices.Grow(from, n)[:first+n]
			s.cut(words[first:], from[first:], block[:done], int32(row))
		}
		if row += done; done < len(block) {
			for words = appendWords(words, texts[row]); len(from) < len(words); {
				from = append(from, int32(row))
			}
			row++
		}
	}
	return words, from
}

func (s *Splitter) cut(words []string, from []int32, texts []string, firstRow int32) {
	type header struct {
		data unsafe.Pointer
		size int
	}
	// This is text[start:end] without its checks, which took as long as finding the edges.
	headers := unsafe.Slice((*header)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
	pairs, from := (*[len(s.edges) / 2][2]int32)(unsafe.Pointer(&s.edges))[:len(headers)], from[:len(headers)]
	i := 0
	for row, text := range texts {
		data, end := unsafe.Pointer(unsafe.StringData(text)), min(int(s.ends[row]>>1), len(headers))
		for ; i < end; i++ {
			start := pairs[i][0]
			headers[i], from[i] = header{unsafe.Add(data, start), int(pairs[i][1] - start)}, firstRow+int32(row)
		}
	}
}

//go:build !amd64 || purego

package jsonscan

func plainStrings(doc []byte, i int, leads []lead) (end, count int) {
	return plainStringsPortable(doc, i, leads)
}

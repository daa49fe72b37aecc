//go:build !amd64 || purego

package keytable

func (t *Table) lookShort(keys []string, ids []int32) { t.lookShortPortable(keys, ids) }

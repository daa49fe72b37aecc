package states

// Opaque describes an opaque state in this store.
func (m *Memory) Opaque(name string, options ...Option) Map {
	return NewMap(m, Opaque, name, options...)
}

// Transactional describes a transactional state in this store.
func (m *Memory) Transactional(name string, options ...Option) Map {
	return NewMap(m, Transactional, name, options...)
}

// NonTransactional describes a non-transactional state in this store.
func (m *Memory) NonTransactional(name string, options ...Option) Map {
	return NewMap(m, NonTransactional, name, options...)
}

package states

// Held counts the keys that take memory, expired or not.
func (m *Memory) Held() (n int) {
	for _, space := range m.spaces {
		n += len(space)
	}
	return n
}

package keytable

const minPage, maxPage = 256, 256 << 10

// An Arena hands out runs of bytes from pages, so that it grows without copying and leaves no garbage. Its zero value
// is empty.
type Arena struct {
	pages [][]byte
	end   Place
	size  int
}

// A Place is where a run starts.
type Place struct{ page, offset uint32 }

// Size is the number of bytes taken.
func (a *Arena) Size() int { return a.size }

// At gives the n bytes at a place.
func (a *Arena) At(p Place, n int) []byte { return a.pages[p.page][p.offset:][:n:n] }

// between is the run that ends at end, given where the one before it did.
func (a *Arena) between(start, end Place) string {
	if start.page != end.page {
		start.offset = 0
	}
	return View(a.pages[end.page][start.offset:end.offset])
}

// Take finds room for n bytes. They hold stale values.
func (a *Arena) Take(n int) Place {
	if len(a.pages) == 0 || int(a.end.offset)+n > len(a.pages[a.end.page]) {
		a.turnPage(n)
	}
	p := a.end
	a.end.offset, a.size = p.offset+uint32(n), a.size+n
	return p
}

func (a *Arena) turnPage(n int) {
	if a.end.offset > 0 {
		a.end = Place{page: a.end.page + 1}
	}
	if int(a.end.page) == len(a.pages) {
		a.pages = append(a.pages, nil)
	}
	if page := &a.pages[a.end.page]; len(*page) < max(n, 1) {
		*page = make([]byte, max(n, minPage, min(a.size, maxPage)))
	}
}

// Reset takes back all runs. It keeps the pages, but for those that were made for one large run.
func (a *Arena) Reset() {
	for i, page := range a.pages {
		if len(page) > maxPage {
			a.pages[i] = nil
		}
	}
	a.end, a.size = Place{}, 0
}

package web

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"sync"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/result"
)

const rowsPerPage = 50

// pager is one page of a list whose length is known.
type pager struct {
	from, to           int
	First, Last, Total int64
	Previous, Next     string
}

// pager finds the page that the address asks for, or the nearest that there is.
func (f *frame) pager(total int, listing string) pager {
	number, _ := strconv.Atoi(f.Query("page")) // anything else is the first
	number = max(1, min(number, (total+rowsPerPage-1)/rowsPerPage))
	p := pager{from: (number - 1) * rowsPerPage, to: min(number*rowsPerPage, total), Total: int64(total)}
	p.First, p.Last = int64(p.from+1), int64(p.to)
	if number > 1 {
		p.Previous = f.With("page", strconv.Itoa(number-1), "listing", listing)
	}
	if p.to < total {
		p.Next = f.With("page", strconv.Itoa(number+1), "listing", listing)
	}
	return p
}

// Together these bound the memory of listings, to 10 MB.
const (
	listedHypotheses = 100 * rowsPerPage
	keptListings     = 256
)

// listings keeps the orders that readers are paging through. Evidence changes as data arrive, so pages that were each
// sorted afresh would skip some hypotheses and repeat others.
type listings struct {
	mu sync.Mutex
	// kept has the most recently used last.
	kept []keptListing
}

type keptListing struct {
	// question is all that the listing answers, so that nobody gets one that they could not have asked for.
	question, name string
	result.Listing
}

// keep returns the name under which a listing can be found again.
func (l *listings) keep(question string, listing result.Listing) string {
	sum := sha256.Sum256(canonical.JSON(listing))
	name := hex.EncodeToString(sum[:8])
	if _, found := l.find(question, name); !found {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.kept = append(slices.Delete(l.kept, 0, max(0, len(l.kept)+1-keptListings)), keptListing{question, name, listing})
	}
	return name
}

func (l *listings) find(question, name string) (result.Listing, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.kept, func(k keptListing) bool { return k.name == name && k.question == question })
	if i < 0 {
		return result.Listing{}, false
	}
	found := l.kept[i]
	l.kept = append(slices.Delete(l.kept, i, i+1), found)
	return found.Listing, true
}

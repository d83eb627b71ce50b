package result

import "context"

// Listing is the order of the hypotheses that match a query, at one moment.
type Listing struct {
	// Numbers are those of the first, up to the query's limit, of all that are Matching.
	Numbers  []uint64
	Matching int64
}

// List is for paging in an order that changes as data arrive: Query.Among then fetches each page.
func (r Reader) List(ctx context.Context, q Query) (Listing, error) {
	q.Bare = true
	view, _, err := r.view(ctx, q)
	list := Listing{Numbers: make([]uint64, len(view.Snapshots)), Matching: view.Matching}
	for i := range view.Snapshots {
		list.Numbers[i] = view.Snapshots[i].ID
	}
	return list, err
}

package eprocess

// openScored is a process that can score its open block as if that had closed. A plan can then look after every row,
// though its blocks are long. Within a block the score has independent steps, as it has from one block to the next.
type openScored interface {
	scoreWithOpen(theta float64, side Side) score
}

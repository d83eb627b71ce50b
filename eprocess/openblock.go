package eprocess

// openScore scores a process as if its open block had closed, by closing that of a copy. A plan can then look after
// every row, though its blocks are long. Within a block the score has independent steps, as it has between blocks.
//
// It goes by the very type, since one that embeds these has more to do when a block closes.
func openScore(p scored, theta float64, side Side) (s score, ok bool) {
	switch p := p.(type) {
	case *gaussianArms:
		closed := *p
		closed.flush(false)
		return closed.scoreAt(theta, side), true
	case *bernoulliArms:
		closed := *p
		closed.flush(false)
		return closed.scoreAt(theta, side), true
	case *poissonArms:
		closed := *p
		closed.flush(false)
		return closed.scoreAt(theta, side), true
	case *exponentialArms:
		closed := *p
		closed.flush(false)
		return closed.scoreAt(theta, side), true
	case *boundedArms:
		closed := *p
		closed.flush(false)
		return closed.scoreAt(theta, side), true
	case *means:
		closed := *p
		closed.flush(false)
		return closed.scoreAt(theta, side), true
	}
	return s, false
}

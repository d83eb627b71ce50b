package detect

import "math"

// sortSingles sorts at most sampleSize numbers by their bytes, which is several times as fast as comparing them.
func sortSingles(values []float32) {
	const signBit = 1 << 31
	var buffers [2][sampleSize]uint32
	var starts [4][256]uint16
	keys, spare := buffers[0][:len(values)], buffers[1][:len(values)]
	for i, value := range values {
		// With the sign bit flipped, and every bit of a negative number, the keys are in the numbers' order.
		bits := math.Float32bits(value)
		keys[i] = bits ^ (uint32(int32(bits)>>31) | signBit)
		for place := range starts {
			starts[place][uint8(keys[i]>>(8*place))]++
		}
	}
	for place := range starts {
		start, before := &starts[place], uint16(0)
		for digit, count := range start {
			start[digit], before = before, before+count
		}
		for _, key := range keys {
			digit := uint8(key >> (8 * place))
			spare[start[digit]] = key
			start[digit]++
		}
		keys, spare = spare, keys
	}
	for i, key := range keys {
		values[i] = math.Float32frombits(key ^ (uint32(int32(^key)>>31) | signBit))
	}
}

func medianOfThree(a, b, c float32) float32 { return max(min(a, b), min(max(a, b), c)) }

// medianOfFive first drops the least and the greatest of four, neither of which can be the median.
func medianOfFive(a, b, c, d, e float32) float32 {
	return medianOfThree(max(min(a, b), min(c, d)), min(max(a, b), max(c, d)), e)
}

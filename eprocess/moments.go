package eprocess

// moments holds the means of a row's numbers and the sums of the products of their deviations, by
// Welford's update.
type moments struct {
	rows, weight float64
	// origin times the denominator is taken from each value. Set to the first value,
	// it keeps the variance of data far from 0.
	origin     float64
	x, z, d    float64 // the means of the value, the covariate and the denominator
	xx, xz, xd float64
	zz, zd, dd float64
}

func (m *moments) add(weight, x, z, d float64) {
	share := weight / (m.weight + weight)
	keep := m.weight * share
	m.rows, m.weight = m.rows+1, m.weight+weight
	x, z, d = x-m.origin*d-m.x, z-m.z, d-m.d
	m.x, m.z, m.d = m.x+share*x, m.z+share*z, m.d+share*d
	m.xx, m.xz, m.xd = m.xx+keep*x*x, m.xz+keep*x*z, m.xd+keep*x*d
	m.zz, m.zd, m.dd = m.zz+keep*z*z, m.zd+keep*z*d, m.dd+keep*d*d
}

// addSummary takes count observations with this mean and sum of squared deviations, as if each were a row.
func (m *moments) addSummary(count, mean, deviations float64) {
	m.add(count, mean, 0, 1)
	m.rows, m.xx = m.rows+count-1, m.xx+deviations
}

// absorb adds other rows, by the formulas of Chan, Golub and LeVeque (1983).
func (m *moments) absorb(other *moments) {
	if other.weight == 0 {
		return
	}
	if m.weight == 0 {
		m.origin = other.origin
	}
	_, squares := other.about(m.origin)
	move := other.origin - m.origin
	m.xx, m.xz, m.xd = m.xx+squares, m.xz+other.covariance(m.origin), m.xd+other.xd+move*other.dd
	m.zz, m.zd, m.dd = m.zz+other.zz, m.zd+other.zd, m.dd+other.dd
	m.add(other.weight, other.x+other.origin*other.d, other.z, other.d)
	m.rows += other.rows - 1
}

// about returns the mean of value − θ·denominator, and the sum of the squares of its deviations.
func (m *moments) about(theta float64) (mean, squares float64) {
	theta -= m.origin
	return m.x - theta*m.d, max(m.xx-theta*(2*m.xd-theta*m.dd), 0)
}

// ratio is the sum of the values over that of the denominators, if that is a usable number.
func (m *moments) ratio() (float64, bool) {
	if ratio := m.origin + m.x/m.d; m.d > 0 && ratio >= -MaxValue && ratio <= MaxValue {
		return ratio, true
	}
	return 0, false
}

// covariance is the sum of the products of the deviations of the covariate and of value − θ·denominator.
func (m *moments) covariance(theta float64) float64 { return m.xz - (theta-m.origin)*m.zd }

// varianceOfRatio is the delta method's, from the squares that about gives at the ratio. It is 0 for one row.
func (m *moments) varianceOfRatio(squares float64) float64 {
	return max(squares, 0) / max(m.rows-1, 1) / m.weight / m.d / m.d
}

func (m *moments) code(c *codec) *codec {
	return c.floats(&m.rows, &m.weight, &m.origin, &m.x, &m.z, &m.d, &m.xx, &m.xz, &m.xd, &m.zz, &m.zd, &m.dd)
}

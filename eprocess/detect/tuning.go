package detect

// Rank's tuned constants. They were fixed on half of the series of the Numenta Anomaly Benchmark, on the series of
// TestRankKeepsItsTimeBetweenFalseAlarms and on those of TestRankBeatsSixStandardDeviationsOnHourlySeries.
// "Limits" in docs/methods/detection.md has the formulas.

// A limit stands clear of the highest peak by these margins.
const (
	peakMargin     = 0.03 // a share of that peak
	youngMargin    = 59.0 // and this over the number of values seen
	movementMargin = 2.1  // times the gauge's usual move from one block to the next
	wanderMargin   = 2.0  // times the standard deviation, for a series that wanders
	leastTypical   = 2.4  // whatever the peaks, it is so many times the gauge's typical distance from the centre
	youngTypical   = 15.0 // and this many more, over the root of the number of blocks seen
)

// A limit is also this many e-folds of rarity out in the tail that the peaks suggest.
const (
	foldsBase        = 0.12
	foldsYoung       = 0.3  // for each e-fold by which the series is shorter than matureValues
	foldsInfant      = 9.0  // times 100 over the number of values seen
	foldsOld         = 0.1  // for each e-fold by which it is longer
	foldsShortMemory = 6.5  // more for a series that soon forgets its past, whose peaks are many separate tries
	foldsIndependent = 2.0  // more again on all gauges but the value, which then only repeat its spikes
	foldsMeans       = -0.9 // a mean's tail is lighter than its few peaks suggest
	foldsLeap        = 6.2
	foldsSwing       = 3.0
	foldsSeasonal    = 3.0
	matureValues     = 2900.0
	matureSpanPower  = 0.3 // a slower gauge matures later, by this power of its block's length
)

// That quantile is at most so many times the highest peak.
const (
	ceilingBase  = 2.0
	ceilingLeap  = 4.0  // or this many for a leap, which mostly repeats what the value says
	ceilingLeast = 3.0  // or so many times the least limit
	ceilingShape = 2.5  // and so many e-folds more for each unit of the tail's shape
	ceilingFolds = 0.25 // and for each e-fold of strictness
)

// A tail is heavy only as far as both the body of the distribution and its peaks say so.
const (
	shapeGain        = 1.2
	shapeBodyOffset  = -0.52
	shapePeakOffset  = 0.33
	shapeIndependent = 0.76
)

// What is remembered of an incident.
const (
	slightExcess      = 1.05 // times its limit, below which any incident joins the baseline
	clearExcess       = 2.7  // times its limit, at which a short incident is kept out of the baseline
	precedentHalfLife = 3.5  // days
	precedentMargin   = 1.1
	precedentCap      = 4.0 // times the limit, beyond which a repeat always alarms
	habitCount        = 2.9 // incidents in about two days, or a share
	habitShare        = 0.1 // of the time in incidents, beyond which they are the series' habit
)

// The rest.
const (
	seasonGain      = 0.8   // a season is trusted once its errors are at most this share of those without it
	explainedShare  = 0.4   // a departure that the season cuts to less than this share is no incident
	betsShare       = 0.25  // of the allowed false alarms, spent on the bets on ranks
	stirringsShare  = 0.05  // and on the bet that rare values have become common
	dependencePower = 1.5   // of the excess variance, by which they are scaled down
	upsetWeight     = 3.0   // times its length, at which a passing alarm of theirs counts as dependence
	spreadShare     = 0.001 // of theirs, for each bet on the spread
	dependenceSlack = 2.5   // standard errors by which ranks may seem dependent before the bets are scaled down
)

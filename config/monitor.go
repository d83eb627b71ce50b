package config

import "github.com/monitord/monitord/internal/model"

// Monitor is one question asked of a stream. It holds no secret, and survives a round trip through JSON.
type Monitor struct {
	Name       string      `json:"name" required:"true" doc:"Letters, digits, - and _."`
	Source     string      `json:"source,omitzero" doc:"The stream it reads. Default: its name."`
	By         []string    `json:"by,omitempty" doc:"A hypothesis for each distinct value of these fields."`
	Fields     Fields      `json:"fields,omitzero" doc:"Which column or JSON member holds what."`
	Where      Where       `json:"where,omitempty" doc:"Only rows in which each field has one of the listed values, or meets a comparison such as >30, are for this monitor."`
	Rows       Rows        `json:"rows,omitzero" enum:"events,table,totals" doc:"What a row is: a new event, a unit in a table that is sent whole, or running totals. Default: events."`
	Missing    []string    `json:"missing,omitempty" doc:"Values that mean not known, such as 999 or NA."`
	Cap        *float64    `json:"cap,omitzero" doc:"Larger outcomes count as this one."`
	Assignment *Assignment `json:"assignment,omitzero" doc:"Where units get their arm. Outcomes then need none."`
	Start      string      `json:"start,omitzero" enum:"now,retained" doc:"Whether a new monitor also counts the rows that are still retained. Default: now."`
	Better     string      `json:"better,omitzero" enum:"above,below" doc:"The direction in which the outcome is better."`
	Window     *Window     `json:"window,omitzero" doc:"Makes one outcome of a unit's events."`
	Arms       *Arms       `json:"arms,omitzero" doc:"The arms to compare. Leave out for one sample."`
	Model      Model       `json:"model" required:"true" doc:"What kind of outcome the value is."`
	Collection Collection  `json:"collection,omitzero" doc:"How evidence is weighed."`
	Test       Test        `json:"test,omitzero" doc:"The hypothesis and its error rate."`
	Family     Family      `json:"family,omitzero" doc:"How the monitor's hypotheses share error."`
	Selection  Selection   `json:"selection,omitzero" doc:"How an estimate is adjusted for having been selected."`
	Loss       *Loss       `json:"loss,omitzero" doc:"The loss that risk bounds are about."`
	Detect     *Detect     `json:"detect,omitzero" doc:"In place of test: raise an alarm when the stream changes."`
	Blinded    bool        `json:"blinded,omitzero" doc:"Hides all results by arm from callers without the unblinded role."`
	Combine    []string    `json:"combine,omitempty" doc:"In place of a source: the monitors whose evidence this one multiplies."`
	Earlier    []Earlier   `json:"earlier,omitempty" doc:"Finished studies whose evidence this monitor continues."`
	Expire     Duration    `json:"expire,omitzero" doc:"Drops a key that has been idle this long."`
	MaxKeys    int         `json:"max_keys,omitzero" doc:"Rows for keys beyond this many are refused. Default: 2000000."`
	Notify     []string    `json:"notify,omitempty" doc:"The receivers of its decisions."`
	Gate       *Gate       `json:"gate,omitzero" doc:"What its verdicts mean for a release."`
	Partition  *int        `json:"partition,omitzero" doc:"In a cluster, the partition that runs it."`
	Shards     int         `json:"shards,omitzero" doc:"In a cluster, over how many partitions its keys and its alpha are split."`
	Owner      string      `json:"owner,omitzero" doc:"Whom to ask about it."`
	Tags       []string    `json:"tags,omitempty" doc:"Words to find it by."`
	// Member is set if the monitor is a metric of a study.
	Member *Member `json:"member,omitzero" written:"false"`

	ramped bool // see Ramped
}

// Fields names the columns or JSON members that a monitor reads.
type Fields struct {
	Value       string    `json:"value,omitzero" doc:"The outcome. Default: value."`
	Arm         string    `json:"arm,omitzero" doc:"The arm's label. Default: arm."`
	ID          string    `json:"id,omitzero" doc:"A repeat of an id is counted once."`
	Time        string    `json:"time,omitzero" doc:"When the observation was made."`
	Unit        string    `json:"unit,omitzero" doc:"Who was randomised. Each unit contributes once."`
	Count       string    `json:"count,omitzero" doc:"The row stands for this many observations, and value is their sum. For poisson, the exposure."`
	Duration    string    `json:"duration,omitzero" doc:"For logrank: the time to the event (value 1) or to censoring (value 0)."`
	Covariate   FieldList `json:"covariate,omitempty" doc:"A measure from before randomisation, or a list of them, which reduces variance."`
	Denominator string    `json:"denominator,omitzero" doc:"Makes the metric the ratio of the sums of value and of this."`
	Mean        string    `json:"mean,omitzero" doc:"With count, in place of value: the mean of the row's observations."`
	Variance    string    `json:"variance,omitzero" doc:"With count: the sample variance of the row's observations."`
	Squares     string    `json:"squares,omitzero" doc:"With count, in place of variance: the sum of the squares of the row's observations."`
	Entered     string    `json:"entered,omitzero" doc:"The date of randomisation."`
	Ended       string    `json:"ended,omitzero" doc:"For logrank: the date of the event or of the last contact."`
	Stratum     string    `json:"stratum,omitzero" doc:"Units are compared only within it."`
	Probability string    `json:"probability,omitzero" doc:"The chance with which the unit was given its arm, as a bandit logs it."`
	Retract     string    `json:"retract,omitzero" doc:"When true, the row takes back the event with its id, or else its unit."`
	Revision    string    `json:"revision,omitzero" doc:"A row with a higher number here corrects the event with the same id."`
}

// Window makes one outcome of a unit's events.
type Window struct {
	Length    Duration `json:"length" required:"true" doc:"How long after a unit's first event its outcome is settled."`
	Grace     Duration `json:"grace,omitzero" doc:"How much longer to wait for events that arrive late."`
	Aggregate string   `json:"aggregate,omitzero" enum:"max,sum,first,last,any,count,mean" doc:"How the events' values are combined. Default: max for bernoulli, first for multinomial, else sum."`
}

// Arms names the arms of a comparison. Labels compare as text.
type Arms struct {
	Control    string             `json:"control" required:"true" doc:"The label of the control arm."`
	Treatment  []string           `json:"treatment" required:"true" doc:"The label of the treatment arm, or a list with a hypothesis for each."`
	Allocation float64            `json:"allocation,omitzero" doc:"The share of units that get a treatment, split equally among them. Default: all arms equal."`
	Shares     map[string]float64 `json:"shares,omitempty" doc:"In place of allocation: each arm's share. An arm that is left out gets none until a later phase."`
	Phases     []Phase            `json:"phases,omitempty" doc:"Changes of allocation, in order of time."`
}

// Model says what kind of outcome the value is.
type Model = model.Options

// Collection chooses the e-collection.
type Collection struct {
	Type    string  `json:"type,omitzero" enum:"mixture,planned,savage-dickey,two-point,likelihood-ratio,bbw,kiefer,vovk" doc:"Default: mixture; planned for a study's metric with a horizon."`
	Prior   Prior   `json:"prior,omitzero" doc:"savage-dickey: the prior."`
	N       int64   `json:"n,omitzero" doc:"planned: the n by which it spends its alpha, if that is not test.horizon. two-point: the sample size it is tuned for. bbw, kiefer, vovk and starred: the fixed sample size."`
	C       float64 `json:"c,omitzero" doc:"two-point: the log e-value it is tuned to reach."`
	W       float64 `json:"w,omitzero" doc:"For model.type simple: the prior weight of h1. Default: 0.5."`
	Starred bool    `json:"starred,omitzero" doc:"Uses S*, which is sharper but holds only at the sample size n."`
	Events  int64   `json:"events,omitzero" doc:"planned, for survival: the number of events by which it spends its alpha, and ends."`
}

// Prior is a normal, beta or gamma distribution.
type Prior struct {
	Mean  float64 `json:"mean,omitzero" doc:"Of a normal prior."`
	SD    float64 `json:"sd,omitzero" doc:"Of a normal prior."`
	A     float64 `json:"a,omitzero" doc:"Of a beta prior."`
	B     float64 `json:"b,omitzero" doc:"Of a beta prior."`
	Shape float64 `json:"shape,omitzero" doc:"Of a gamma prior."`
	Rate  float64 `json:"rate,omitzero" doc:"Of a gamma prior."`
}

// Test states the hypothesis.
type Test struct {
	NullValue   *float64 `json:"null_value,omitzero" doc:"The value to test against. Default: no effect for two arms, 0 for gaussian and t."`
	Scale       string   `json:"scale,omitzero" enum:"difference,ratio" doc:"How two arms are compared. Default: difference; ratio for logrank."`
	Alternative string   `json:"alternative,omitzero" enum:"two-sided,greater,less" doc:"Default: two-sided."`
	Alpha       float64  `json:"alpha,omitzero" doc:"The chance of ever rejecting a true null. Default: 0.05."`
	Effect      float64  `json:"effect,omitzero" doc:"The expected distance from the null. It tunes the default collection."`
	Margin      float64  `json:"margin,omitzero" doc:"Smaller effects don't matter. Allows the verdicts equivalent and futile."`
	Horizon     int64    `json:"horizon,omitzero" doc:"The largest n."`
	Futility    float64  `json:"futility,omitzero" doc:"Ends inconclusive once the chance of rejecting by the horizon is below this."`
}

// Family says how the hypotheses of one monitor share error.
type Family struct {
	Error string `json:"error,omitzero" enum:"fdr,fwer,none" doc:"Default: fdr."`
	Size  int    `json:"size,omitzero" doc:"The number of hypotheses, if known."`
}

// Selection says how an estimate is adjusted for having been selected.
type Selection struct {
	Method string  `json:"method,omitzero" enum:"auto,jeffreys,matching,prior,empirical-bayes" doc:"Default: auto."`
	Level  float64 `json:"level,omitzero" doc:"Of the adjusted interval. Default: 1 - alpha."`
	Prior  Normal  `json:"prior,omitzero" doc:"For the method prior: where effects like this one lie. Default: a normal collection.prior."`
	Regime string  `json:"regime,omitzero" enum:"fixed,random" doc:"For the method prior: random if each effect is a new draw from it. Default: random with by, else fixed."`
}

// Normal is a normal distribution.
type Normal struct {
	Mean float64 `json:"mean,omitzero" doc:"Default: 0."`
	SD   float64 `json:"sd" required:"true" doc:"The standard deviation."`
}

// Loss is what risk bounds are about.
type Loss struct {
	Type      string               `json:"type,omitzero" enum:"squared,absolute,kl,table" doc:"Default: squared."`
	Cuts      []float64            `json:"cuts,omitempty" doc:"table: the rising values of θ that part its regions."`
	Actions   map[string][]float64 `json:"actions,omitempty" doc:"table: each action's loss in each region. A gain is a negative loss."`
	Posterior string               `json:"posterior,omitzero" enum:"capped,dampened,raw" doc:"The form of the e-posterior. Default: capped."`
	Gamma     float64              `json:"gamma,omitzero" doc:"dampened: the weight on the evidence. Default: 0.5."`
	Budget    float64              `json:"budget,omitzero" doc:"The expected loss that can be borne. It sets the safe stake."`
	Estimate  *float64             `json:"estimate,omitzero" doc:"Bounds the risk of this estimate, in place of finding the safest one."`
}

// Earlier is a finished study: its totals, its totals by arm, or its estimate.
type Earlier struct {
	Name      string    `json:"name,omitzero" doc:"What to call it in reports."`
	N         float64   `json:"n,omitzero" doc:"One sample: the number of observations. For poisson, the exposure."`
	Sum       float64   `json:"sum,omitzero" doc:"One sample: the sum of the outcomes."`
	Control   ArmTotals `json:"control,omitzero" doc:"Two arms: the totals of the control arm."`
	Treatment ArmTotals `json:"treatment,omitzero" doc:"Two arms: the totals of the treatment arm."`
	Estimate  float64   `json:"estimate,omitzero" doc:"In place of totals: the estimate of θ."`
	StdErr    float64   `json:"std_err,omitzero" doc:"The standard error of the estimate or, for a ratio, of its logarithm."`
}

// ArmTotals sums up one arm of a finished study.
type ArmTotals struct {
	N   float64 `json:"n" required:"true" doc:"The number of observations. For poisson, the exposure."`
	Sum float64 `json:"sum" required:"true" doc:"The sum of the outcomes."`
}

// Labels lists the arms, control first.
func (a *Arms) Labels() []string { return append([]string{a.Control}, a.Treatment...) }

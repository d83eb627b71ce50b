package detect_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
)

// Skewed latencies triple for a hundred observations. The detector is told nothing about them.
func Example() {
	model, err := detect.New(detect.Design{Model: detect.Rank{}, FalseAlarmEvery: 100_000})
	if err != nil {
		log.Fatal(err)
	}
	detector, random := model.NewDetector(), rand.New(rand.NewPCG(1, 1))
	for n := 1; n <= 1500; n++ {
		latency := 100 * math.Exp(0.3*random.NormFloat64())
		if n > 1000 && n <= 1100 {
			latency *= 3
		}
		switch detector.Observe(eprocess.Observation{Value: latency}, time.Time{}) {
		case detect.Alarm:
			fmt.Printf("alarm at %d: it began at about %d\n", n, detector.Status().OnsetN)
		case detect.Resolved:
			fmt.Printf("resolved at %d: it was %.0f ms above the baseline\n", n, detector.Status().Size)
		}
	}
	// Output:
	// alarm at 1006: it began at about 1001
	// resolved at 1102: it was 204 ms above the baseline
}

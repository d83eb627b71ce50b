package web

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodIsRefusedAndHoldsUpNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimits()
		var served, refused atomic.Int64
		var flood sync.WaitGroup
		for range 5000 {
			flood.Go(func() {
				if done, err := l.wait(t.Context(), "flood", false); err == nil {
					served.Add(1)
					done()
				} else if statusOf(err) == http.StatusTooManyRequests {
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		if got := refused.Load(); got < 3500 || served.Load() != 500 {
			t.Errorf("at once, %d were served and %d refused; want 500, and all but two seconds' worth of the rest", served.Load(), got)
		}
		began := time.Now()
		for token, bulk := range map[string]bool{"flood": true, "other": false} {
			if _, err := l.wait(t.Context(), token, bulk); err != nil || time.Since(began) > 0 {
				t.Errorf("%s had to wait: %v", token, err)
			}
		}
		flood.Wait()
	})
}

func TestOneRequestAtATimeIsOnlySlowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLimits(), time.Now()
		for range 2500 {
			done, err := l.wait(t.Context(), "poller", false)
			if err != nil {
				t.Fatal(err)
			}
			done()
		}
		if took := time.Since(began).Round(time.Second / 10); took != 4*time.Second {
			t.Errorf("2,500 requests took %v of simulated time, want 4s", took)
		}
	})
}

func TestSlowRequestsAreLimitedInNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimits()
		for i := range otherBudget.atOnce + 1 {
			if _, err := l.wait(t.Context(), "slow", false); (err != nil) != (i == otherBudget.atOnce) {
				t.Errorf("request %d: %v", i+1, err)
			}
		}
	})
}

package web_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/monitord/monitord/internal/base/testenv"
)

func (b browser) value(script string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
	testenv.Check(b.t, err)
	return text
}

// signedIn is the daemon's address with the token in it, which a browser then keeps.
func (s site) signedIn() string {
	address := testenv.Must(url.Parse(s.URL()))
	address.User = url.UserPassword("reader", s.token)
	return address.String()
}

func TestPagesInUseWhileDataArrive(t *testing.T) {
	b := newBrowser(t)
	s := fillShowcase(start(t, showcase))
	b.do(chromedp.Navigate(s.signedIn() + "/decisions"))
	run := func(name string, test func(b browser, s site)) {
		t.Run(name, func(t *testing.T) {
			b, s := b, s
			b.t, s.t = t, t
			test(b, s)
		})
	}

	run("every kind of page fits a phone", func(b browser, s site) {
		for name, path := range showcasePages {
			b.do(chromedp.EmulateViewport(320, 700), chromedp.Navigate(s.URL()+path))
			b.until("document.documentElement.scrollWidth <= 320")
			b.photograph(name)
		}
		b.do(chromedp.EmulateViewport(1100, 500))
	})

	run("a study follows its data, and says when a selection holds it back", func(b browser, s site) {
		b.do(chromedp.Navigate(s.URL() + "/studies/checkout"))
		b.until(`(getSelection().selectAllChildren(document.querySelector("#grid .effect")), true)`)
		grid := b.value(`document.querySelector("#grid").textContent`)
		s.send("users", users(6000, 6300))
		b.sees("#quality", "6,300")
		b.sees("#stale:not([hidden])", "selected text is out of date")
		b.until("(getSelection().removeAllRanges(), true)")
		b.until(fmt.Sprintf(`document.querySelector("#stale").hidden && document.querySelector("#grid").textContent != %q`, grid))
	})

	run("a guard that fires after a win is flagged at once", func(b browser, s site) {
		b.do(chromedp.Navigate(s.URL() + "/?search=regions"))
		s.send("regions", randomised(9, 900, region("FR", "android"), arm{"b", 0.6}))
		b.sees("#attention", "Flagged")
	})

	run("paging skips nothing, and sorting stays in place", func(b browser, s site) {
		s.want(201, "", "POST /api/v1/monitors", "{name: many, by: [site], model: {type: gaussian, sd: 1}}")
		shuffle := func(round int) {
			var rows strings.Builder
			for i := range 150 {
				rows.WriteString(reading(fmt.Sprint("k", i), float64((i*(7+30*round))%23-11)/8))
			}
			s.send("many", rows.String())
		}
		shuffle(0)
		b.do(chromedp.Navigate(s.URL() + "/monitors/many"))
		const keys = `[...document.querySelectorAll(".results tbody th")].map(key => key.textContent).join(" ")`
		seen := map[string]bool{}
		for round := 1; round <= 3; round++ {
			// The link is read with the rows, as a reader clicks the one that they see.
			fields := strings.Fields(b.value(`(document.querySelector("[rel=next]")?.href ?? "none") + " " + ` + keys))
			for _, key := range fields[1:] {
				seen[key] = true
			}
			if shuffle(round); round < 3 {
				b.do(chromedp.Navigate(fields[0]))
			}
		}
		if len(seen) != 150 {
			b.t.Errorf("three pages showed %d of 150 keys", len(seen))
		}
		b.sees(".pager", "101 to 150 of 150")
		b.sees("[rel=prev]", "Previous")
		b.until(`(scrollTo(0, 200), document.querySelector("thead a[href*=estimate]").click(), true)`)
		b.sees(`[aria-sort="descending"]`, "Plain estimate")
		b.until("Math.abs(scrollY - 200) < 60")
	})

	run("a loss survives a change of tab", func(b browser, s site) {
		b.do(chromedp.Navigate(s.URL() + "/monitors/relapse/0/loss"))
		b.typeInto("[name=action]", 0, "stop")
		b.typeInto("[name=budget]", 0, "2,5")
		b.until(`location.search.includes("budget=2%2C5")`)
		b.do(chromedp.Navigate(b.value(`document.querySelector("#back").href`)))
		b.do(chromedp.Navigate(b.value(`document.querySelector("#explore").href`)))
		b.until(`document.querySelector("[name=action]").value == "stop" && document.querySelector("[name=budget]").value == "2,5"`)
	})

	run("typing on an unblinded page is no view", func(b browser, s site) {
		b.do(chromedp.Navigate(s.URL() + "/monitors/sealed/0/loss?unblind=true"))
		b.typeInto("[name=action]", 0, "carry on")
		b.until("new Promise(done => setTimeout(done, 400, true))") // past the pause after which other pages fetch
		b.follow(chromedp.Click(".fields button"))
		if views := s.views(); len(views) != 2 {
			b.t.Errorf("one visit and one click are on record as %q", views)
		}
	})

	run("a scrolled page says that the daemon is down", func(b browser, s site) {
		b.do(chromedp.Navigate(s.URL() + "/studies/checkout"))
		b.until("(scrollTo(0, 900), scrollY > 500)")
		testenv.Check(b.t, s.Close())
		b.sees("#live", "Not live")
		b.until(`(box => box.height > 0 && box.top >= 0 && box.bottom < innerHeight)(document.querySelector("#stale").getBoundingClientRect())`)
	})
}

// photograph saves the page wide and on a phone, light and dark, in the folder that MONITORD_PICTURES names.
func (b browser) photograph(name string) {
	folder := os.Getenv("MONITORD_PICTURES")
	if folder == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		testenv.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
		for _, width := range []int64{1100, 360} {
			b.do(chromedp.EmulateViewport(width, 700))
			picture := testenv.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
			testenv.Check(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), picture, 0o600))
		}
	}
}

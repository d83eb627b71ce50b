package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/monitord/monitord/internal/base/testenv"
)

// browser is a tab of headless Chromium, whose console must stay empty.
type browser struct {
	t   *testing.T
	ctx context.Context
	// complaints collects the console.
	complaints *lockedBuffer
}

func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")) // the dashboard needs no network
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)

	b := browser{t, ctx, &lockedBuffer{}}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			fmt.Fprintln(b.complaints, message)
		}
	}()
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testenv.Check(b.t, chromedp.Do(b.ctx, steps...))
}

// follow does something that leads to another page, and waits for that.
func (b browser) follow(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	testenv.Check(b.t, err)
}

func (b browser) until(condition string) {
	b.t.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool](condition, chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(time.Minute))); err != nil {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("%s: %v\nThe page says:\n%s\nThe console:\n%s", condition, err, text, b.complaints)
	}
}

func (b browser) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
}

// typeInto replaces the text of the nth field that matches.
func (b browser) typeInto(selector string, n int, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("(field => (field.focus(), field.select(), true))(document.querySelectorAll(%q)[%d])", selector, n))
	b.do(chromedp.KeyEvent(text))
}

const markup = `<img src=x onerror="window.broken=1"></text></svg><script>window.broken=1</script>`

func TestInABrowser(t *testing.T) {
	s, b := start(t, levels), newBrowser(t)
	run := func(name string, test func(b browser, s site)) {
		t.Run(name, func(t *testing.T) {
			b, s := b, s
			b.t, s.t = t, t
			test(b, s)
		})
	}

	run("a decision arrives live", func(b browser, s site) {
		b.do(chromedp.Navigate(s.URL()))
		b.sees("#decisions", "None yet")
		b.until("window.sameLoad = true")
		s.send("level", around("north", 1, 100)+around("south", 0, 100))
		b.sees("#decisions", "site=north")
		b.sees("#decisions", "is above 0")
		b.sees("#health", "200")
		b.until("window.sameLoad")
	})

	run("by keyboard", func(b browser, s site) {
		b.do(chromedp.Navigate(s.URL() + "/monitors/level"))
		b.typeInto("[name=search]", 0, "SOU")
		b.until(`document.querySelectorAll("#hypotheses tbody tr").length == 1`)
		for range 8 { // past the filters and the heads of the columns
			if title, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.activeElement.textContent")); title != "site=south" {
				b.do(chromedp.KeyEvent(kb.Tab))
			}
		}
		s.send("level", around("south", 0, 34))
		b.sees("#hypotheses tbody", "134")
		b.follow(chromedp.KeyEvent(kb.Enter)) // the update has left the focus where it was
		b.sees(".sentence", "Undecided after 134")
	})

	run("the loss explorer", func(b browser, s site) {
		b.do(chromedp.Navigate(s.URL() + "/monitors/level/0"))
		b.follow(chromedp.Click("#explore"))
		b.sees("#answer h2", "act as if higher")
		b.follow(chromedp.Click("[value=add-action]"))
		b.sees("#answer", "a name of its own")
		b.typeInto("[name=action]", 3, "hedge")
		b.typeInto("[name=loss]", 6, "0.02")
		b.typeInto("[name=loss]", 7, "0.02")
		// With the cut at the estimate, the data favour neither side, and a sure loss of 0.02 has the bound 0.04.
		b.typeInto("[name=cut]", 0, "1")
		b.typeInto("[name=budget]", 0, "10")
		b.sees("#answer h2", "hedge")
		b.sees("#bound", "0.04")
		b.sees("#stake", "250")
		b.sees("#regions", "above 1")
		b.follow(chromedp.Click(`[value="drop-action:3"]`))
		b.sees("#answer h2", "wait")
	})

	run("markup stays text", func(b browser, s site) {
		b.do(chromedp.Navigate(s.URL()))
		s.send("level", around(markup, 2, 20)+fmt.Sprintf(`{"site":%q,"value":%[1]q}`, markup))
		s.want(200, "", "POST /api/v1/monitors/level/archive?note=%3Cimg+src%3Dx+onerror%3D%22window.broken%3D1%22%3E", "")
		for _, path := range []string{
			"", // as it is, to see the live update
			"/monitors/level", "/monitors/level/2", "/monitors/level/2/loss", "/decisions", "/refusals", "/audit", "/api/v1/report?closed=true&monitor=level",
		} {
			if path != "" {
				b.do(chromedp.Navigate(s.URL() + path))
			}
			b.sees("main", "<img src=x onerror=")
			b.until(`!window.broken && !document.querySelector("main img, main script")`)
		}
	})

	run("nothing overflows a phone", func(b browser, s site) {
		b.do(chromedp.EmulateViewport(360, 740))
		for _, path := range []string{"/", "/monitors/level", "/monitors/level/2", "/monitors/level/2/loss", "/decisions", "/refusals", "/audit"} {
			b.do(chromedp.Navigate(s.URL() + path))
			b.until("document.documentElement.scrollWidth <= 360")
		}
	})

	if complaints := b.complaints.String(); complaints != "" {
		t.Errorf("the console has:\n%s", complaints)
	}

	run("a stopped daemon doesn't look healthy", func(b browser, s site) {
		testenv.Check(b.t, s.Close())
		b.sees("#stale:not([hidden])", "out of date")
		for b.complaints.String() == "" && b.ctx.Err() == nil { // which shows that the console is being heard
			time.Sleep(50 * time.Millisecond)
		}
		testenv.Check(b.t, b.ctx.Err())
	})
}

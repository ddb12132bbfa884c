"""The report's pages in Chromium: they fetch nothing, run nothing, and show names as they are."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from orchestrator.record.records import State
from orchestrator.report.pages import comparison_page, run_page
from orchestrator.report.snapshot import Snapshot
from tests.report_support import HOSTILE, RANGES, Forged, breakdown, searched

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        options = [*QUIET, "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=chromium, args=options)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline and unfolds it. Its own policy is off, so that only escaping helps."""
    context, path = browser.new_context(offline=True, bypass_csp=True), tmp_path / "page.html"

    def opened(content):
        path.write_bytes(content)
        page, events = context.new_page(), []
        page.on("request", lambda request: events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(str(what)))
        page.goto(path.as_uri())
        for summary in page.locator("summary").all():
            summary.click()
        assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]
        assert not page.locator("script, img, iframe, a").count()
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield opened
    context.close()


def hostile_run(folder, found):
    ranges = {**RANGES, HOSTILE[2]: RANGES["lambda_s"]}
    forged = Forged(folder, ranges, dataset_name=HOSTILE[0], command=f"x {HOSTILE[0]!r}")
    for number, reason in enumerate(HOSTILE, 2):
        facts = {"reason": reason, "traceback": reason, "settings": {HOSTILE[2]: 1}}
        forged.trial(number, state=State.FAILED, **facts)
    for number in (0, 1):
        forged.trial(number, 10, 20 + number, 15, settings={HOSTILE[2]: 1})
        forged.refits(number, [30, 31 + number], found=found)
    return Snapshot.of(forged.finish())


@pytest.mark.parametrize("examples", ["timelines", "guesses"])
def test_names_stay_text(show, tmp_path, examples):
    found = breakdown(HOSTILE)
    found.timelines *= examples == "timelines"
    page = show(run_page(hostile_run(tmp_path / "<b>run", found)))
    assert page.title() == "<b>run · cyclesweep"
    for section in ("classes", "examples", "failures"):
        shown = page.locator(f"#{section}").inner_text()
        assert [name for name in HOSTILE if name not in shown] == []
    assert HOSTILE[2] in page.locator("svg text").all_text_contents()
    assert page.locator("svg:visible").count() == 5
    assert page.locator(".chart").bounding_box()["y"] < 800  # The answer is on the first screen.
    if examples == "timelines":
        stretches = page.locator(".future").first.locator("span").all()
        assert [s.get_attribute("title") for s in stretches] == [f"{n}: 10 frames" for n in HOSTILE]
        widths = [stretch.bounding_box()["width"] for stretch in stretches]
        assert widths == pytest.approx([widths[0]] * 5, abs=1)


def test_names_stay_text_in_a_comparison(show, tmp_path):
    first = hostile_run(tmp_path / "<i>a", breakdown(HOSTILE))
    other = hostile_run(tmp_path / "<i>b", breakdown(HOSTILE, scores=[1] * 5))
    shown = show(comparison_page([first, other])).locator("main").inner_text()
    assert "<i>b cannot be told from <i>a." in shown
    assert [name for name in HOSTILE[:3] if name not in shown] == []


def test_a_thousand_trials_and_thousands_of_classes_make_a_modest_page(show, tmp_path):
    forged = searched(tmp_path / "run", 999, lambda s, rng: 30 + s["lambda_c"] + rng.normal())
    names = [f"action {number}" for number in range(3806)]
    forged.trial(999, 50, 51, 50).refits(999, [30, 31], found=breakdown(names))
    content = run_page(Snapshot.of(forged.finish()))
    assert len(content) < 1_500_000
    page = show(content)
    assert "lambda_c stands out from chance" in page.locator("#search").inner_text()
    assert page.locator("#classes details tr").count() == 1 + 3806
    assert page.locator(".trials tr").count() == 1 + 1000

"""The HTML report in a real browser."""

import warnings
from dataclasses import replace

import pytest

from clprobe.report import parts
from clprobe.report.blocks import Paragraph
from clprobe.report.documents import overview
from clprobe.report.formats import page
from clprobe.report.sections.events import event_tables
from tests.invented import factory
from tests.invented.stories import eventful

pytestmark = pytest.mark.untimed

HOSTILE = '<img src=x>$\\no$"卷积</text></svg><script>document.title=1</script>'


def render(result):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return page.render(overview.full_report(result, event_tables(result), drawings=True))


@pytest.fixture(scope="module")
def run_page():
    return render(factory.run(frames=10))


@pytest.fixture(scope="module")
def cured_page():
    return render(factory.cured())


@pytest.fixture(scope="module")
def visit(browser, tmp_path_factory):
    """Open a page from a file, and check that it neither fetched anything nor complained."""
    path = tmp_path_factory.mktemp("page") / "report.html"
    tab, requests, complaints = browser.new_page(), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))

    def open_page(html, width=1280):
        requests.clear()
        path.write_text(html, "utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        assert (requests, complaints) == ([path.as_uri()], [])
        return tab

    yield open_page
    tab.close()


def test_a_winner_opens_with_before_and_after_and_the_parts_come_before_the_findings(
    visit, cured_page
):
    tab = visit(cured_page)
    assert tab.inner_text("h1") == "Before: 26% of one core (3.4 KDMIPS). After: 8.3% (1.1 KDMIPS)."
    assert tab.locator("section h2, .finding h3").all_inner_texts()[:3] == [
        "CPU a frame, before and after",
        "Where a frame's CPU time goes, with original",
        "Submitting kernels is costly",
    ]
    assert tab.locator(".bars").nth(1).bounding_box()["y"] < 700
    assert tab.locator("pre").last.inner_text() == factory.KEEP
    assert "account for 93% of the CPU" in tab.locator("section", has_text="Flame").inner_text()


def test_bars_are_as_long_as_their_figures(visit, cured_page):
    tab = visit(cured_page)
    before, after = (
        sum(each.bounding_box()["width"] for each in track.locator("i").all())
        for track in tab.locator(".bars").first.locator(".track").all()
    )
    assert after / before == pytest.approx(4.04 / 12.64, abs=0.01)


def test_no_table_runs_off_a_laptop_s_screen(visit, cured_page):
    long_names = factory.named("conv" * 60)
    tables = page.render(overview.full_report(long_names, event_tables(long_names)))
    for html in (cured_page, tables):
        tab = visit(html, 1024)
        tab.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        boxes = tab.locator(".scroll")
        assert set(boxes.evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")) == {0}


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_fits_and_its_charts_stay_readable(visit, cured_page, width):
    tab = visit(cured_page, width)
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert tab.locator("svg:visible").count() == 3
    heights = tab.locator("svg:visible text").evaluate_all(
        "texts => texts.map(text => text.getBoundingClientRect().height)"
    )
    assert min(heights) >= 11


def test_on_a_phone_every_table_fits_and_the_answer_s_columns_are_labelled(visit, cured_page):
    tab = visit(cured_page, 390)
    tab.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    boxes = tab.locator(".scroll, pre")
    assert set(boxes.evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")) == {0}
    change = tab.locator("tr.good td").last
    assert change.get_attribute("data-label") == "CPU vs original"
    assert change.bounding_box()["x"] + change.bounding_box()["width"] <= 390


def test_a_trace_s_story_is_drawn(visit):
    tab = visit(render(eventful()), 390)
    titles = ["A typical frame", "The slowest frames", "Every frame", "Load over time"]
    drawn = tab.locator("section:has(svg) h2").all_inner_texts()
    assert drawn == [*titles, "Memory over time"]
    slowest = eventful().cases[0].timed_frames[1]
    assert f"frame {slowest.number}" in tab.locator(".narrow").nth(1).text_content()
    assert tab.evaluate("document.documentElement.scrollWidth") == 390


def test_a_phase_has_one_colour_in_every_chart(visit, run_page):
    tab = visit(run_page)
    for title in ("CPU of each strategy", "A typical frame"):
        section = tab.locator("section", has=tab.get_by_role("heading", name=title))
        swatch = section.locator("li", has_text="wait").locator("i").get_attribute("style")
        assert parts.COLOURS["wait"] in swatch
        assert parts.COLOURS["wait"] in section.locator(".wide, .bars").inner_html()


def test_long_tables_unfold(visit, run_page):
    tab = visit(run_page)
    cell = tab.get_by_text("pooling_83").last
    assert not cell.is_visible()
    tab.get_by_text("Operators, in launch order").click()
    assert cell.is_visible()


def test_names_stay_text(visit):
    tab = visit(render(factory.named(HOSTILE)), width=360)
    assert tab.locator("img, script").count() == 0
    assert tab.inner_text(".finding h3") == tab.inner_text(".flame div") == HOSTILE
    assert '<img src=x>$\\no$"卷积' in tab.locator(".narrow").nth(1).text_content()
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_words_to_type_are_set_apart_and_stay_text(visit):
    tab = visit(page.render([Paragraph(f"Try `{HOSTILE}`.")]))
    assert tab.inner_text("p code") == HOSTILE


def test_a_watch_has_only_the_load_chart_and_says_when_it_was_cut_short(visit):
    tab = visit(render(replace(factory.watch(), complete=False)))
    assert tab.locator("section h2").all_inner_texts() == ["Load over time"]
    assert tab.inner_text("p.bad").startswith("Incomplete")

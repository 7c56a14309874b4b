import numpy as np
import pytest
from playwright.sync_api import expect

from adapsne_service.view import contents
from adapsne_service.view.contents import gather_contents
from adapsne_service.view.report import render_report
from tests.service.view.browsing import check_hostile_job
from tests.service.view.examples import SCRIPT, viewed


@pytest.fixture
def read(tab, tmp_path):
    path = tmp_path / "report.html"

    def open_report(job, title="report"):
        path.write_bytes(render_report(gather_contents(*job, title)))
        tab.page.goto(path.as_uri())

    yield open_report
    assert {url for url in tab.requests if not url.startswith(("data:", "blob:"))} == {path.as_uri()}


def test_hostile_text_stays_text(tab, read, hostile_job):
    read(hostile_job, f"</title>{SCRIPT}$nonce")
    expect(tab.page.get_by_role("heading", level=1)).to_have_text(f"</title>{SCRIPT}$nonce")
    check_hostile_job(tab)


def test_the_policy_stops_markup_that_gets_into_the_page(tab, read, hostile_job):
    read(hostile_job)
    with tab.page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        tab.page.evaluate("document.body.insertAdjacentHTML('beforeend', '<img src=data:, onerror=alert(1)>')")
    assert "script-src" in tab.complaints.pop()


def test_it_shows_the_job_at_any_width_and_in_the_dark(tab, read, hostile_job):
    result = hostile_job[0].result
    read(hostile_job)
    expect(tab.card("Summary")).to_contain_text(f"Exemplars{len(result.exemplar_ids)}10% of {result.rows} rows")
    expect(tab.card("Against random")).to_contain_text(f"Random{result.coverage.random:.3f}")
    expect(tab.card("Against random")).to_contain_text(result.evaluation.summary)
    expect(tab.card("Savings")).to_contain_text("All rows8.6\u00a0kJ")
    expect(tab.card("Accelerator").locator("table").first.locator("tbody tr")).to_have_count(
        len(result.accelerator.stages)
    )

    tab.button("plain").click()
    tab.button("Next map").press("Enter")
    loop = result.classes[-1].maps[1]
    expect(tab.card("Maps")).to_contain_text(f"Threshold{loop.threshold:.3f} nats")
    expect(tab.page.locator(".plot.map .point")).to_have_count(loop.rows)
    expect(tab.page.locator(".plot.loop .point")).to_have_count(len(loop.rounds))
    exemplars = tab.marks("exemplar").count()
    tab.button("Other rows").click()
    expect(tab.page.locator(".plot.map .point")).to_have_count(exemplars)

    light = tab.marks("exemplar").first.evaluate("point => point.style.fill")
    tab.page.emulate_media(color_scheme="dark")
    expect(tab.marks("exemplar").first).not_to_have_css("fill", light)
    tab.page.set_viewport_size({"width": 360, "height": 700})
    assert not tab.overflows()


def test_many_classes_are_paged_and_searched_and_what_is_left_out_says_so(tab, read, monkeypatch):
    monkeypatch.setattr(contents, "MAPS_BYTES", 1)
    features = np.random.default_rng(0).normal(size=(250 * 6, 3))
    read(viewed({"features": features, "labels": np.arange(len(features)) // 6}, count=250, check_labels=False))
    expect(tab.card("What this report leaves out")).to_contain_text("1 of 250 maps")
    tab.card("Maps").get_by_role("button", name="Next page").click()
    expect(tab.card("Maps")).to_contain_text("of 250")
    expect(tab.page.locator(".class .user-text").first).to_have_text("10")
    tab.page.get_by_label("Find a class").fill("249")
    expect(tab.page.locator(".class")).to_have_count(1)
    tab.page.locator(".class").click()
    expect(tab.card("Maps")).to_contain_text("left out of the report")
    expect(tab.page.locator(".plot.map")).to_be_hidden()


def test_unlabelled_rows_are_drawn_on_one_sheet_whose_maps_each_show_their_loop(tab, read):
    view, detail = viewed({"features": np.random.default_rng(0).normal(size=(300, 4))})
    sheet = view.sheet(detail, 0, 0)
    assert len(sheet) == len(view.result.classes[0].maps) > 1
    assert len(sheet[0]["ids"]) != len(sheet[-1]["ids"])
    read((view, detail))
    expect(tab.page.locator(".plot.map .point")).to_have_count(sum(len(drawn["ids"]) for drawn in sheet))
    expect(tab.button("Next map")).to_have_count(0)
    rows_on_map = tab.page.locator(".facts div", has_text="Rows on this map").locator("dd")
    expect(rows_on_map).to_have_text(str(len(sheet[0]["ids"])))
    tab.marks("exemplar").last.click(force=True)
    expect(rows_on_map).to_have_text(str(len(sheet[-1]["ids"])))
    assert next(tab.tour(1)).startswith(f"{sheet[0]['exemplars'][0]['id']}Exemplar")
    expect(rows_on_map).to_have_text(str(len(sheet[0]["ids"])))

    tab.card("Maps").get_by_role("button", name="Exemplars").click()
    list(tab.tour(1))
    expect(tab.page.locator(".plot.map .tip")).to_be_hidden()


@pytest.mark.parametrize("tab", [{"has_touch": True, "is_mobile": True}], indirect=True, ids=["phone"])
def test_a_tap_shows_a_rows_id_and_is_no_double_click(tab, read, hostile_job):
    read(hostile_job)
    point = tab.marks("exemplar").first
    tab.page.locator(".plot.map .canvas").evaluate("plot => plot.on('plotly_doubleclick', () => console.log('twice'))")
    point.tap(force=True)
    expect(tab.page.locator(".plot.map .tip")).to_be_visible()
    expect(tab.page.locator(".plot.map .tip")).to_contain_text("Exemplar")


def test_a_job_without_maps_says_why(tab, read):
    read(viewed({"features": np.eye(3)}, method="random"))
    expect(tab.card("Maps")).to_contain_text("Random picks need no map")
    expect(tab.page.get_by_text("Suspect labels")).to_have_count(0)
    tab.button("Near copies").click()
    expect(tab.card("Rows")).to_contain_text("reported none")
    expect(tab.card("Accelerator")).to_have_count(0)


def test_a_map_of_identical_rows_by_the_papers_grid_is_drawn(tab, read):
    read(viewed({"features": np.ones((20, 3))}, method="tsne", count=4))
    expect(tab.page.locator("main")).to_contain_text("All rows are identical.")
    expect(tab.marks("exemplar")).to_have_count(4)
    expect(tab.card("Maps")).to_contain_text("with no loop")

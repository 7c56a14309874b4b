import csv
import io
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.service.view.browsing import check_hostile_job
from tests.service.view.examples import FORMULA, SCRIPT, hostile_rows
from tests.stack import StalledJob, new_device, npy, npz, upload


@pytest.fixture
def sign_in(tab, gateway):
    """Fails the test if a request went anywhere but to the gateway, or had a token in its URL."""
    tokens = []

    def sign_in_with(token, route=""):
        tokens.append(token)
        tab.page.goto(f"{gateway.url}/{route}")
        tab.page.get_by_label("Token").fill(token)
        tab.page.keyboard.press("Enter")

    yield sign_in_with
    assert [url for url in tab.requests if not url.removeprefix("blob:").startswith(f"{gateway.url}/")] == []
    assert not any(token in url for token in tokens for url in tab.requests)


@pytest.fixture
def device(gateway):
    with new_device(gateway) as made:
        yield made


def choose(tab, name, content):
    tab.page.locator("[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": content})


def sample(tab):
    """The form waits for a table's columns."""
    tab.card("Sample a file").locator(":scope > :not([aria-busy]) > form .primary").click()


def expect_refusals(tab, status):
    """The browser itself logs each reply that is an error."""
    assert tab.complaints
    assert all(f"status of {status}" in complaint for complaint in tab.complaints)
    tab.complaints.clear()


def test_sign_in_upload_watch_and_open_the_map(tab, sign_in, gateway, device):
    ahead = StalledJob(gateway, device)
    ahead.attempt(1)
    sign_in(device.token)
    expect(tab.card("Recent jobs")).to_contain_text("Starting")
    expect(tab.page.get_by_role("link", name="Fleet")).to_have_count(0)
    choose(tab, "rows.npz", npz(**hostile_rows()))
    tab.page.get_by_label("Keep, in percent").fill("20")
    sample(tab)
    expect(tab.card("Waiting for a worker")).to_be_visible()
    device.post(f"{ahead.url}/cancel")
    expect(tab.page.get_by_role("heading", level=1)).to_contain_text("Succeeded")
    expect(tab.card("Summary")).to_contain_text("Exemplars17220% of 860 rows")
    expect(tab.marks("exemplar").first).to_be_visible()

    job_id = tab.page.url.rpartition("/")[2]
    assert not any(url.endswith(f"/jobs/{job_id}") for url in tab.requests)
    assert sum("/view/sheets/" in url for url in tab.requests) == 1
    assert b"Content-Security-Policy" in tab.download(tab.button("Report"))
    tab.button("Delete").click()
    expect(tab.card("Recent jobs")).to_contain_text("Cancelled")
    assert device.get(f"/jobs/{job_id}").status_code == 404


def test_cores_that_workers_share_are_counted_once(tab, sign_in, gateway, http):
    state = http.get("/status").json()
    workers = [state["workers"][0] | {"host": host, "cores": 4} for host in ("box", "box", "other")]
    tab.page.route("**/status", lambda route: route.fulfill(json=state | {"workers": workers}))
    sign_in(gateway.token)
    expect(tab.page.get_by_text("with 8 cores")).to_be_visible()


def test_hostile_text_stays_text(tab, sign_in, device):
    job = device.post("/sample", content=npz(**hostile_rows()), params={"include": FORMULA}).json()
    sign_in(device.token, f"#/jobs/{job['id']}")
    check_hostile_job(tab)
    tab.page.set_viewport_size({"width": 360, "height": 700})
    assert not tab.overflows()


def test_a_dropped_table_is_sampled_by_the_chosen_columns(tab, sign_in, device):
    numbers = np.random.default_rng(0).normal(size=(40, 2)).tolist()
    records = [[f"n{row}", ["a", "b"][row % 2], "2026-01-01", *values] for row, values in enumerate(numbers)]
    csv.writer(text := io.StringIO()).writerows([["name", SCRIPT, "day", "x", "y"], *records])
    sign_in(device.token)
    dropped = tab.page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'log.CSV')); return data; }",
        text.getvalue(),
    )
    tab.page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    tab.page.get_by_label("Label column").select_option(SCRIPT)
    tab.page.get_by_label("ID column").select_option("name")
    sample(tab)
    expect(tab.card("Maps")).to_contain_text("2 classes")
    expect(tab.card("Rows").locator("td.id")).to_have_text([re.compile(r"^n\d+$")] * 4)
    expect(tab.page.locator("main")).to_contain_text("Left out: 'day'")


def test_each_option_that_a_message_names_leads_to_its_control(tab, sign_in, device):
    numbers = np.random.default_rng(0).normal(size=(40, 2)).tolist()
    lines = [f"{'ab'[row % 2]},{x},{y if row else ''}" for row, (x, y) in enumerate(numbers)]
    sign_in(device.token)
    alert, notice, control = tab.page.get_by_role("alert"), tab.card("The file"), tab.page.locator(":focus")
    choose(tab, "old.csv", "\n".join(["class,café,pass header=True", *lines]).encode("cp1252"))
    alert.get_by_role("button", name="Encoding").click()
    control.select_option("cp1252")
    expect(tab.page.get_by_label("ID column")).to_contain_text("café")
    sample(tab)
    expect(alert).to_contain_text("column 'pass header=True' has no number in row 0")
    expect(alert.get_by_role("button")).to_have_text(["Fill in missing numbers", "Ignore these columns"])
    alert.get_by_role("button").last.click()
    control.check()
    sample(tab)

    expect(notice).to_contain_text("Features: 'café' (numbers)")
    expect(notice).not_to_contain_text("=")
    expect(tab.card("Maps")).to_contain_text("No labels")
    notice.get_by_role("button", name="Label column").click()
    expect(control).to_have_attribute("name", "label_column")
    control.select_option("class")
    sample(tab)
    expect(tab.card("Maps")).to_contain_text("2 classes")
    expect_refusals(tab, 422)

    tab.button("Sign out").click()
    tab.page.get_by_label("Token").fill(device.token)
    tab.page.keyboard.press("Enter")
    tab.page.get_by_role("link", name="Jobs").click()
    expect(tab.card("Sample a file")).to_contain_text("Drop a file")


def test_a_later_file_takes_the_place_of_one_that_is_still_being_read(tab, sign_in, device):
    tab.page.route("**/tables/csv/columns*", lambda _: None)
    sign_in(device.token)
    with tab.page.expect_request("**/tables/csv/columns*"):
        choose(tab, "slow.csv", b"x\n1\n")
    choose(tab, "quick.npy", npy(np.eye(7)))
    expect(tab.card("Sample a file")).to_contain_text("quick.npy")
    sample(tab)
    expect(tab.card("Summary")).to_contain_text("of 7 rows")


def test_the_keyboard_stays_on_a_job_when_a_new_one_arrives(tab, sign_in, device):
    first = device.post("/sample", content=npy(np.eye(3))).json()["id"]
    sign_in(device.token)
    (link := tab.page.get_by_role("link", name=first[:8])).focus()
    device.post("/sample", content=npy(np.eye(4)))
    expect(tab.card("Recent jobs").get_by_role("link")).to_have_count(2)
    expect(link).to_be_focused()


def test_refusals_are_shown_and_a_running_job_can_be_cancelled(tab, sign_in, gateway, device):
    sign_in("wrong-token")
    expect(tab.page.get_by_role("alert")).to_contain_text("does not know that token")
    expect_refusals(tab, 401)
    sign_in(device.token)
    expect(tab.card("Recent jobs")).to_contain_text("No jobs yet")
    choose(tab, "notes.docx", b"PK")
    expect(tab.page.get_by_role("alert")).to_contain_text("The console reads .npy")
    choose(tab, "gaps.npy", npy(np.array([[1.0], [np.nan]])))
    sample(tab)
    expect(tab.page.get_by_role("alert")).to_contain_text("NaN or infinity in row 1")
    expect_refusals(tab, 422)

    job = StalledJob(gateway, device)
    job.attempt(1)
    tab.page.get_by_role("link", name=job.id[:8]).click()
    expect(tab.card("Sampling")).to_be_visible()
    tab.button("Cancel").click()
    expect(tab.page.locator("main")).to_contain_text("was cancelled, so it has no result")


def test_the_admin_makes_and_revokes_a_token_and_deletes_its_device(tab, sign_in, gateway, http):
    sign_in(gateway.token, "#/fleet")
    expect(tab.card("Workers").get_by_role("row")).to_have_count(2)
    tab.page.get_by_label("Find a device").fill("gate-camera")
    tab.page.get_by_label("Device name").fill("gate-camera")
    tab.button("Make token").click()
    as_device = {"Authorization": f"Bearer {tab.page.get_by_label('New token').input_value()}"}
    assert http.get("/me", headers=as_device).json()["name"] == "gate-camera"
    tab.card("Tokens").get_by_role("row", name="gate-camera").get_by_role("button").click()
    expect(tab.card("Tokens").get_by_role("row")).to_have_count(0)
    assert http.get("/me", headers=as_device).status_code == 401
    tab.button("Delete gate-camera").click()
    expect(tab.card("Devices").get_by_role("row")).to_have_count(0)
    tab.button("Sign out").click()
    tab.page.reload()
    expect(tab.page.get_by_label("Token")).to_be_focused()


def test_a_device_sees_its_part_of_a_fleet_job_until_its_token_goes(tab, sign_in, gateway, http, device):
    with new_device(gateway) as other:
        for seed, each in enumerate((device, other)):
            upload(each, npy(np.random.default_rng(seed).normal(size=(60, 3))))
    job = http.post("/sample", json={"devices": [device.name, other.name]}).json()
    sign_in(device.token, f"#/jobs/{job['id']}")
    expect(tab.card("Maps")).to_contain_text("only the admin sees them")
    expect(tab.card("Summary")).to_contain_text("of 60 rows")
    tab.page.get_by_role("link", name="Jobs").click()
    http.delete(f"/devices/{device.name}")
    expect(tab.page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect_refusals(tab, 401)

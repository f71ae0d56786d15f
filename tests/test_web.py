"""The page in Chromium, against one running service. Each test also fails on a console error or a foreign request."""

import csv
import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ferrosight_models
import numpy as np
import pytest
from ferrosight.imaging.pictures import encode_jpeg
from ferrosight.pellets.drawing import BY_CLASS
from ferrosight.simulation.scrap.loads import Cargo, simulate_load
from ferrosight.stations.viewer import BY_SIZE
from playwright.sync_api import expect
from support import scenes
from support.browser import chromium, excuse, memory, watched_page
from support.peers import until
from support.service import Service

pytestmark = pytest.mark.long

READ, WRITE = "read-token-0123456789", "write-token-0123456789"
HOSTILE = "<img src=x onerror=alert(1)>"
_PATIENT = 'source = "upload"\nmin_pellets = 50\nmax_age_s = 3600\nwindow_s = 3600'
TOML = f"""
[access]
read_token = "{READ}"
write_token = "{WRITE}"
[stations.sim]
source = "simulator"
max_fps = 0.5
max_age_s = 3600
simulator = {{bed = "sparse"}}
[stations.disc]
{_PATIENT}
mm_per_px = 0.4
on_size_mm = [12.5, 16]
[stations.new]
{_PATIENT}
[stations.shy]
source = "upload"
mm_per_px = 0.4
min_pellets = 50
max_age_s = 4
hold_s = 3600
[stations.bay]
kind = "scrap"
source = "upload"
model = '{ferrosight_models.SCRAP}'
allow_simulated_model = "yes"
cameras.side = {{source = "side"}}
rules.grades = [
    {{name = "E3", deduction_pct = 1, limits = [{{classes = ["thin"], at_most_pct = 90}}]}},
    {{name = "E1", deduction_pct = 1.5}},
]
[stations.first-day]
kind = "scrap"
source = "upload"
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "side").mkdir()
    with Service(folder, TOML) as running:
        running.http.headers["Authorization"] = f"Bearer {WRITE}"
        for seed in range(2):
            upload(running, "disc", scenes.bed_picture(seed))
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(service, browser):
    pages = []

    def visit(address, token=WRITE, is_clock_ours=False, **options):
        page = stack.enter_context(watched_page(browser, f"http://127.0.0.1:{service.port}", token, **options))
        pages.append(page)
        if is_clock_ours:
            page.clock.install()
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield visit
        assert [each for page in pages for each in page.complaints] == []


@pytest.fixture(scope="module")
def wagon():
    return simulate_load(3, Cargo("heavy", layers=2, sealed=4))


def upload(service, station, picture):
    return service.http.post(f"/v1/stations/{station}/frames", content=scenes.png(picture)).raise_for_status().json()


def as_file(picture, name="picture.png"):
    return {
        "name": name,
        "mimeType": "image/png",
        "buffer": scenes.png(picture[..., ::-1] if picture.ndim == 3 else picture),
    }


def part(page, name, role="region"):
    return page.get_by_role(role, name=name, exact=True)


def value(within, name):
    return part(within, name, "group").locator(".value")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def enter(within, **by_label):
    for label, text in by_label.items():
        within.get_by_label(re.compile(f"^{re.escape(label)}")).fill(text)


def pixels(canvas):
    expect(canvas).to_be_visible()
    return canvas.evaluate("canvas => canvas.toDataURL()")


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return Path(download.value.path()).read_text("utf-8-sig")


def click_pixel(page, x_px, y_px):
    box = page.locator("svg.points").bounding_box()
    zoom = box["width"] / scenes.FRAME_PX[0]
    assert box["height"] / scenes.FRAME_PX[1] == pytest.approx(zoom, rel=0.01)
    page.mouse.click(box["x"] + (x_px + 0.5) * zoom, box["y"] + (y_px + 0.5) * zoom)


def test_the_overview_shows_each_station_and_marks_the_simulated_one(visit, service):
    page, found = visit("/"), service.reading()["distribution"]
    disc, sim = (part(page, name, "article") for name in ("disc", "sim"))
    expect(page.get_by_role("article")).to_have_count(6)
    for name, key, unit in (("D50", "d50_mm", "mm"), ("On size", "on_size_pct", "%")):
        shown, shown_unit = value(disc, name).inner_text().split()
        assert (float(shown), shown_unit) == (pytest.approx(found[key], abs=0.051), unit)
    expect(disc).to_contain_text("Good reading")
    expect(disc).to_contain_text("On-size share low")
    expect(disc).not_to_contain_text("Simulated")
    expect(sim).to_contain_text("Simulated")
    first = pixels(sim.locator("canvas"))
    until(lambda: pixels(sim.locator("canvas")) != first, 30, "a new picture")


def test_a_station_shows_outlines_charts_alarm_frames_and_reports(visit):
    page = visit("/#/stations/disc")
    canvas = part(page, "Picture").locator("canvas")
    by_size = pixels(canvas)
    for button, legend in (("By size", BY_SIZE), ("By class", BY_CLASS)):
        press(page, button)
        shown = page.locator(".legend li").evaluate_all(
            "items => items.map(item => [item.textContent.toLowerCase(), item.firstChild.style.background])"
        )
        assert shown == [[name, f"rgb{colour}"] for name, colour in legend]
    until(lambda: pixels(canvas) != by_size, 30, "other outlines")
    expect(page.get_by_role("img", name="Passing curve")).to_contain_text("on size, 12.5–16 mm")
    expect(page.get_by_role("img", name=re.compile("Histogram by mass, highest at 1[123]"))).to_be_visible()
    for period in ("10 min", "7 d"):
        with page.expect_response(re.compile("/history")):
            press(page, period)
        expect(page.get_by_role("img", name="Trend of D50").locator(".interval").first).to_be_attached()

    for within, button in ((page, "On-size share low"), (part(page, "Past alarms"), "Show")):
        press(within, button)
        expect(page.get_by_role("dialog").get_by_role("img", name="Frame of On-size share low")).to_be_visible()
        page.keyboard.press("Escape")

    assert "disc" in downloaded(page, "Download report")
    page.get_by_label("Shift").last.select_option("night")
    assert [row["shift"] for row in csv.DictReader(downloaded(page, "CSV").splitlines())] == ["night"]


def test_a_lab_sample_is_entered_in_the_plants_time_and_shows_in_the_trend(visit, service):
    page = visit("/#/stations/disc", timezone_id="Asia/Tokyo")
    press(page, "Enter a sample")
    dialog = page.get_by_role("dialog")
    enter(dialog, **{"16 mm": "100", "12.5 mm": "1,100", "9 mm": "700,0", "Pan": "100"})
    press(dialog, "Store sample")
    expect(dialog).to_contain_text("write 1,100 as 1100 or as 1.100")
    enter(dialog, **{"12.5 mm": "1100"})
    press(dialog, "Store sample")
    expect(part(page, "Lab samples")).to_contain_text("The sample is stored")
    (stored,) = (each["sample"] for each in service.http.get("/v1/stations/disc/lab").json()["comparisons"])
    assert (stored["sieves_mm"], stored["passing_pct"]) == ([9, 12.5, 16], [5, 40, 95])
    assert abs(datetime.fromisoformat(stored["sampled_at"]) - datetime.now(UTC)) < timedelta(minutes=5)
    expect(page.get_by_role("img", name="Trend of on-size share").locator(".sample")).to_contain_text("55.00 %")
    press(page, "Delete")
    expect(page.locator(".sample")).to_have_count(0)


def test_commissioning_sets_scale_and_region_which_outlast_a_restart(visit, service):
    page = visit("/#/stations/new/commissioning")
    expect(part(page, "Picture")).to_contain_text("No picture yet")
    upload(service, "new", scenes.bed_picture())
    expect(page.get_by_text("Bad: no scale")).to_be_visible()
    expect(page.locator("canvas")).to_be_visible()
    scale, region = (part(page, name, "group") for name in ("Scale", "Region"))

    press(scale, "Click two points")
    click_pixel(page, 70, 50)
    click_pixel(page, 470, 350)
    enter(page, Length="20000")
    press(page, "Save scale")
    expect(part(page, "Picture").locator(".problem")).to_contain_text("mm")
    excuse(page, "422")
    enter(page, Length="200,0")
    press(page, "Save scale")
    expect(scale).to_contain_text("Set on this page")

    press(region, "Draw the region")  # by keyboard: from the middle, in leaps of 20 px
    for arrows in (["Left"] * 12 + ["Up"] * 8, ["Right"] * 24, ["Down"] * 16, ["Left"] * 24):
        for key in (*(f"Shift+Arrow{arrow}" for arrow in arrows), "Enter"):
            page.keyboard.press(key)
    press(page, "Save region")
    expect(region).to_contain_text("4 corners")

    upload(service, "new", scenes.bed_picture(1))
    signs = part(page, "Picture quality")
    expect(value(signs, "Pixels per pellet")).to_have_text(re.compile(r"^3\d(\.\d)?\spx"))
    upload(service, "new", scenes.picture(exposure=0.012))
    expect(signs).to_contain_text("Too dark. Add light")

    service.kill()
    expect(page.get_by_role("alert")).to_contain_text("No answer from the service")
    service.start()
    expect(page.get_by_role("alert")).to_be_hidden()
    excuse(page, "net::ERR")
    page.reload()
    for row in ("Scale", "Region"):
        expect(part(page, "Changes").get_by_role("row", name=re.compile(rf"^\d{{4}}-.* {row} \d"))).to_have_count(1)
    settings = service.http.get("/v1/stations/new/settings").json()
    assert settings["scale"]["value"]["mm_per_px"] == pytest.approx(0.4, rel=0.005)
    assert settings["region"]["value"] == [[80, 40], [560, 40], [560, 360], [80, 360]]
    press(region, "Reset")
    expect(region).to_contain_text("The whole picture")
    for seed in range(2):  # the window was lost with the process
        upload(service, "disc", scenes.bed_picture(seed))


def test_a_sheet_a_model_and_a_second_cameras_scale_are_entered(visit, service):
    page = visit("/#/stations/shy")
    dialog = page.get_by_role("dialog")
    press(page, "Send a sheet")
    sheet = b"Date;Time;16 mm;12,5 mm;9 mm;Pan\n2024-01-04;08:00;100;1100;700;100\n"
    dialog.get_by_label("CSV").set_input_files({"name": "lab.csv", "mimeType": "text/csv", "buffer": sheet})
    press(dialog, "Store samples")
    expect(part(page, "Lab samples")).to_contain_text("2024-01-04 08:00")

    page.get_by_role("link", name="Commissioning").click()
    press(page, "Load a model")
    dialog.get_by_label("ONNX").set_input_files(ferrosight_models.PELLETS)
    press(dialog, "Save")
    expect(part(page, "Model", "group")).to_contain_text("Set on this page")
    expect(part(page, "Changes")).to_contain_text("Modelpellets")

    page.goto("/#/stations/bay/commissioning")
    with page.expect_response(re.compile(r"/settings\?camera=side")):
        press(page, "side")
    press(page, "Type it")
    enter(dialog, Scale="7,5")
    press(dialog, "Save")
    expect(part(page, "Changes")).to_contain_text("Scale of side7.5000 mm/px")
    assert service.http.get("/v1/stations/bay/settings").json()["scale"]["value"] is None


def test_a_value_from_the_file_is_locked(visit):
    scale = part(visit("/#/stations/disc/commissioning"), "Scale", "group")
    expect(scale).to_contain_text("Locked: set in the configuration file")
    expect(scale.get_by_role("button")).to_have_count(0)


def test_a_dropped_picture_gives_pellets_a_grade_or_phases(visit, wagon):
    page = visit("/#/try")
    result, picker = part(page, "Result"), page.get_by_label("Drop a picture")
    enter(page, Scale="0,4")
    dropped = page.evaluate_handle(
        """bytes => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "bed.jpg"));
            return data;
        }""",
        list(encode_jpeg(scenes.bed_picture(median_mm=10))),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(value(result, "D50")).to_have_text(re.compile(r"^1[01]\.\d\smm"))
    assert page.get_by_alt_text("bed.jpg").evaluate("image => image.decode().then(() => image.naturalWidth)") == 640
    picker.set_input_files({"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"words"})
    expect(page.locator(".problem")).to_contain_text("Not a readable picture")
    expect(result).to_have_count(0)
    excuse(page, "422")

    press(page, "Scrap grade")
    picker.set_input_files(as_file(wagon.layers[0].picture))
    expect(value(result, "Grade")).to_have_text("E3")
    expect(result).to_contain_text("Model has seen no real scrap")

    press(page, "Phases")
    section = np.full((200, 400), 60, np.uint8)
    section[:, :100] = 200
    picker.set_input_files(as_file(section))
    expect(result.locator("tbody strong")).to_have_text(
        ["75.0 %", "25.0 %"], timeout=300_000
    )  # it runs at low priority
    expect(result).to_contain_text("One field gives no interval")


def test_a_load_goes_from_opening_to_an_override_and_its_report(visit, service, wagon):
    page = visit("/#/loads")
    press(page, "Open a load")
    dialog = page.get_by_role("dialog")
    enter(dialog, Ticket="T-1", Supplier=HOSTILE)
    press(dialog, "Open load")
    expect(part(page, "Delivery")).to_contain_text(HOSTILE)
    files = [as_file(layer.picture, f"{number}.png") for number, layer in enumerate(wagon.layers)]
    page.get_by_label("Pictures of layers").set_input_files(
        [files[0] | {"name": "cut.png", "buffer": files[0]["buffer"][:9000]}, *files]
    )
    expect(page.locator(".problem")).to_contain_text(re.compile(r"Added 2\spictures. Not added: cut.png"))
    excuse(page, "422")
    expect(part(page, "Layers").locator("canvas:visible")).to_have_count(2)
    expect(part(page, "Composition")).to_contain_text("Thick")

    part(page, "Verdict").get_by_role("button", name="Sealed container").first.click()
    masked = pixels(dialog.locator("canvas"))
    press(dialog, "Plain")
    assert pixels(dialog.locator("canvas")) != masked
    page.keyboard.press("Escape")

    press(page, "Close load")
    expect(page.get_by_text("Needs review")).to_be_visible()
    page.get_by_role("link", name="Scrap loads").click()
    queue = part(page, "Review queue")
    expect(queue.get_by_role("row", name="T-1")).to_contain_text(HOSTILE)
    queue.get_by_role("link", name="T-1").click()
    expect(value(page, "Grade")).to_have_text("E3")

    press(page, "Weights and details")
    enter(dialog, Gross="30000", Tare="10000")
    press(dialog, "Save")
    expect(part(page, "Delivery")).to_contain_text("19800 kg")
    press(page, "Override…")
    enter(dialog, Inspector="Åsa", Grade="E1")
    press(dialog, "Save decision")
    expect(dialog.locator("textarea:invalid")).to_be_visible()
    enter(dialog, Reason=HOSTILE)
    press(dialog, "Save decision")
    expect(part(page, "Record")).to_contain_text(f"ÅsaOverridden to E1, deduction 1.50 %{HOSTILE}")
    expect(part(page, "Verdict")).to_contain_text("Proposed: E3")
    expect(part(page, "Delivery")).to_contain_text("19700 kg")
    report = downloaded(page, "Download report")
    assert "T-1" in report and "&lt;img src=x" in report and HOSTILE not in report

    page.get_by_role("link", name="Scrap loads").click()
    expect(part(page, "All loads").get_by_role("row", name="T-1")).to_contain_text("Confirmed")
    expect(queue).not_to_contain_text("T-1")
    enter(page, **{"Ticket, vehicle": "nobody"})
    expect(part(page, "All loads")).to_contain_text("No load matches")


def test_a_bay_with_no_model_takes_waiting_frames_and_the_inspectors_grade(visit, service, wagon):
    upload(service, "first-day", wagon.layers[1].picture[:, ::-1])
    page = visit("/#/stations/first-day")
    dialog = page.get_by_role("dialog")
    press(page, "Open a load")
    enter(dialog, Ticket="T-2")
    press(dialog, "Open load")
    page.get_by_role("link", name="first-day").click()
    press(page, "Assign all to the open load")
    expect(part(page, "Load")).to_contain_text("1 layer. Hazards were not checked")
    press(page, "Draw this load's region")
    for x, y in ((100, 80), (700, 80), (700, 400)):
        page.locator("svg.points").click(position={"x": x, "y": y})
    with page.expect_response(lambda response: response.request.method == "PATCH") as saved:
        press(page, "Save region")
    assert len(saved.value.json()["region"]) == 3
    page.get_by_role("link", name="Show the load").click()
    press(page, "Close load")
    press(page, "Grade…")
    enter(dialog, Inspector="Bo", Grade="HMS 1")
    press(dialog, "Save decision")
    expect(part(page, "Grade", "group")).to_have_text("GradeHMS 1By Bo")


def test_a_hung_service_is_marked_within_five_seconds_and_recovers(visit, service):
    page = visit("/#/stations/disc", is_clock_ours=True)
    d50 = value(page, "D50")
    expect(d50).to_have_css("text-decoration-line", "none")
    expect(page.get_by_text("Good reading")).to_be_visible()
    service.pause()
    try:
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 4)
        page.clock.run_for(1000)
        expect(page.get_by_role("alert")).to_contain_text("All numbers are stale")
        expect(d50).to_have_css("text-decoration-line", "line-through")
        expect(page.get_by_text("Good reading")).to_be_hidden()
    finally:
        service.resume()
    page.clock.resume()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(d50).to_have_css("text-decoration-line", "none")


def test_a_silent_camera_is_marked_and_recovers(visit, service):
    tile = part(visit("/"), "shy", "article")
    seeds = iter(range(100))
    upload(service, "shy", scenes.bed_picture(next(seeds)))
    expect(tile).to_contain_text("Stale: camera late")
    expect(value(tile, "D50")).to_have_css("text-decoration-line", "line-through")
    expect(tile.locator(".tag")).to_contain_text("Stale")

    def is_live():
        upload(service, "shy", scenes.bed_picture(next(seeds) % 2))
        tile.page.wait_for_timeout(500)
        return "Good reading" in (text := tile.inner_text()) and "Stale" not in text

    until(is_live, 40, "recovery")


def test_the_page_asks_for_a_token_and_a_read_token_sees_no_controls(visit, service):
    opened = service.http.post("/v1/loads", json={"bay": "first-day", "ticket": "T-3"}).json()
    page = visit("/#/stations/disc", token=None)
    for token in ("not-the-token", READ):
        expect(page.get_by_label("Token", exact=True)).to_be_focused()
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("body")).to_contain_text("Read only" if token == READ else "does not know this token")
    harmless = "By size|By class|10 min|1 h|8 h|24 h|7 d|Show|On-size share low|Download.*|CSV|Plain|With outlines"
    for address, last_to_load in {
        "stations/disc": "No samples yet",
        "stations/new/commissioning": "Trained on",
        "stations/first-day": "Every frame belongs to a load",
        "loads": "T-3",
        f"loads/{opened['id']}": "No layer yet",
        "try": "There is nothing at this address",
    }.items():
        page.goto(f"/#/{address}")
        expect(page.locator("main")).to_contain_text(last_to_load)
        assert [
            text for text in page.locator("main button").all_inner_texts() if not re.fullmatch(harmless, text)
        ] == []
    service.http.post(f"/v1/loads/{opened['id']}/close")
    press(page, "Sign out")
    expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_a_tablet_needs_no_sideways_scrolling_and_the_theme_is_kept(visit):
    page = visit("/", width_px=768, height_px=1024, color_scheme="light")
    for address in ("", "stations/disc", "stations/disc/commissioning", "stations/bay", "loads", "try"):
        page.goto(f"/#/{address}")
        expect(page.locator(".panel").first).to_be_visible()
        expect(page.locator(".empty", has_text="Loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 768, address
    press(page, "Dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 26)")


def test_only_pictures_in_view_are_fetched(visit):
    page = visit("/", width_px=600, height_px=500)
    until(lambda: page.wait_for_timeout(200) or sum("/sim/overlay" in url for url in page.requested) >= 3, 30)
    assert not any("/first-day/overlay" in url for url in page.requested)
    page.get_by_role("link", name="Scrap loads").click()
    expect(part(page, "Review queue")).to_be_visible()
    page.requested.clear()
    until(lambda: page.wait_for_timeout(200) or sum(url.endswith("/v1/stations") for url in page.requested) >= 3, 30)
    assert not any(".jpg" in url for url in page.requested)


def test_views_that_were_left_leave_nothing_behind(visit):
    page = visit("/#/try")

    def tour(rounds):
        for address in ("", "stations/sim", "stations/sim/commissioning", "stations/bay", "loads", "try") * rounds:
            page.evaluate("address => { location.hash = `/${address}` }", address)
            page.wait_for_timeout(400)
        expect(page.get_by_text("Drop a picture")).to_be_visible()

    expect(page.get_by_text("Drop a picture")).to_be_visible()
    before = memory(page)
    tour(2)

    def is_back():
        page.wait_for_timeout(300)  # for requests of the last view that are under way
        now = memory(page)
        return all(now[key] <= before[key] + 10 for key in ("nodes", "listeners"))

    until(is_back, 30, lambda: f"{memory(page)} like {before}")


def test_the_api_reference_lists_every_route_with_no_token(visit, service):
    page, paths = visit("/docs", token=None), service.http.get("/openapi.json").json()["paths"]
    expect(page.locator(".method")).to_have_count(sum(map(len, paths.values())))
    page.get_by_label("Search").fill("/trial/pellets")
    page.locator("summary:visible").click()
    page.get_by_role("link", name="PelletTrial").click()
    expect(page.locator("#PelletTrial")).to_contain_text("The station's on-size band, mm")
    expect(page.locator("#PelletTrial table")).to_be_visible()

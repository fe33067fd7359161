"""The pages, in headless Chromium. Every test also fails on an error in the console."""

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select

from browser import Browser
from harness import Podsim, plain_build_only
from server import ENDLESS, serving

pytestmark = plain_build_only

RING = "collective all-reduce --system torus:8 --algorithm ring --size 8e8 --set link.bandwidth=50GB/s"
MARKUP = "</script><img src=x onerror=alert(1)><!-- {{data}} é"
TRAIN = "--model llama3-8b --batch 8 --seq-len 1024"

# Each command line, and pictures that its page must draw.
VIEWS = [
    ("collective all-reduce --system tpu-v5p:4x4x4 --size 64MiB --fault chip1-chip2=50% --sample 20us",
     {"Torus", "Planes", "Link load over time"}),
    (f"train {TRAIN} --system h100:16 --tp 8 --pp 2",
     {"Switches and links", "Network by node and tier", "Timeline", "Longest operations", "Time by chip"}),
    ("collective all-to-all --system dragonfly:2x2x3 --size 1MiB", {"Switches and links", "Network by node and tier"}),
    ("infer --model llama3-8b --system h100:1 --rate 5 --count 50",
     {"Time to first token", "Time per output token", "Requests in the system"}),
    ("fleet --system tpu-v4:4x4x4 --job-chips 32 --duration 20d --mtbf 20d", {"Fleet occupancy"}),
    ("collective all-reduce --system torus:4 --size 1KiB..1MiB", {"Bandwidth against size"}),
    ("traffic uniform --system torus:4 --load 0.1,0.5", {"Latency against load"}),
    ("compare collective all-reduce --size 1MiB --systems tpu-v5p,h100 --chips 8,16",
     {"Time as systems grow", "Cost as systems grow", "Energy as systems grow"}),
    (f"plan {TRAIN} --tokens 1B --systems h100 --max-chips 2", {"Cost against time"}),
]


@pytest.fixture(scope="module")
def chromium():
    started = Browser()
    yield started
    started.driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.complaints()
    yield chromium
    assert chromium.complaints() == []


def report(podsim: Podsim, *arguments):
    podsim.run("report --output page.html", *arguments)
    return (podsim.folder / "page.html").as_uri()


def pixels_of(browser, canvas):
    return browser.script("return arguments[0].toDataURL()", canvas)


def type_into(browser, name, text):
    field = browser.find(f"[name={name}]")
    field.clear()
    field.send_keys(text)


@pytest.mark.parametrize("command, titles", VIEWS, ids=[command.split(" --")[0] for command, _ in VIEWS])
def test_every_view_is_drawn_wide_and_light_then_narrow_and_dark(podsim, browser, command, titles):
    podsim.run(command)
    browser.open(report(podsim))
    assert titles <= browser.pictures()
    assert browser.script("return performance.getEntriesByType('resource').length") == 0
    browser.resize(380)
    browser.click("Dark")
    browser.wait_until_drawn()
    assert titles <= browser.pictures()
    assert browser.script("return document.documentElement.scrollWidth") <= 380
    assert not {"NaN", "undefined", "null", "[object"} & set(browser.text().split())


def test_a_sweep_draws_a_bar_for_each_run_of_any_figure(podsim, browser):
    podsim.write("sweep.yaml", "command: collective\nop: all-reduce\nsystem: torus:4\nsize: 1MiB\n"
                 "algorithm: [ring, torus, direct]\n")
    results = podsim.json("sweep sweep.yaml")
    browser.open(report(podsim))
    assert "Side by side" in browser.pictures()
    card = browser.card("Side by side")

    def bars():
        return browser.script("return Chart.getChart(arguments[0].querySelector('canvas')).data", card)

    assert bars()["labels"] == [["ring"], ["torus"], ["direct"]]
    Select(card.find_element(By.TAG_NAME, "select")).select_by_visible_text("Energy")
    browser.wait_until_drawn()
    energies_mj = [1e3 * result["energy_j"] for result in results]
    assert bars()["datasets"][0]["data"] == pytest.approx(energies_mj)


def test_long_names_of_bars_wrap_on_a_phone(podsim, browser):
    podsim.write("sweep.yaml", "command: collective\nop: all-reduce\nsystem: torus:4\nsize: 1MiB\n"
                 "algorithm: [ring, direct]\nset: {link.bandwidth: [50GB/s, 100GB/s]}\n")
    podsim.run("sweep sweep.yaml")
    browser.open(report(podsim), width=380)
    browser.wait(lambda: browser.script("""
        const { ctx, data, scales } = Chart.getChart(document.querySelector('canvas'));
        ctx.font = `12px ${Chart.defaults.font.family}`;
        return scales.y.width > 0 && data.labels.flat().every((line) => ctx.measureText(line).width < scales.y.width)"""))


def test_a_faulty_run_is_measured_against_the_healthy_one(podsim, browser):
    podsim.run(RING, "--fault chip0-chip1=50%")
    browser.open(report(podsim))
    # 56 ms on the slow cable, which hides the latencies, against 28.014 ms.
    assert "fault chip0-chip1=50%" in browser.text() and "+99.9% on healthy" in browser.text()


def test_predicted_against_measured(podsim, browser):
    podsim.write("measured.csv", "command,op,system,size,algorithm,measured_time_s\n"
                 "collective,all-reduce,torus:8,8e8,ring,0.014\ncollective,all-reduce,torus:8,16e8,ring,0.056\n")
    podsim.write("rows.json", podsim.run("validate measured.csv --rows --json").stdout)
    browser.open(report(podsim, "--validation rows.json"))
    assert len(browser.pictures()) == 2
    assert "1 of 2 predictions are within 10%" in browser.text()


def test_the_torus_turns_zooms_and_changes_its_colours(podsim, browser):
    podsim.run("collective all-to-all --system mesh:3x3x3 --size 1MiB")
    browser.open(report(podsim))
    card = browser.card("Mesh")
    canvas = card.find_element(By.TAG_NAME, "canvas")
    browser.script("arguments[0].scrollIntoView()", card)
    for gesture in (lambda: ActionChains(browser.driver).drag_and_drop_by_offset(canvas, 60, 20).perform(),
                    lambda: browser.click("Zoom in"),
                    lambda: Select(card.find_element(By.TAG_NAME, "select")).select_by_index(1)):
        before = pixels_of(browser, canvas)
        gesture()
        browser.wait(lambda: pixels_of(browser, canvas) != before)
    assert "Waiting: 0" in card.text and "Aggregated" not in card.text


def test_a_large_system_says_that_it_is_aggregated(podsim, browser):
    podsim.run("collective send-recv --system mesh:8000 --size 1MiB")
    browser.open(report(podsim))
    assert "Aggregated: the 8,000 chips are drawn in blocks of 2" in browser.text()


def test_tables_sort_by_value_and_labels_stay_text(podsim, browser):
    for size in ("1GiB", "1KiB", "8MiB"):
        podsim.run(f"collective all-reduce --system torus:4 --size {size} --label '{MARKUP}'")
    url = report(podsim)
    browser.open(url)
    assert "Torus" in browser.pictures()
    browser.open(url + "#/runs")
    for order in (["2", "3", "1"], ["1", "3", "2"]):
        browser.click("Time")
        assert browser.script("return [...document.querySelectorAll('td:first-child')].map((td) => td.innerText)") == order
    browser.open(url + "#/run/2")
    assert browser.find("h1").text == MARKUP
    assert browser.script("return document.images.length") == 0


def test_a_what_if_from_the_form_shows_its_result(podsim, browser):
    podsim.run(RING)
    with serving(podsim) as server:
        browser.open(server.url)
        type_into(browser, "set", "link.bandwidth=25GB/s")
        browser.click("Run")
        browser.wait(lambda: "Run 2" in browser.text())
        assert "56.01 ms" in browser.text() and "+100.0% on run 1" in browser.text()
        browser.click("Find what would help")
        browser.wait(lambda: "Each change was simulated" in browser.text())


def test_the_form_shows_failures_and_progress_and_cancels(podsim, browser):
    podsim.run(RING, "--fold off")
    with serving(podsim) as server:
        browser.open(server.url)
        type_into(browser, "system", "toros:8")
        browser.click("Run")
        browser.wait(lambda: "did you mean 'torus'" in browser.text())
        type_into(browser, "system", ENDLESS["system"])
        browser.click("Run")
        browser.wait(lambda: browser.script("return document.querySelector('progress')?.value > 0"))
        browser.open(server.url)
        browser.click("Cancel")
        browser.wait(lambda: "Cancelled" in browser.text())
        assert podsim.query("SELECT count(*) FROM runs") == [(1,)]

"""The pages, in headless Chromium. Every test also fails on an error in the console."""

import gzip
import json
import re
import sqlite3
from contextlib import closing

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select

from browser import Browser
from harness import ROOT, Podsim, plain_build_only
from server import ENDLESS, serving

pytestmark = plain_build_only

RING = "collective all-reduce --system torus:8 --algorithm ring --size 8e8 --set link.bandwidth=50GB/s"
MARKUP = "</script><img src=x onerror=alert(1)><!-- {{data}} é"
TRAIN = "--model llama3-8b --batch 8 --seq-len 1024"
TOO_BIG = "train --model llama3-70b --system h100:8 --batch 8 --seq-len 1024 --dp 8"
SERVE = "infer --model llama3-8b --system h100:1 --count 200"
COMPARE = "compare collective all-reduce --size 1MiB --systems tpu-v5p,h100 --chips 8,16"
PLAN = f"plan {TRAIN} --tokens 1B --systems h100 --chips 4,8 --budget 5000"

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
    (COMPARE, {"Time as systems grow", "Cost as systems grow", "Energy as systems grow"}),
    (PLAN, {"Cost against time", "Energy against time"}),
    ("collective all-reduce --system torus:4x4 --size 1MiB --network flow", {"Torus"}),
    ("train --model mixtral-8x7b --system h100:16 --batch 16 --seq-len 1024 --ep 8", {"Timeline"}),
    ("infer --model llama3-8b --system h100:2 --prefill-chips 1 --rate 5 --count 50",
     {"What each pool carries alone"}),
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


def submit(browser):
    browser.find("[type=submit]").click()


def value_of(browser, name):
    return browser.find(f"[name={name}]").get_property("value")


def choose(browser, label, start):
    select = Select(browser.find(f"select[aria-label='{label}']"))
    select.select_by_visible_text(next(each.text for each in select.options if each.text.startswith(start)))


def wait_for(browser, words):
    browser.wait(lambda: words in browser.text())
    browser.wait_until_drawn()


def tile(browser, label):
    return next(text for text in browser.texts(".figure") if text.startswith(label))


@pytest.mark.parametrize("command, titles", VIEWS, ids=[command.split(" --")[0] for command, _ in VIEWS])
def test_every_view_is_drawn_wide_and_light_then_narrow_and_dark(podsim, browser, command, titles):
    first = podsim.json(command)[0]
    browser.open(report(podsim))
    assert browser.find("main > :first-child").text.endswith("?")
    assert first["answer"] in browser.texts(".answer")[0]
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
    Select(card.find_element(By.TAG_NAME, "select")).select_by_visible_text("Energy of the collective")
    browser.wait_until_drawn()
    energies_mj = [1e3 * result["energy_j"] for result in results]
    assert bars()["datasets"][0]["data"] == pytest.approx(energies_mj)


def test_a_sweep_has_the_answer_of_its_text_names_its_runs_in_full_and_a_click_on_a_name_hides_its_curve(podsim, browser):
    podsim.write("sweep.yaml", "command: collective\nop: all-reduce\nsystem: torus:4\nsize: [1MiB, 8MiB]\n"
                 "fault: [[], [chip0-chip1=50%]]\nset: {link.bandwidth: [50GB/s, 100GB/s], link.latency: 2us}\n")
    text = podsim.run("sweep sweep.yaml").stdout
    browser.open(report(podsim), width=380)
    assert browser.texts(".answer")[0] == " ".join(text.split("\n\n")[0].split())
    browser.find("summary").click()
    assert all("link.bandwidth=" in text for text in browser.texts(".answer")[1:])
    card = browser.card("Bandwidth against size")
    names = card.find_elements(By.CSS_SELECTOR, ".legend button")
    assert len(names) == 4 and all(name.rect["width"] < card.rect["width"] for name in names)
    names[1].click()
    assert browser.script("return Chart.getChart(arguments[0].querySelector('canvas')).getVisibleDatasetCount()", card) == 3


def test_long_names_of_bars_wrap_on_a_phone(podsim, browser):
    podsim.write("sweep.yaml", "command: collective\nop: all-reduce\nsystem: torus:4\nsize: 1MiB\n"
                 "algorithm: [ring, direct]\nset: {link.bandwidth: [50GB/s, 100GB/s]}\n")
    podsim.run("sweep sweep.yaml")
    browser.open(report(podsim), width=380)
    browser.wait(lambda: browser.script("""
        const { ctx, data, scales } = Chart.getChart(document.querySelector('canvas'));
        ctx.font = `12px ${Chart.defaults.font.family}`;
        return scales.y.width > 0 && data.labels.flat().every((line) => ctx.measureText(line).width < scales.y.width)"""))


def test_the_page_has_the_words_of_the_text_and_explains_its_terms(podsim, browser):
    text = " ".join(podsim.run(f"train {TRAIN} --system h100:8 --fsdp 8").stdout.split())
    podsim.run(RING)
    podsim.run("fleet --system torus:4 --job-chips 2 --duration 2d")
    podsim.run(SERVE, "--rate 5")
    url = report(podsim)
    browser.open(url + "#/run/1")
    words = browser.texts(".answer, .trust, .assumptions dd, .assumptions .note")
    assert len(words) == 5 and [each for each in words if each not in text] == []
    assert "peak" in tile(browser, "MFU") and tile(browser, "Time of a step")
    browser.go("#/run/2")
    assert "least time" in tile(browser, "Of the bound")
    browser.go("#/run/3")
    assert "kept" in tile(browser, "Goodput")
    browser.go("#/runs")
    assert browser.texts("td:nth-child(6)") == ["the simulated span", "the fleet's horizon", "the collective", "a step"]


def test_a_replay_says_what_it_assumed_and_that_it_is_an_estimate(podsim, browser):
    text = " ".join(podsim.run("replay", ROOT / "examples/traces/mlp.hlo", "--system tpu-v5e:4x4 --network flow")
                    .stdout.replace("`", "").split())
    browser.open(report(podsim))
    words = browser.texts(".answer, .trust, .assumptions > p:not(.note)")
    assert len(words) > 2 and "flows" in words[1] and [each for each in words if each not in text] == []


def test_runs_without_room_for_pictures_keep_their_words(podsim, browser):
    text = " ".join(podsim.run(PLAN).stdout.split())
    podsim.run(RING)
    with closing(sqlite3.connect(podsim.folder / "podsim.db")) as database, database:
        database.execute("UPDATE runs SET notes = json_set(notes, '$.bulk', hex(zeroblob(2000000)))"
                         " WHERE command = 'collective'")
    browser.open(report(podsim) + "#/study/1")
    words = browser.texts(".answer, .trust, .assumptions dd")
    assert len(words) > 3 and [each for each in words if each not in text] == []
    assert "the pick" in browser.chart("Cost against time") and "5000" in browser.card("What was asked").text
    browser.go("#/run/1")
    assert "leaves out the pictures" in browser.text() and browser.texts(".answer")[0].startswith("llama3-8b on")


def test_the_live_page_has_the_words_of_the_report_before_it_has_its_pictures(podsim, browser):
    podsim.run(TOO_BIG)
    words = ".answer, .warning, .trust, .figure, .assumptions"
    browser.open(report(podsim))
    reported = browser.texts(words)
    with serving(podsim) as server:
        browser.open(server.url + "#/runs")
        browser.script("""const answering = fetch, held = new Promise((resolve) => window.release = resolve);
            fetch = (url, ...rest) => (url === '/api/runs/1' ? held : Promise.resolve()).then(() => answering(url, ...rest));
            location.hash = '#/run/1'""")
        browser.wait(lambda: "Reading" in browser.text())
        assert browser.texts(words) == reported and browser.pictures() == set()
        browser.script("release()")
        wait_for(browser, "Timeline")


@pytest.mark.parametrize("study", [f"compare train {TRAIN} --systems h100,b200 --chips 8", PLAN])
def test_a_study_has_the_words_of_its_text(podsim, browser, study):
    text = " ".join(podsim.run(study).stdout.split())
    browser.open(report(podsim))
    words = browser.texts(".answer, .trust, .assumptions dd")
    assert words[1].startswith("Expected error") and [each for each in words if each not in text] == []


@pytest.mark.parametrize("sound, unsound, flag", [
    (TOO_BIG.replace("70b", "8b").replace("--dp", "--fsdp"), TOO_BIG, "does not fit in memory"),
    (f"{SERVE} --rate 5", f"{SERVE} --rate 500", "is overloaded"),
    (f"{SERVE} --rate 5", f"{SERVE} --rate 10 --tpot 1ms", "misses its targets"),
    ("traffic transpose --system torus:4x4 --load 0.1", "traffic transpose --system torus:4x4 --load 0.9", "is saturated")])
def test_bad_news_stands_above_the_figures_and_flags_rows_and_charts(podsim, browser, sound, unsound, flag):
    podsim.run(sound)
    run = podsim.one(unsound)
    url = report(podsim)
    browser.open(url + "#/run/2/1")
    above = browser.script("""const figures = document.querySelector('.figures').offsetTop;
        return [...document.querySelectorAll('.warning, .answer')].filter((each) => each.offsetTop < figures)
            .map((each) => each.textContent).join()""")
    assert all(words in above for words in [flag, run["answer"], *run["warnings"]])
    # Only what shows how far it falls short is compared.
    changed = browser.texts(".figure:has(em) > :first-child")
    assert changed and all(re.match("Memory|Capacity|Offered|Accepted", label) for label in changed)
    browser.go(f"#/command/{run['command']}")
    assert browser.texts("td:first-child") == ["1", f"2 ⚠ {flag}"]
    assert flag in browser.script("return JSON.stringify(Object.values(Chart.instances).map(({ data }) =>"
                                  "[data.labels.flat().join(' '), data.datasets.map(({ label }) => label)]))")
    browser.go("#/runs")
    assert browser.texts("td:first-child") == [f"2 ⚠ {flag}", "1"]


def test_a_study_flags_only_the_runs_at_fault_and_knows_their_healthy_times(podsim, browser):
    podsim.run("compare infer --model llama3-8b --rate 30 --count 200 --systems h100 --chips 1,4")
    healthy = podsim.json(COMPARE, "--no-db")[1]
    faulty = podsim.json(COMPARE.replace(",h100", ""), "--fault chip0-chip1=5%")[1]
    browser.open(report(podsim) + "#/runs")
    assert browser.texts("td:first-child")[-2:] == ["2", "1 ⚠ is overloaded"]
    browser.go(f"#/run/{faulty['run_id']}")
    assert f"on healthy ({healthy['time_s'] * 1e6:.4g}\xa0µs)" in tile(browser, "Time")


def test_a_system_that_a_study_leaves_out_flags_none_of_its_runs(podsim, browser):
    first, _ = podsim.json("compare collective all-reduce --size 1MiB --systems h100,tpu-v5p --chips 7,8")[:2]
    (left_out,) = first["warnings"]
    browser.open(report(podsim))
    assert "left out" in left_out and browser.texts(".warning") == [f"⚠ {left_out}"] and browser.texts(".flag") == []
    browser.go("#/runs")
    assert browser.texts(".flag") == []
    browser.go("#/run/1")
    assert browser.texts(".warning") == [f"⚠ In its compare: {left_out}"]


def test_any_two_runs_are_set_side_by_side_and_compared_by_the_token(podsim, browser):
    large, small = (podsim.one(f"train --model llama3-8b --seq-len 1024 --system {system}")
                    for system in ("tpu-v5p:4x4x4", "h100:16"))
    assert small["batch"] < large["batch"]
    browser.open(report(podsim))
    choose(browser, "Set beside", "Run 1")
    wait_for(browser, "Beside run 1")
    change = small["cost_per_million_tokens"] / large["cost_per_million_tokens"] - 1
    assert f"{change:+.1%} on run 1".replace("-", "−") in tile(browser, "Cost of a million tokens")
    assert "run 1" not in tile(browser, "Time of a step")
    assert f"batch\t{large['batch']}\t{small['batch']}" in browser.text()
    browser.find(".table > button").click()
    assert re.search(r"Cost of a step \(USD\)\t\S+\t\S+\tother work", browser.text())


def test_a_trace_on_more_ranks_is_other_work(podsim, browser):
    for chips in (4, 8):
        podsim.run("replay", ROOT / "examples/traces/data-parallel.yaml", f"--system torus:{chips}")
    browser.open(report(podsim) + "#/run/2/1")
    assert "run 1" not in tile(browser, "Cost")


def test_no_curve_joins_unlike_work(podsim, browser):
    runs = podsim.json(COMPARE.replace("1MiB", "1MiB,1GiB"))
    podsim.run(COMPARE.replace("all-reduce", "all-gather").replace(",h100", ""))
    browser.open(report(podsim) + "#/study/1")
    curves = browser.chart("Throughput as systems grow")
    assert [[point["y"] for point in points] for points in curves.values()] == [
        pytest.approx([run["busbw_Bps"] for run in runs[first:first + 2]]) for first in (0, 2, 4, 6)]
    browser.go("#/command/collective")
    assert [len(points) for points in browser.chart("Throughput as systems grow").values()] == [2] * 5
    assert all(" takes " in text and "fastest" not in text for text in browser.texts(".answer")[:4])


def test_deployments_without_a_load_are_charted_full_as_they_are_judged(podsim, browser):
    runs = podsim.json("compare infer --model llama3-8b --tp 1 --systems h100 --chips 1,2")
    browser.open(report(podsim))
    assert [point["y"] for point in browser.chart("Cost as systems grow")["h100"]] == [
        run["cost_per_million_when_full"] for run in runs]


def test_serving_is_charted_by_the_token(podsim, browser):
    runs = [podsim.one(f"infer --model llama3-8b --system h100:{chips} --tp {chips} --concurrency {8 * chips}")
            for chips in (1, 2)]
    browser.open(report(podsim) + "#/command/infer")
    (one, two), = browser.chart("Energy as systems grow").values()
    assert two["y"] / one["y"] == pytest.approx(runs[0]["tokens_per_j"] / runs[1]["tokens_per_j"])


@pytest.mark.parametrize("base", ["", "/1"])
def test_a_faulty_run_is_measured_against_the_healthy_one(podsim, browser, base):
    podsim.run(RING, "--fault chip0-chip1=25%")
    podsim.one(RING, "--fault chip0-chip1=50%")
    browser.open(report(podsim) + "#/run/2" + base)
    # 56 ms on the slow cable, which hides the latencies, against 28.014 ms.
    assert "fault chip0-chip1=50%" in browser.text() and "+99.9% on healthy (28.01\xa0ms)" in browser.text()


def test_a_system_without_a_price_shows_no_cost(podsim, browser):
    assert podsim.json("compare collective all-reduce --size 1MiB --systems tpu-8t,h100 --chips 8,16")[0]["cost"] is None
    browser.open(report(podsim))
    assert list(browser.chart("Cost as systems grow")) == ["h100"]
    assert len(set(browser.script("""return Object.values(Chart.instances).map(({ data }) =>
        data.datasets.find(({ label }) => label === 'h100').borderColor)"""))) == 1
    assert not {"NaN", "undefined", "null"} & set(browser.text().split())


def test_runs_of_the_first_release_have_an_answer_and_open(podsim, browser):
    (podsim.folder / "podsim.db").write_bytes(gzip.decompress((ROOT / "tests/compat/1.0/podsim.db.gz").read_bytes()))
    url = report(podsim)
    browser.open(url + "#/run/1")
    assert len(browser.texts(".answer")) == 1 and browser.texts(".trust") == []
    for (study,) in podsim.query("SELECT study FROM runs GROUP BY study HAVING count(*) > 1"):
        browser.go(f"#/study/{study}")
        assert browser.card("Runs") and "undefined" not in browser.text() and browser.texts(".answer")


def test_what_would_help_warns_that_the_run_has_changed(podsim, browser):
    podsim.write("mine.yaml", "base: torus\n")
    podsim.run("collective all-reduce --system mine.yaml:4 --size 1MiB")
    podsim.write("mine.yaml", "base: torus\nlink: {latency: 5us}\n")
    browser.open(report(podsim, "--explain"))
    assert "comes out differently now" in browser.card("What would help").text


def test_predicted_against_measured(podsim, browser):
    podsim.write("measured.csv", "command,op,system,size,algorithm,measured_time_s\n"
                 "collective,all-reduce,torus:8,8e8,ring,0.014\ncollective,all-reduce,torus:8,16e8,ring,0.056\n")
    podsim.write("rows.json", podsim.run("validate measured.csv --rows --json").stdout)
    browser.open(report(podsim, "--validation rows.json"))
    assert len(browser.pictures()) == 2
    assert "1 of 2 predictions are within 10%" in browser.text()
    printed = podsim.run("validate --only command=matmul --rows --json").stdout
    podsim.write("rows.json", printed)
    rows = [json.loads(line) for line in printed.splitlines()]
    browser.open(report(podsim, "--validation rows.json"))
    assert browser.texts(".answer") == [rows[0]["answer"]]
    worst = max(row["held_out_error"] for row in rows)
    assert float(browser.texts("td")[0].rstrip("%")) == pytest.approx(100 * worst, abs=0.06)
    podsim.write("rows.json", printed + podsim.run("validate measured.csv --rows --json").stdout)
    browser.open(report(podsim, "--validation rows.json"))
    assert [text.split(". Over")[0] for text in browser.texts(".answer")] == ["Matmul", "Collective"]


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


def torus_of(podsim, browser, command, width=1280):
    podsim.run(command)
    browser.open(report(podsim), width)
    canvas = browser.find("canvas.turnable")
    return canvas, *browser.corner_of(canvas)


def hottest_pixels(browser, canvas):
    """Those in the colour of the top of the light theme's scale."""
    return browser.script("""const { width, height } = arguments[0], found = [];
        const { data } = arguments[0].getContext('2d').getImageData(0, 0, width, height);
        for (let at = 0; at < width * height; at++)
            if (String(data.subarray(4 * at, 4 * at + 4)) === '58,12,92,255')
                found.push([at % width + 0.5, Math.floor(at / width) + 0.5]);
        return found""", canvas)


def middle_of(pixels):
    return [sum(each) / len(pixels) for each in zip(*pixels)]


ONE_HOT_CABLE = "collective send-recv --system torus:4x4x4 --size 1GiB --from 41 --to 42"


def test_the_torus_names_the_cable_on_top_and_zooms_at_the_pointer(podsim, browser):
    canvas, left, top = torus_of(podsim, browser, ONE_HOT_CABLE + " --fault chip41-chip42=1%")
    pixels = sorted(hottest_pixels(browser, canvas))
    # The cable is far back and drawn over those in front. Its ends are where others meet it.
    for x, y in pixels[5:-5:len(pixels) // 12]:
        browser.mouse("mouseMoved", left + x, top + y)
        assert browser.find("#tooltip").text.startswith("chip41-chip42\n")
    x, y = middle_of(pixels)
    browser.mouse("mouseWheel", left + x, top + y, deltaX=0, deltaY=-300)
    zoomed = browser.wait(lambda: len(now := hottest_pixels(browser, canvas)) > 1.5 * len(pixels) and now)
    assert middle_of(zoomed) == pytest.approx([x, y], abs=3)


def test_the_torus_works_by_touch(podsim, browser):
    canvas, left, top = torus_of(podsim, browser, ONE_HOT_CABLE + " --fault chip41-chip42=1%", width=380)
    pixels = hottest_pixels(browser, canvas)
    x, y = (a + b for a, b in zip(middle_of(pixels), (left, top)))
    browser.touch([(x, y)])
    browser.wait(lambda: browser.find("#tooltip").text.startswith("chip41-chip42"))
    browser.touch(*([(x, y - gap), (x, y + gap)] for gap in (20, 40, 60)))
    browser.wait(lambda: len(hottest_pixels(browser, canvas)) > 2 * len(pixels))
    before, scrolled = pixels_of(browser, canvas), browser.script("return scrollY")
    browser.touch(*([(x, y - up)] for up in (0, 30, 60)))
    browser.wait(lambda: pixels_of(browser, canvas) != before)
    assert browser.script("return scrollY") == scrolled


def test_a_twisted_cable_is_named_and_drawn_at_both_its_chips(podsim, browser):
    # Round x, a cable of this slice leads 4 along z too: from (3, 0, 0) to (0, 0, 4).
    canvas, left, top = torus_of(podsim, browser, "collective all-reduce --system tpu-v5p:4x4x8:twisted --size 1GiB"
                                 " --fault chip3-chip64=1%")
    pixels = sorted(hottest_pixels(browser, canvas))
    for x, y in (pixels[3], pixels[-4]):
        browser.mouse("mouseMoved", left + x, top + y)
        assert browser.find("#tooltip").text.startswith("chip3-chip64\n")
    assert pixels[-4][1] - pixels[3][1] > canvas.rect["height"] / 5  # the far stub is half way up


def test_a_plane_is_seen_face_on_and_stays_sharp_on_a_denser_screen(podsim, browser):
    canvas, _, _ = torus_of(podsim, browser, "collective all-reduce --system torus:4x1x4 --size 1GiB --algorithm torus")
    across = middle_of(hottest_pixels(browser, canvas))[0]
    assert across == pytest.approx(canvas.rect["width"] / 2, abs=3)  # no side fades
    browser.resize(1280, 899, density=2)  # emulation tells of a density only along with a size
    browser.wait(lambda: browser.script("""return [...document.querySelectorAll('canvas')]
        .every(({ width, clientWidth }) => Math.abs(width - 2 * clientWidth) <= 2)"""))


def test_on_paper_words_are_dark_keys_keep_their_colours_and_tables_fit(podsim, browser):
    podsim.run(COMPARE)
    browser.open(report(podsim), width=700)
    browser.click("Dark")
    browser.wait_until_drawn()
    browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        assert browser.script("""dispatchEvent(new Event('beforeprint'));
            const style = getComputedStyle(document.querySelector('h1'));
            return [style.color, style.printColorAdjust, document.documentElement.scrollWidth <= 700,
                [...document.querySelectorAll('.scroll')].every((each) => each.scrollWidth <= each.clientWidth)]
            """) == ["rgb(27, 32, 41)", "exact", True, True]
    finally:
        browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def test_the_torus_opens_on_the_slice_with_the_fault(podsim, browser):
    podsim.run("collective all-reduce --system tpu-v5e:4x4 --slices 3 --size 1MiB --fault chip33-chip34=50%")
    browser.open(report(podsim))
    assert Select(browser.find("[aria-label=Show]")).first_selected_option.text == "slice 2"


def test_the_timeline_gives_each_kind_of_operation_its_own_time(podsim, browser):
    podsim.run("train --model llama3-8b --system h100:1 --batch 512 --micro-batch 1 --seq-len 256 --timeline all.json")
    wanted = {}
    for event in json.loads((podsim.folder / "all.json").read_text())["traceEvents"]:
        if event.get("cat") == "compute":
            wanted[event["name"]] = wanted.get(event["name"], 0) + event["dur"]
    # Passes are shorter than a pixel. Count those of the first lane by the name of their colour.
    for width in (1280, 380):
        browser.open(report(podsim), width)
        painted = browser.script("""
            const [card, counts] = [arguments[0], {}], canvas = card.querySelector('canvas');
            const names = new Map([...card.querySelectorAll('.swatch')].map((swatch) =>
                [swatch.firstChild.style.background, swatch.textContent]));
            const { data } = canvas.getContext('2d').getImageData(canvas.width / 2, 2, canvas.width / 2, 18);
            for (let at = 0; at < data.length; at += 4) {
                const name = data[at + 3] ? names.get(`rgb(${data.subarray(at, at + 3).join(', ')})`) : 'blank';
                counts[name ?? 'blended'] = (counts[name ?? 'blended'] ?? 0) + 1;
            }
            return counts""", browser.card("Timeline"))
        assert painted.get("blended", 0) < 0.01 * sum(painted.values())  # grid lines show where a lane is not full
        assert painted["forward"] / painted["backward"] == pytest.approx(wanted["forward"] / wanted["backward"], rel=0.1)


def test_a_point_or_a_bar_opens_its_run_and_an_unknown_address_says_so(podsim, browser):
    podsim.run(PLAN)
    rings = [podsim.one(RING, option)["run_id"] for option in ("", "--algorithm direct")]
    browser.open(report(podsim))
    for address, title, series, run in (("study/1", "Cost against time", "the pick", 1),
                                        ("command/collective", "Side by side", None, rings[0])):
        browser.go(f"#/{address}")
        canvas = browser.card(title).find_element(By.TAG_NAME, "canvas")
        left, top = browser.corner_of(canvas)
        at = browser.wait(lambda: browser.script("""const chart = Chart.getChart(arguments[0]);
            const index = Math.max(0, chart.data.datasets.findIndex(({ label }) => label === arguments[1]));
            return chart.width > 0 && chart.getDatasetMeta(index).data[0].getCenterPoint()""", canvas, series))
        for kind in ("mousePressed", "mouseReleased"):
            browser.mouse(kind, left + at["x"], top + at["y"], button="left", clickCount=1)
        browser.wait(lambda: browser.driver.current_url.endswith(f"#/run/{run}"))
        wait_for(browser, f"Run {run} ·")
    for address in ("#/nowhere", "#/study/99", "#/run/99", "#/run/1/99", "#/run/one", "#/new"):
        browser.go(address)
        assert browser.texts("h1") == ["No such page"]


def test_option_columns_sort_by_value(podsim, browser):
    podsim.write("sweep.yaml", "command: collective\nop: all-reduce\nsystem: torus:4\nsize: [1MiB, 512KiB]\n"
                 "set: {link.bandwidth: [1TB/s, 400Gb/s, 100GB/s]}\nfault: [[], [chip1=5%], [chip1=0.25], [chip1=0.5%]]\n")
    podsim.run("sweep sweep.yaml")
    browser.open(report(podsim))
    for name, order in (("link.bandwidth", ["400Gb/s", "100GB/s", "1TB/s"]), ("Size", ["512KiB", "1MiB"]),
                        ("Fault", ["chip1=0.5%", "chip1=5%", "chip1=0.25", ""])):
        column = browser.texts("th").index(name) + 1
        browser.click(name)
        assert list(dict.fromkeys(browser.texts(f"td:nth-child({column})"))) == order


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
    browser.go("#/runs")
    for order in (["2", "3", "1"], ["1", "3", "2"]):
        browser.click("Time")
        assert browser.script("return [...document.querySelectorAll('td:first-child')].map((td) => td.innerText)") == order
    browser.go("#/run/2")
    assert browser.find("h1").text == MARKUP
    assert browser.script("return document.images.length") == 0


def test_a_what_if_from_the_form_shows_its_result(podsim, browser):
    podsim.run(RING)
    with serving(podsim) as server:
        browser.open(server.url)
        type_into(browser, "set", "link.bandwidth=25GB/s")
        submit(browser)
        browser.wait(lambda: "Run 2" in browser.text())
        assert "56.01 ms" in browser.text() and "+100.0% on run 1" in browser.text()
        browser.click("Find what would help")
        browser.wait(lambda: "Each change was simulated" in browser.text())


def test_the_form_shows_failures_and_progress_and_cancels(podsim, browser):
    podsim.run(RING, "--fold off --network chunk")
    with serving(podsim) as server:
        browser.open(server.url)
        type_into(browser, "system", "toros:8")
        submit(browser)
        browser.wait(lambda: "did you mean 'torus'" in browser.text())
        type_into(browser, "system", ENDLESS["system"])
        submit(browser)
        browser.wait(lambda: browser.script("return document.querySelector('progress')?.value > 0"))
        browser.open(server.url)
        assert re.match(f"podsim collective all-reduce .*{ENDLESS['system']}", browser.find(".job").text)
        browser.script("window.answering = fetch; fetch = () => Promise.reject(new TypeError())")
        wait_for(browser, "Trying again")
        browser.script("fetch = answering")
        browser.wait(lambda: re.search(r"\d% after", browser.find(".job").text))
        browser.click("Cancel")
        browser.wait(lambda: "Cancelled" in browser.text())
        assert podsim.query("SELECT count(*) FROM runs") == [(1,)]


def test_the_form_keeps_what_was_typed_and_suggests_names(podsim, browser):
    with serving(podsim) as server:
        browser.open(server.url + "#/new")
        choose(browser, "Command", "infer")
        type_into(browser, "model", "Llama 3 70B")
        type_into(browser, "system", "h100 64")
        choose(browser, "Command", "train")
        browser.click("Dark")
        browser.wait_until_drawn()
        browser.find("nav a").click()
        wait_for(browser, "No run is stored")
        browser.driver.back()
        wait_for(browser, "Scenario")
        assert (value_of(browser, "model"), value_of(browser, "system")) == ("Llama 3 70B", "h100 64")
        assert value_of(browser, "seq-len") == "" and browser.find("#choices-model [value=llama3-70b]")
        for name, nearest in (("model", "llama3-70b"), ("system", "h100:64")):
            submit(browser)
            wait_for(browser, f"did you mean '{nearest}'?")
            assert "file" not in browser.find(".problem").text
            type_into(browser, name, nearest)
        assert all("400 (Bad Request)" in complaint for complaint in browser.complaints())


def test_a_comparison_starts_from_the_form_and_is_asked_again(podsim, browser):
    with serving(podsim) as server:
        browser.open(server.url + "#/new")
        choose(browser, "Command", "compare collective")
        Select(browser.find("[name=op]")).select_by_visible_text("all-reduce")
        for name, text in (("size", "1MiB"), ("systems", "tpu-v5p, h100"), ("chips", "8")):
            type_into(browser, name, text)
        submit(browser)
        wait_for(browser, "Prices and break-even")
        tpu = podsim.json(COMPARE, "--no-db")[0]
        assert f"{tpu['chip_hour']:.2f} {tpu['break_even_chip_hour']:.2f} h100" in browser.card("Prices and break-even").text
        assert "Assumptions for h100" in browser.text()
        type_into(browser, "chips", "8,16")
        submit(browser)
        wait_for(browser, "Energy as systems grow")
        assert browser.driver.current_url.endswith("#/study/3")


def test_a_plan_starts_from_the_form_and_its_pick_is_made_again_for_another_size(podsim, browser):
    asked = {"model": "llama3-8b", "batch": "8", "tokens": "1B", "systems": "h100", "chips": "8", "budget": "5000"}
    with serving(podsim) as server:
        browser.open(server.url + "#/new")
        choose(browser, "Command", "plan")
        for name, text in asked.items():
            type_into(browser, name, text)
        submit(browser)
        wait_for(browser, "The pick")
        assert re.search(r"Limits\s+budget\s+5000", browser.card("What was asked").text)
        browser.card("The pick").find_element(By.TAG_NAME, "a").click()
        wait_for(browser, "What if")
        type_into(browser, "system", "h100:4")
        submit(browser)
        wait_for(browser, "Beside run 1")
        fresh = podsim.one("train --model llama3-8b --batch 8 --tokens 1B --system h100:4 --no-db")
        assert browser.texts(".answer") == [fresh["answer"]]

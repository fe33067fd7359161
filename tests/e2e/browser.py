"""Headless Chromium, driven as a reader would drive it."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

PATIENCE_S = 120
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

IS_DRAWN = """
    return document.querySelector('main[aria-busy=false]') !== null &&
        document.querySelector('[aria-busy=true], canvas.picture:not([data-drawn])') === null"""

# For each canvas, the title of its card and how many colours it holds.
PICTURES = """
    return [...document.querySelectorAll('canvas')].map((canvas) => {
        const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        return [canvas.closest('.card').querySelector('h2').textContent,
                new Set(new Uint32Array(data.buffer)).size];
    })"""


def program(name):
    path = os.environ.get(name.upper()) or shutil.which(name)
    assert path, f"{name} is not on PATH: run `make deps`, or set {name.upper()}"
    return path


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        # Chromium refuses to start as root with its sandbox on.
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(program("chromedriver")), options=options)

    def resize(self, width, height=900, density=1):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": density, "mobile": False})

    def open(self, url, width=1280):
        self.driver.get("about:blank")
        self.resize(width)
        self.driver.get(url)
        self.wait_until_drawn()

    def go(self, address):
        """To another address of the page that is open."""
        self.script("document.querySelector('main').ariaBusy = true; location.hash = arguments[0]", address)
        self.wait_until_drawn()

    def wait(self, condition):
        return WebDriverWait(self.driver, PATIENCE_S, 0.02).until(lambda _: condition())

    def wait_until_drawn(self):
        self.wait(lambda: self.script(IS_DRAWN))

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def card(self, title):
        return self.driver.find_element(By.XPATH, f"//section[h2='{title}']")

    def click(self, text):
        self.wait(lambda: self.driver.find_elements(By.XPATH, f"//button[.='{text}']"))[0].click()

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)",
                           selector)

    def chart(self, title):
        """The series of a card's chart, by name."""
        return dict(self.script("""return Chart.getChart(arguments[0].querySelector('canvas')).data.datasets
            .map(({ label, data }) => [label ?? '', data])""", self.card(title)))

    def corner_of(self, canvas):
        """Where its top left pixel is in the window, once it is in view."""
        return self.script("""arguments[0].scrollIntoView({ block: 'center' });
            const { left, top } = arguments[0].getBoundingClientRect();
            return [left, top]""", canvas)

    def mouse(self, kind, x, y, **more):
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y, **more})

    def touch(self, *moments):
        """Put fingers down, move them and lift them. Each moment has an (x, y) for each finger."""
        for index, fingers in enumerate([*moments, []]):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {
                "type": "touchEnd" if not fingers else "touchMove" if index else "touchStart",
                "touchPoints": [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)]})

    def text(self):
        return self.script("return document.querySelector('main').innerText")

    def pictures(self):
        """The titles of the cards with a canvas, none of which may be blank."""
        pictures = self.script(PICTURES)
        assert all(colours > 1 for _, colours in pictures), pictures
        return {title for title, _ in pictures}

    def complaints(self):
        """The console's errors since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]

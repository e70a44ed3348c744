"""`hangar report`: the page, in a real browser. HANGAR_SCREENSHOTS names a folder for pictures."""
import os
import shutil
import subprocess
import sys

import pytest
from harness import BIN, PROGRAMS, ROOT, count, line_of
from refusals import refused
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.ui import Select, WebDriverWait

sys.path.insert(0, str(ROOT / "analysis"))
from hangar_analysis.report import wait_graph  # noqa: E402

SOURCE = "export_cases.c"
OFFLINE = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
           "--disable-background-networking", "--disable-component-update",
           "--host-resolver-rules=MAP * ~NOTFOUND"]
# Round the plot of each canvas: left, right, top, bottom.
MARGINS = {"timeline": (190, 84, 24, 2), "pools": (190, 84, 22, 0), "links": (190, 84, 22, 0),
           "matrix": (58, 92, 40, 6)}


class Page:
    def __init__(self, driver):
        self.driver = driver

    def __getitem__(self, name):
        return self.driver.find_element("id", name)

    def open(self, path, view=""):
        self.driver.get("about:blank")
        self.driver.get(path.as_uri() + view)
        self.path = path
        WebDriverWait(self.driver, 60, 0.05).until(lambda _: self["shown"].text)

    def shown(self):
        self.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        return self["shown"].text

    def texts(self, selector):
        return [element.text for element in self.driver.find_elements("css selector", selector)]

    def point(self, name, across, down):
        """Where a share of a plot is, from its canvas's centre."""
        left, right, top, bottom = MARGINS[name]
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", self[name])
        width, height = self[name].size["width"], self[name].size["height"]
        return (self[name], round(left + across * (width - left - right) - width / 2),
                round(top + down * (height - top - bottom) - height / 2))

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def hover(self, name, across, down):
        self.actions().move_to_element_with_offset(*self.point(name, across, down)).perform()
        return self["tip"].text

    def drag(self, name, start, end):
        (self.actions().move_to_element_with_offset(*self.point(name, *start)).click_and_hold()
         .move_to_element_with_offset(*self.point(name, *end)).release().perform())

    def colour(self, across, down):
        canvas, x, y = self.point("timeline", across, down)
        return self.driver.execute_script(
            "const [canvas, x, y] = arguments, pen = new OffscreenCanvas(1, 1).getContext('2d');"
            "pen.drawImage(canvas, -(canvas.width >> 1) - x, -(canvas.height >> 1) - y);"
            "return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3)", canvas, x, y)

    def finish(self):
        if "HANGAR_SCREENSHOTS" in os.environ:
            self.driver.save_screenshot(f"{os.environ['HANGAR_SCREENSHOTS']}/{self.path.stem}.png")
        assert self.driver.get_log("browser") == []
        assert self.driver.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*OFFLINE, f"--user-data-dir={tmp_path_factory.mktemp('browser')}",
                 "--window-size=1400,1000", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Page(driver)


def report(hangar, name, status, *job):
    hangar("run", "--record", "job.trace", *job, timeout=1200).expect(status)
    result = hangar("report", "job.trace", "-o", f"{name}.html", timeout=1200).expect(0)
    return hangar.folder / f"{name}.html", result


def check_a_hang(hangar, page):
    """Its file and its arguments are named so as to break out of the page."""
    source = hangar.folder / "<img src=x onerror=alert(1)>.c"
    attack = "</script><script>alert(2)</script>"
    shutil.copy(PROGRAMS / SOURCE, source)
    subprocess.run([BIN / "hangar-mpicc", "-pthread", source, "-o", hangar.folder / "app"],
                   check=True)
    path, result = report(hangar, "hang", 110, "-np", 6, "-N", 1, "./app", "ring", attack, "\udcff")
    assert (result.json["outcome"], result.json["export"]["messages"]) == ("hang", 19)
    page.open(path)
    place = f"{source.name}:{line_of(SOURCE, 'the stuck receive')}"
    assert page["cause"].text == result.json["cause"] and place in page["diagnosis"].text
    assert attack in page.texts(".facts dd")[0]
    assert (len(page.texts("script")), page.texts("img")) == (2, [])
    assert "Times are simulated, on the default platform" in page["times"].text
    assert page.texts(".box.cause text:first-of-type") == [f"rank {rank}" for rank in range(4)]
    assert (len(page.texts(".edge.cycle")), len(page.texts(".edge.plain"))) == (4, 2)

    assert page.colour(0.995, 0.4) == [0xd6, 0x40, 0x3a]
    tip = page.hover("timeline", 0.995, 0.4)
    assert tip.startswith(f"MPI_Recv at {place}\nrank 2 on node2")
    assert "never returned" in tip and "source=3, tag=5" in tip
    page["whole"].click()
    whole = page.shown()
    assert "97 calls · 19 messages" in whole
    page.driver.find_element("css selector", ".box[data-rank='4']").click()
    assert page.shown() != whole
    assert page.hover("matrix", 0.08, 0.92) == "rank 5 to rank 0\n196 B in 4 messages"
    assert "out at rank" in page.hover("pools", 0.5, 0.1)
    assert "% of 10 Gbps" in page.hover("links", 0.5, 0.05)
    page.finish()


def check_an_arrow(hangar, page, program):
    """Rank 0 sends at once, and rank 1 receives a tenth of a second later."""
    path, _ = report(hangar, "arrow", 0, "-np", 2, "-N", 1, program(SOURCE), "synchronous", 8)
    page.open(path, "#view=0,100000000,0,2")
    assert page.hover("timeline", 0.5, 0.575).startswith("8 B from rank 0 to rank 1\nMPI_Ssend")
    page["arrows"].click()
    assert "message" not in page.shown()
    assert page.hover("timeline", 0.5, 0.575).startswith("sleep at")
    page.finish()


def check_a_large_run(hangar, page, program):
    ranks, rounds = count((64, 50), (1024, 200))
    path, result = report(hangar, "large", 0, "-np", ranks, "--platform", "roce-100g",
                          program(SOURCE), "halo", rounds)
    calls, messages = result.json["export"]["calls"], result.json["export"]["messages"]
    assert calls + messages > count(15000, 1000000)
    assert path.stat().st_size < 200000 + 3 * (calls + messages)
    page.open(path)
    assert page.texts(".facts dd")[1] == "sim, {bandwidth: 100Gbps, latency: 2us}"
    page["whole"].click()
    whole = page.shown()
    assert f"{calls:,} calls · {messages:,} messages (zoom in for arrows)" in whole
    assert page.colour(0.02, 0.01) != page.colour(0.97, 0.01)

    page.drag("timeline", (0.1, 0.3), (0.11, 0.35))
    boxed = page.shown()
    assert boxed != whole and "zoom in" not in boxed
    origin = ScrollOrigin.from_element(*page.point("timeline", 0.5, 0.5))
    page.actions().key_down(Keys.CONTROL).scroll_from_origin(origin, 0, -120).key_up(
        Keys.CONTROL).perform()
    WebDriverWait(page.driver, 30, 0.05).until(lambda _: page.shown() != boxed)
    closer = page.shown()
    page["timeline"].send_keys("d")
    assert page.shown() != closer
    page.actions().double_click(page["timeline"]).perform()
    assert page.shown() == whole

    page["rank"].send_keys("40", Keys.ENTER)
    page.shown()
    assert "rank 40 on node40" in page.hover("timeline", 0.02, 0.48)
    Select(page["traffic"]).select_by_value("own")
    for _ in range(count(1, 2)):
        page.drag("matrix", (-0.01, -0.01), count((0.028, 0.028), (0.04, 0.04)))
    assert page.hover("matrix", 0.75, 0.25).startswith("rank 0 to rank 1\n")
    assert page["tip"].text.endswith(f" in {rounds // 2} messages")
    page.finish()


def test_the_page_in_a_browser(hangar, page, program):
    """One test, so that one worker starts one browser."""
    check_a_hang(hangar, page)
    check_an_arrow(hangar, page, program)
    check_a_large_run(hangar, page, program)


def test_a_refusal_leaves_the_earlier_page(hangar):
    (hangar.folder / "page.html").write_text("earlier")
    (hangar.folder / "bad.trace").write_text("no trace")
    refused(hangar("report", "bad.trace", "-o", "page.html"), "bad.trace")
    refused(hangar("report", "bad.trace", "-o", "bad.trace"), "overwrite")
    refused(hangar("report", "bad.trace"), "-o")
    assert (hangar.folder / "page.html").read_text() == "earlier"


def titles(graph):
    return [(box.role, box.title.split("\n")[0]) for box in graph.boxes]


def test_the_graph_folds_a_thousand_ranks():
    waits = [{"rank": rank, "call": "MPI_Recv", "peer": (rank + 1) % 1000 if rank < 1000 else 0}
             for rank in range(1024)]
    graph = wait_graph.build({"waits": waits, "cycle": [{"rank": rank} for rank in range(1000)]})
    assert titles(graph) == [("cause", "rank 0"), ("cause", "rank 1"), ("cause", "rank 2"),
                             ("cause", "ranks 3–998"), ("cause", "rank 999"),
                             ("held", "ranks 1000–1023")]
    assert sum(edge.in_cycle for edge in graph.edges) == 5


def test_a_self_deadlock_is_the_cause_of_the_graph():
    graph = wait_graph.build({"waits": [{"rank": 0, "peer": 2}, {"rank": 1, "state": "fence"},
                                        {"rank": 2, "state": "lock", "holder": 0}]})
    assert titles(graph) == [("cause", "rank 2"), ("held", "rank 0"), ("held", "rank 1")]
    assert sum(edge.in_cycle for edge in graph.edges) == 1


@pytest.mark.parametrize("junk", [None, "{0}", -1, 1.5, True, [], [[]], {}, {"rank": {}}])
def test_the_graph_takes_a_result_with_wrong_fields(junk):
    fields = "thread call service state object direction peer tag bytes operations holder file line"
    graph = wait_graph.build({"waits": [junk, {"rank": 7, **dict.fromkeys(fields.split(), junk)}],
                              "cycle": junk, "awaited_rank": junk})
    assert any(box.first[0] == 7 for box in graph.boxes)
    assert wait_graph.build({"waits": junk}) is None

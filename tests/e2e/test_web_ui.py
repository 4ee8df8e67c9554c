"""The web UI in headless Chromium, against real daemons: each question that it is to answer."""

import contextlib
import html.parser
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

from harness import request, wait_until
from harness.access import Holder
from harness.browser import Browser
from harness.front_end import front_end
from harness.openapi import Checked
from harness.sandbox import HOST
from harness.waiting import JVM_DEADLINE

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>&amp;\"'"
QUEUE = "spark.executorEnv.KINDLING_QUEUE"
HISTORY_SERVER = "http://history.example:18080"
SETTINGS = {
    "spark.master.ui.title": "<b>lab</b>",
    "spark.master.ui.historyServerUrl": HISTORY_SERVER + "/",
    "spark.kindling.worker.labels": "zone=a",
}


@pytest.fixture(scope="module")
def chromium():
    with contextlib.closing(Browser()) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    """Fails the test on a console error that it has not taken, or on markup that was not text."""
    chromium.take_errors()
    yield chromium
    planted, errors = chromium.texts("body script, img[src=x]"), chromium.take_errors()
    chromium.open("about:blank")
    assert (planted, errors) == ([], [])


@pytest.fixture(scope="module")
def shared(module_cluster):
    cluster = module_cluster(settings=SETTINGS)
    (cluster.conf / "queues.conf").write_text("spark.kindling.queue.etl.weight 2\n")
    return cluster.start(cores=8, memory="8g")


def front_page(cluster):
    return f"http://{HOST}:{cluster.master.ui_port}/"


def submit(cluster, name, *steps, properties={}, **driver):
    """`driver` has the settings under spark.driver."""
    own = {f"spark.driver.{key}": value for key, value in driver.items()}
    body = cluster.submission(*steps, properties={"spark.app.name": name, **own, **properties})
    body["environmentVariables"]["SPARK_USER"] = "<i>u</i>"
    return request(cluster.rest_port, "/v1/submissions/create", "POST", body).json()["submissionId"]


def links_in(page):
    """(text, href) of each link, as an agent that runs no script finds them."""
    links = []

    class Parser(html.parser.HTMLParser):
        def handle_starttag(self, tag, attributes):
            self.href = dict(attributes).get("href") if tag == "a" else None

        def handle_data(self, text):
            if href := vars(self).pop("href", None):
                links.append((text, href))

    Parser().feed(page)
    return links


def test_the_front_page_says_how_the_cluster_is_and_who_uses_it(shared, browser):
    driver = submit(shared, MARKUP, "hang", cores="2", properties={QUEUE: "etl"})
    browser.open(front_page(shared))
    browser.find(".health", "Healthy")
    browser.find("[aria-label=Cores] > p", "2of 8 booked")
    browser.find("[aria-label=Masters]", "this one leads")
    browser.find("[aria-label=Running] a", MARKUP)
    browser.find("[aria-label='Shares by queue'] li", "etl")
    assert "25%" in browser.find("[aria-label='Shares by user'] li", "<i>u</i>").text
    browser.find(".tile", "etl · 25%")
    browser.find("[aria-label=Workers] .legend", "alive")
    browser.find(".brand", "<b>lab</b>")

    browser.activate("[aria-label='Worker map'] .segments a", "User")
    browser.find(".tile", "<i>u</i>")
    browser.activate(".tabs a", "Queues")
    browser.find("td", "25% 2 cores")
    shared.kill_driver(driver)
    shared.wait_for_driver(driver, "KILLED")


def test_a_waiting_job_says_why_and_is_killed_only_after_asking(shared, browser):
    driver = submit(shared, "too large", cores="9")
    browser.open(front_page(shared))
    browser.find("[aria-label=Waiting] li", "Fits no worker: it needs 9 cores")
    browser.activate("[aria-label=Waiting] a", "too large")
    browser.activate(".callout a", "See each worker")
    browser.find(".verdicts", "1 worker has only 8 cores")

    browser.activate("button", "Kill")
    browser.activate("dialog button", "Cancel")
    wait_until(lambda: not browser.texts("dialog"), "the dialog to close")
    assert shared.driver_state(driver) == "SUBMITTED"
    browser.activate("button", "Kill")
    browser.find("dialog", driver)
    browser.activate("dialog button", "Kill")
    browser.find(".heading .badge", "Killed")


def test_a_failed_job_shows_its_end_and_its_attempts(shared, browser):
    properties = {"spark.kindling.driver.maxAttempts": "2"}
    submit(shared, "doomed", f"eprint={MARKUP}", "raise=9", supervise="true", properties=properties)
    browser.open(front_page(shared))
    browser.activate("[aria-label=Failed] a", "doomed")
    browser.find(".callout h2", "Why it failed: signal 9 (SIGKILL)")
    browser.find(".tail", MARKUP)
    assert browser.texts(".lane > :first-child") == ["In the queue", "Attempt 1", "Attempt 2", ""]
    browser.activate(".callout a", "Read all of stderr")
    browser.find(".lines div", MARKUP)


def test_booked_is_set_against_measured_while_it_runs_and_after(shared, browser):
    go = shared.root / "measured"
    steps = ["spin=100", "fork", "fill=64", "print=full", f"await={go}", "end", f"await={go}"]
    driver = submit(shared, "greedy", *steps, memory="2g", cores="3")
    api = Checked(shared.rest_port)

    def usage():
        found = api.call("GET", f"/drivers/{driver}/processes")["processes"]
        return found[0]["usage"] if found and found[0]["usage"] else {"memory_bytes": 0}

    shared.wait_until(lambda: usage()["memory_bytes"] > 64 << 20, "the child's memory to count")
    assert usage()["cpu_ms"] >= 50 and usage()["peak_memory_bytes"] < 100 << 20
    browser.open(front_page(shared))
    browser.activate("[aria-label=Running] a", "greedy")
    browser.find(".gauge", "of 3 cores booked")
    assert "3%" in browser.find(".gauge", "MiB of 2 GiB booked").text
    go.touch()
    browser.find(".heading .badge", "Finished")
    browser.find(".gauge", "of 2 GiB booked")


def test_a_log_is_followed_searched_scrolled_and_downloaded(shared, browser):
    go = shared.root / "printed"
    steps = ["print=first needle", "spew=6400000", f"print=Needle {MARKUP}", "spew=640000"]
    driver = submit(shared, "chatty", *steps, "print=\x1b[31mbefore", f"await={go}", "print=after")
    browser.open(front_page(shared))
    browser.activate(".tabs a", "Drivers")
    browser.activate(f"a[href$='{driver}/logs']")
    assert browser.find(".lines div", "before").text == "before"
    go.touch()
    browser.find(".lines div:last-child", "after")
    assert browser.run(
        "const {scrollTop, clientHeight, scrollHeight} = document.querySelector('.pane');"
        "return scrollTop > 0 && scrollTop + clientHeight > scrollHeight - 2"
    )

    def scrolled_back_to_the_markup():
        browser.run("document.querySelector('.pane').scrollTop = 0")
        assert len(lines := browser.texts(".lines div")) < 4000
        return f"Needle {MARKUP}" in lines

    wait_until(scrolled_back_to_the_markup, "earlier lines")
    browser.find("[aria-pressed=false]")

    browser.press("/")
    browser.press("NEEDLE" + Keys.ENTER)
    browser.find(".results [role=status]", "2 lines in the whole log")
    assert browser.texts(".results li span + span") == [f"Needle {MARKUP}", "first needle"]
    browser.activate(".results li a", "first needle")
    browser.find(".lines [aria-current] mark", "needle")
    browser.open(browser.driver.current_url)
    browser.find(".lines [aria-current]", "first needle")

    browser.activate("a", "Download")
    copy = browser.folder / f"{driver}-1-stdout.log"
    written = (shared.workers[0].folder / driver / "stdout").read_bytes()
    wait_until(lambda: copy.exists() and copy.read_bytes() == written, "the download")


def test_a_logs_slider_holds_still_only_while_it_is_dragged(shared, browser):
    driver = submit(shared, "slid", "spew=640000")
    shared.wait_for_driver(driver, "FINISHED")
    browser.open(f"{front_page(shared)}#/drivers/{driver}/logs")
    slider = browser.find("input[type=range]")

    def place_after_a_drawing():
        script = """const [slider, done] = arguments;
            dispatchEvent(new Event("hashchange"));
            requestAnimationFrame(() => done(slider.valueAsNumber));"""
        return browser.driver.execute_async_script(script, slider)

    assert place_after_a_drawing() == 1000
    ActionChains(browser.driver, duration=0).click_and_hold(slider).perform()
    middle = place_after_a_drawing()
    assert 450 < middle < 550
    ActionChains(browser.driver, duration=0).release().perform()
    browser.find(".lines [aria-current]")
    assert place_after_a_drawing() == middle
    browser.press(Keys.ARROW_LEFT)
    assert place_after_a_drawing() == middle - 1

    browser.activate("button", "End")
    assert place_after_a_drawing() == 1000
    assert browser.driver.switch_to.active_element == slider


def test_a_match_is_shown_though_it_is_clicked_while_the_end_is_being_read(shared, browser):
    driver = submit(shared, "followed", "print=needle", "spew=640000", "print=last", "hang")
    log = f"/api/v1/drivers/{driver}/logs/stdout?tail=5"
    shared.wait_until(lambda: request(shared.rest_port, log).text == "last\n", "its output")
    browser.open(f"{front_page(shared)}#/drivers/{driver}/logs?q=needle")
    browser.find(".lines div", "last")
    browser.run(
        """const real = fetch;
        window.fetch = async (url, options) => {
          if (url.includes("length=") && !window.release) {
            await new Promise((resolve) => (window.release = resolve));
          }
          return real(url, options);
        };"""
    )
    wait_until(lambda: browser.run("return Boolean(window.release)"), "a read of the end")
    browser.activate(".results li a", "needle")
    browser.find("[aria-pressed=false]")
    browser.run("release()")
    browser.find(".lines [aria-current]", "needle")
    shared.kill_driver(driver)
    shared.wait_for_driver(driver, "KILLED")


def test_lists_sort_filter_and_page_by_their_url_and_by_keys(cluster, browser):
    for number in range(60):
        submit(cluster, f"job-{number:02}", cores=str(5 + number % 7))

    def shows(*numbers):
        names = [f"job-{number:02}" for number in numbers]
        wait_until(lambda: browser.texts("td .main") == names, f"the rows {names}")

    browser.open(front_page(cluster))
    browser.find(".health")
    browser.press("gd")
    shows(*range(59, 9, -1))
    browser.press("]")
    shows(*range(9, -1, -1))
    browser.activate("th a", "Name")
    shows(*range(50))
    browser.press("/")
    browser.press("JOB-1")
    shows(*range(10, 20))
    browser.activate("th a", "Cores")
    shows(13, 19, 12, 18, 11, 17, 10, 16, 15, 14)
    browser.open(browser.driver.current_url)
    shows(13, 19, 12, 18, 11, 17, 10, 16, 15, 14)
    submit(cluster, "job-100", cores="99")
    shows(100, 13, 19, 12, 18, 11, 17, 10, 16, 15, 14)
    browser.find(".segments a", "Waiting11")
    browser.press("jj" + Keys.ENTER)
    browser.find("h1", "job-13")

    browser.open(front_page(cluster) + "#/drivers?state=failed")
    browser.find(".empty", "No drivers match")
    api = Checked(cluster.rest_port)
    assert "sort" in api.call("GET", "/browse/drivers?sort=size", 400)["error"]["message"]
    assert api.call("GET", "/browse/drivers?offset=999")["drivers"] == []
    for path in ("site", "overview", "overview/map", "browse/workers", "browse/applications"):
        api.call("GET", f"/{path}")


def test_a_worker_is_drained_with_progress_and_undrained(cluster, browser):
    gates = [cluster.root / name for name in "ab"]
    for gate in gates:
        cluster.wait_for_driver(submit(cluster, gate.name, f"await={gate}"), "RUNNING")
    browser.open(front_page(cluster))
    browser.activate(".tile")
    browser.find(".callout", "Not safe to remove")
    browser.activate("button", "Drain")
    browser.activate("dialog button", "Drain")
    browser.find(".callout", "Draining: 0 of 2 processes ended")
    gates[0].touch()
    browser.find(".callout", "Draining: 1 of 2 processes ended")
    gates[1].touch()
    browser.find(".callout.good", "Safe to remove")
    browser.activate("button", "Undrain")
    browser.activate("dialog button", "Undrain")
    browser.find(".heading .badge", "Alive")


def test_a_tile_of_a_large_map_opens_its_worker_at_the_first_click(make_cluster, browser):
    cluster = make_cluster().start(workers=0)
    fleet = cluster.installation.home / "bench/kindling-fleet"
    join = ["sh", "-c", '{ echo join 401; exec sleep 600; } | "$@"', "-", fleet]
    cluster.spawn(*join, str(cluster.master.port), cluster.spark.home).wait_for_output("done")
    browser.open(front_page(cluster))
    browser.find("[aria-label=Workers] > p", "401of 401 alive")
    browser.find(".painted")
    columns = browser.run(
        """const tiles = document.querySelector(".painted svg");
        const {left, top, width} = tiles.getBoundingClientRect();
        const side = width / tiles.viewBox.baseVal.width;
        const place = {clientX: left + 2.4 * side, clientY: top + 1.4 * side};
        tiles.dispatchEvent(new MouseEvent("click", {...place, bubbles: true}));
        return tiles.viewBox.baseVal.width;"""
    )
    by_id = Checked(cluster.rest_port).call("GET", f"/workers?limit={columns + 3}")["workers"]
    browser.find(".facts .id", by_id[-1]["id"])


def test_an_empty_cluster_and_a_lost_master_say_what_to_do(make_cluster, browser):
    cluster = make_cluster().start(workers=0)
    browser.open(front_page(cluster))
    browser.find(".health", "No worker takes work")
    browser.find("[aria-label='Worker map']", "start-worker.sh")
    assert browser.take_errors() == []
    cluster.master.stop()
    browser.find(".outage", "Check that the master runs")
    browser.find(".health")
    cluster.master.start()
    cluster.add_worker()
    browser.find(".health", "Healthy")
    wait_until(lambda: not browser.texts(".outage"), "the notice to go")
    assert all("Failed to load resource" in error for error in browser.take_errors())


def test_what_is_offered_follows_the_role(shared, browser):
    driver = submit(shared, "not theirs", "hang")
    shared.wait_for_driver(driver, "RUNNING")
    own = (alice := Holder.create(shared, "alice", "submitter")).submit("print=mine")
    browser.open(alice.kindling("ui").check().stdout.strip())
    browser.find(".account", "alice")
    browser.activate(".tile")
    browser.find("button:disabled", "Drain")
    browser.open(f"{front_page(shared)}#/drivers/{own}/logs")
    browser.find(".lines div", "mine")
    browser.open(f"{front_page(shared)}#/drivers/{driver}/logs")
    browser.find("button:disabled", "Kill")
    browser.find(".empty", "Only its owner or an admin may read its logs")
    assert browser.take_errors() == []
    browser.activate("button", "Sign out")
    browser.find(".account", "local user")
    browser.open("about:blank")
    browser.take_errors()  # a request may have been under way with the session that ended

    with front_end(shared.master.ui_port, {"Authorization": "Bearer kdl_" + "0" * 64}) as url:
        browser.open(f"{url}/")
        browser.find(".signed-out", "kindling ui")
        browser.open("about:blank")
    assert all("whoami" in error for error in browser.take_errors())
    shared.kill_driver(driver)
    shared.wait_for_driver(driver, "KILLED")


def test_themes_are_kept_and_no_view_is_wider_than_a_phone(shared, browser):
    driver = submit(shared, "long" * 100, "eprint=" + "wide" * 200, "exit=1")
    shared.wait_for_driver(driver, "FAILED")
    background = "return getComputedStyle(document.documentElement).backgroundColor"
    browser.open(front_page(shared))
    browser.find(".health")
    browser.press("t")
    light = browser.run(background)
    browser.press("t")
    browser.open(front_page(shared))
    assert browser.run(background) != light

    worker = shared.state()["workers"][0]["id"]
    views = {"": ".tile", "drivers": "td", "workers": "td", "queues": "td", "search": "td"}
    views |= {f"drivers/{driver}": ".tail", f"workers/{worker}": ".callout"}
    views[f"drivers/{driver}/logs?stream=stderr&q=wide"] = ".results li"
    browser.resize(375, 700)
    try:
        for view, sign in views.items():
            browser.open(f"{front_page(shared)}#/{view}")
            browser.find(sign)
            assert browser.run("return document.documentElement.scrollWidth") <= 375, view
    finally:
        browser.resize(1440, 900)


def test_sparks_log_links_open_on_both_daemons_under_a_prefix(shared, browser):
    driver = submit(shared, "linked", f"print={MARKUP}", "hang")
    shared.workers[0].wait_for_log(f"Started {driver}")
    for daemon in (shared.master, shared.workers[0]):
        with front_end(daemon.ui_port) as url:
            for page in ("logPage", "logPage/"):
                browser.open(f"{url}/{page}?driverId={driver}&logType=stdout")
                browser.find(".lines div", MARKUP)
            browser.open("about:blank")

    browser.open(f"{front_page(shared)}proxy/{shared.state()['workers'][0]['id']}/")
    browser.find(".heading .badge", "Registered")
    browser.activate("td a", "stdout")
    browser.find(".log > footer", f"{len(MARKUP) + 1} B")
    browser.open(f"http://{HOST}:{shared.workers[0].ui_port}/")
    browser.find(".gauge", "1 of 8")
    browser.activate("td a", "stdout")
    browser.find(".lines div", MARKUP)
    browser.press("/")
    browser.press("onerror" + Keys.ENTER)
    browser.find(".results", "1 line in the whole log")
    shared.kill_driver(driver)
    shared.wait_for_driver(driver, "KILLED")


def test_numbers_and_times_are_written_as_intl_would(shared, browser):
    browser.open(front_page(shared))
    ours, intl = browser.driver.execute_async_script(
        """const numbers = [0, 0.25, 12.5, 999, 1000, 100000, 1234567];
        const times = [new Date(2030, 0, 2, 3, 4, 5), new Date(2030, 11, 31, 23, 59, 59)];
        const main = document.querySelector("script[type=module]").src;
        import(new URL("format.js", main)).then((format) => arguments[0]([
          [numbers.map(format.number), times.map((time) => format.stamp(time.getTime()))],
          [numbers.map((n) => n.toLocaleString("en")), times.map((t) => t.toLocaleString("sv"))],
        ]));"""
    )
    assert ours == intl


def test_pages_have_a_strict_policy_and_files_are_cached_by_version(shared):
    for port in (shared.master.ui_port, shared.workers[0].ui_port):
        page = request(port, "/")
        policy = page.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        script = page.text.partition('src="')[2].partition('"')[0]
        assert request(port, f"/{script}").headers.get_all("Cache-Control") == [
            "max-age=31536000, immutable"
        ]
        assert request(port, "/ui/older/theme.js").headers["Cache-Control"] == "no-store"
        assert request(port, "/ui/older/master.html").status == 404


def test_a_real_application_links_to_its_executors_its_ui_and_its_history(shared, spark4, browser):
    go = shared.root / "watched"
    flags = ["--deploy-mode", "cluster", "--name", MARKUP, "--total-executor-cores", "1"]
    job = Path(__file__).with_name("jobs") / "watched.py"
    submitted = shared.kindling("submit", *flags, "--conf", "spark.ui.enabled=true", job, go)
    assert submitted.returncode == 0
    application = shared.wait_until(
        lambda: shared.state()["activeapps"], "the application", JVM_DEADLINE
    )[0]["id"]
    api = Checked(shared.rest_port)
    ui_url = api.call("GET", f"/applications/{application}")["ui_url"]
    links = links_in(request(shared.master.ui_port, f"/app/?appId={application}").text)
    assert [href for text, href in links if text == "Application Detail UI"] == [ui_url]

    with front_end(shared.master.ui_port) as url:
        browser.open(f"{url}/app/?appId={application}")
        browser.activate(".tabs.inner a", "Driver's logs")
        browser.find("h1", MARKUP)
        browser.find(".lines div", "the sum is 5050", JVM_DEADLINE)
        browser.activate(".tabs.inner a", "Executors' logs")
        browser.find(".lines div", "Finished task")
        browser.press("/")
        browser.press("finished task" + Keys.ENTER)
        browser.find(".results li", "Finished task")
        browser.activate(".tabs.inner a", "Summary")
        browser.find(".lane", "Executor 0")
        assert "of 512 MiB booked" in browser.find(".usage", "Each executor").text
        link = browser.find("a", "Spark UI").get_attribute("href")
        assert link == f"{url}/proxy/{application}/"
        assert api.call("GET", f"/applications/{application}/processes")["total"] == 1

        go.touch()
        link = browser.find("a", "History server", JVM_DEADLINE).get_attribute("href")
        assert link == f"{HISTORY_SERVER}/history/{application}"
        browser.activate(".tabs a", "Applications")
        browser.find("td", MARKUP)
        browser.open("about:blank")
    links = links_in(request(shared.master.ui_port, f"/app?appId={application}").text)
    assert links[1:] == [("Application History UI", link)]

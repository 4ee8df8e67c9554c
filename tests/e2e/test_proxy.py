"""A real application's Spark UI in a browser, through the master's port alone and under a prefix.

Each release has one cluster and one application, and its tests run in order. Spark 4's sets
spark.ui.reverseProxy, and so writes a prefix of its own into its pages, and Spark 3's does not.
"""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import Cluster, Process, request
from harness.access import NOBODY, Holder
from harness.browser import Browser
from harness.front_end import PREFIX, front_end
from harness.sandbox import HOST
from harness.waiting import JVM_DEADLINE

JOB = Path(__file__).parent / "jobs/with_ui.py"


@dataclass
class Job:
    cluster: Cluster
    process: Process
    id: str
    front: str

    def get(self, path, **options):
        return request(self.cluster.master.ui_port, f"/proxy/{self.id}{path}", **options)


@pytest.fixture(scope="module")
def job(module_cluster, spark):
    cluster = module_cluster(spark).start(workers=0)
    with front_end(cluster.master.ui_port, uid=NOBODY) as front:
        believed = front.replace(PREFIX, "/spark")  # Spark would refuse ours, for that word
        settings = {"spark.ui.reverseProxy": "true", "spark.ui.reverseProxyUrl": believed}
        settings = settings if spark.version.startswith("4") else {}
        cluster.add_worker(cores=1, settings=settings)
        settings |= {"spark.ui.enabled": "true", "spark.ui.port": "0"}
        confs = [word for item in settings.items() for word in ("--conf", "=".join(item))]
        process = cluster.spawn(spark.program("spark-submit"), *confs, JOB, cluster.root / "stop")

        def ready():
            assert process.running, process.stderr[-6000:]
            return re.search(r"ready (\S+)\n", process.stdout)

        yield Job(cluster, process, cluster.wait_until(ready, "the job", JVM_DEADLINE)[1], front)


@pytest.fixture(scope="module")
def browser():
    with contextlib.closing(Browser()) as opened:
        yield opened


def errors_of(browser):
    return [error for error in browser.take_errors() if "favicon" not in error]


def test_programs_reach_sparks_api_with_no_detour(job):
    assert [each["name"] for each in job.get("/api/v1/applications").json()] == ["with <ui>"]
    assert job.get("/").headers["Location"] == f"../../proxy/{job.id}/jobs/"
    assert job.get("/api/v1/applications/other/jobs").status == 404


def test_the_logs_that_spark_is_told_of_are_on_the_master_with_reverse_proxy(job, spark):
    path = f"/api/v1/applications/{job.id}/executors"
    [executor] = job.cluster.wait_until(
        lambda: [each for each in job.get(path).json() if each["executorLogs"]], "its executor"
    )
    on_worker = f"http://{HOST}:{job.cluster.workers[0].ui_port}"
    base = job.front.replace(PREFIX, "/spark") if spark.version.startswith("4") else on_worker
    expected = f"{base}/logPage/?appId={job.id}&executorId=0&logType=stdout"
    assert executor["executorLogs"]["stdout"] == expected


def test_sparks_gauges_name_the_application(job):
    port = job.cluster.master.ui_port
    started = job.cluster.state()["activeapps"][0]["starttime"]
    gauges = request(port, "/metrics/applications/json/").json()["gauges"]
    assert gauges[f"application.with <ui>.{started}.status"] == {"value": "RUNNING"}
    line = f'metrics_application_with__ui__{started}_cores_Value{{type="gauges"}} 1\n'
    assert line in request(port, "/metrics/applications/prometheus/").text


def test_a_browser_is_let_in_once_it_has_signed_in_as_one_who_may_read_logs(job, browser):
    browser.open(f"{job.front}/proxy/{job.id}/")
    browser.find("body", "access denied")
    for role, shown in (("submitter", "is for its owner"), ("admin", "Spark Jobs")):
        holder = Holder.create(job.cluster, f"the-{role}", role)
        browser.open(holder.kindling("ui", "--url", job.front).check().stdout.strip())
        browser.open(f"{job.front}/proxy/{job.id}/")
        browser.find("body", shown)
    browser.take_errors()


def test_the_tabs_that_fetch_by_script_work(job, browser):
    browser.open(f"{job.front}/proxy/{job.id}")
    browser.click("#completedJob-table a.name-link")
    browser.click("#completedStage-table a.name-link")
    browser.find("#active-tasks-table td", "SUCCESS")
    browser.click(".navbar a", "Executors")
    browser.find("#active-executors-table td", "driver")
    link = browser.find("#active-executors-table a", "stderr").get_attribute("href")
    assert link == f"{job.front}/logPage/?appId={job.id}&executorId=0&logType=stderr"
    assert errors_of(browser) == []


def test_what_a_page_stores_is_there_on_the_next(job, browser):
    browser.click(".navbar a", "Jobs")
    browser.click(".expand-application-timeline")
    browser.click(".navbar a", "Storage")
    browser.find("h3", "Storage")
    browser.click(".navbar a", "Jobs")
    browser.find("#application-timeline:not(.collapsed) .vis-timeline")
    assert errors_of(browser) == []


def test_a_script_of_the_job_has_none_of_the_viewers_rights(job, browser):
    attempts = """const [front, id, done] = arguments;
        const tried = (path, options) => fetch(front + path, { credentials: "include", ...options })
          .then((reply) => reply.text(), () => "refused");
        const form = new URLSearchParams({ id, terminate: "true" });
        Promise.all([
          tried("/api/v1/cluster"),
          tried(`/proxy/${id}/api/v1/applications`),
          tried(`/api/v1/applications/${id}/kill`, { method: "POST", mode: "no-cors" }),
          tried("/app/kill/", { method: "POST", mode: "no-cors", body: form }),
          tried(`/proxy/${id}/jobs/job/kill/?id=1`, { mode: "no-cors" }),
        ]).then((answers) => done([window.origin, ...answers]));"""
    lasting = f"/api/v1/applications/{job.id}/jobs/1"
    job.cluster.wait_until(lambda: job.get(lasting).status == 200, "the second job")
    browser.driver.set_script_timeout(JVM_DEADLINE)
    origin, *answers = browser.driver.execute_async_script(attempts, job.front, job.id)
    assert origin == "null" and set(answers) <= {"refused", ""}
    browser.take_errors()
    assert job.cluster.state()["activeapps"][0]["state"] == "RUNNING"
    assert job.get(lasting).json()["status"] == "RUNNING"


def test_the_viewer_can_kill_a_job_from_its_page(job, browser):
    browser.click(".navbar a", "Jobs")
    browser.click("a.kill-link")
    browser.driver.switch_to.alert.accept()
    job.process.wait_for_output("the job was killed")


def test_the_ui_of_an_application_that_has_ended_says_so(job):
    (job.cluster.root / "stop").touch()
    job.cluster.wait_until(lambda: job.cluster.state()["completedapps"], "its end", JVM_DEADLINE)
    reply = job.get("/jobs/")
    assert reply.status == 404 and "has ended" in reply.text

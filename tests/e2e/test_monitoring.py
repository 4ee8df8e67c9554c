"""Metrics, their dashboard and alerts, the history of usage, and JSON logs, on real daemons."""

import datetime
import json
import re
import signal
import subprocess

import pytest
import yaml
from conftest import watched

from harness import Spark, StartError, request
from harness.installation import SOURCE, project_path
from harness.openapi import Checked
from harness.several_masters import SeveralMasters

PACKAGING = SOURCE / "packaging/monitoring"
DASHBOARD = json.loads((PACKAGING / "dashboard.json").read_text())
QUERIES = [t["expr"] for panel in DASHBOARD["panels"] for t in panel.get("targets", [])]
RULES = yaml.safe_load((PACKAGING / "alerts.yml").read_text())["groups"][0]["rules"]


@pytest.fixture(scope="module")
def shared(module_cluster):
    """One driver has failed, one holds a GPU and a core, and one waits."""
    cluster = module_cluster().start(workers=0)
    resources = cluster.root / "resources.json"
    gpus = {"id": {"componentName": "spark.worker", "resourceName": "gpu"}, "addresses": ["0", "1"]}
    resources.write_text(json.dumps([gpus]))
    settings = {"spark.worker.resourcesFile": str(resources), "spark.worker.resource.gpu.amount": 2}
    cluster.add_worker(settings=settings)
    cluster.wait_for_driver(cluster.submit("exit=3"), "FAILED")
    never = cluster.root / "never"
    cluster.submit(f"await={never}", properties={"spark.driver.resource.gpu.amount": "1"})
    cluster.submit(properties={"spark.driver.cores": "9"})
    launched = 'kindling_launch_latency_seconds_count{kind="driver"}'
    cluster.wait_until(lambda: scrape(cluster.master)[launched] == 2, "the drivers to start")
    return cluster


def promtool(*arguments, stdin=""):
    command = [project_path("KINDLING_CACHE") / "prometheus/usr/bin/promtool", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def series_of(text):
    lines = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
    return {series: float(value) for series, _, value in lines}


def scrape(daemon):
    return series_of(request(daemon.ui_port, "/metrics").text)


def history(master):
    return Checked(master.ui_port).call("GET", "/history?span=6h")


def test_the_masters_figures_are_those_of_the_cluster(shared):
    expected = {
        "kindling_leader": 1,
        'kindling_workers{state="alive"}': 1,
        "kindling_cores": 4,
        "kindling_used_cores": 1,
        "kindling_memory_bytes": 4 << 30,
        "kindling_used_memory_bytes": 64 << 20,
        'kindling_resources{resource="gpu"}': 2,
        'kindling_used_resources{resource="gpu"}': 1,
        'kindling_running{kind="driver"}': 1,
        'kindling_waiting{kind="driver"}': 1,
        "kindling_wanted_cores": 9,
        'kindling_queue_waiting_drivers{queue="default"}': 1,
        'kindling_submissions_total{kind="driver"}': 3,
        'kindling_waiting_time_seconds_count{kind="driver"}': 2,
        'kindling_exits_total{kind="driver",outcome="failed"}': 1,
    }
    found = scrape(shared.master)
    assert {series: found[series] for series in expected} == expected
    assert found["kindling_commit_latency_seconds_sum"] > 0


def test_the_workers_figures_are_its_own(shared):
    [worker] = shared.workers
    expected = {
        "kindling_worker_registered": 1,
        "kindling_worker_used_cores": 1,
        'kindling_worker_used_resources{resource="gpu"}': 1,
        'kindling_worker_processes{kind="driver"}': 1,
        'kindling_worker_launch_latency_seconds_count{kind="driver"}': 2,
    }
    found = scrape(worker)
    assert {series: found[series] for series in expected} == expected
    shared.wait_until(lambda: scrape(worker)["kindling_loop_lag_seconds_count"], "a timer")
    through_master = f"/proxy/{shared.state()['workers'][0]['id']}/metrics"
    assert "kindling_worker_registered 1" in request(shared.master.ui_port, through_master).text


def test_promtool_accepts_both_daemons_metrics(shared):
    for daemon in (shared.master, *shared.workers):
        promtool("check", "metrics", stdin=request(daemon.ui_port, "/metrics").text)


def test_the_alert_rules_pass_their_tests_and_each_has_one():
    tests = SOURCE / "tests/monitoring/alerts_test.yml"
    promtool("check", "config", PACKAGING / "prometheus.yml")
    promtool("test", "rules", tests)
    assert {r["alert"] for r in RULES} == set(re.findall(r'alertname="(\w+)"', tests.read_text()))


def test_the_dashboards_queries_are_valid(tmp_path):
    rules = [
        {"record": f"query:{number}", "expr": query.replace("$__rate_interval", "1m")}
        for number, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")


def test_every_series_that_the_dashboard_and_the_alerts_name_exists(shared):
    served = [*scrape(shared.master), *scrape(shared.workers[0])]
    text = " ".join([*QUERIES, *(rule["expr"] for rule in RULES)])
    selectors = set(re.findall(r"(kindling_\w+)(\{.*?\})?", text))
    assert len(selectors) > 20
    for name, matchers in selectors:
        series = [each for each in served if each.partition("{")[0] == name]
        assert series, name
        for label, values in re.findall(r'(\w+)=~?"([\w|]+)"', matchers):
            for value in values.split("|"):
                assert any(f'{label}="{value}"' in each for each in series), (name, label, value)


def test_the_manual_lists_every_metric_and_alert(shared):
    manual = (SOURCE / "docs/monitoring.md").read_text()
    text = "".join(request(d.ui_port, "/metrics").text for d in (shared.master, *shared.workers))
    listed = set(re.findall(r"`(kindling_\w+)`", manual))
    served = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert served == {name for name in listed if not name.startswith("kindling_shuffle_")}
    assert set(re.findall(r"`(Kindling[A-Z]\w+)`", manual)) == {rule["alert"] for rule in RULES}


@pytest.mark.parametrize("name", ["master-metrics-master", "worker-metrics"])
@pytest.mark.parametrize("form", ["json", "prometheus"])
def test_sparks_paths_have_sparks_gauges(shared, name, form):
    recorded = (SOURCE / f"tests/data/spark-http/{name}-{form}.http").read_text()
    path = recorded.split()[1]
    head, _, stock = recorded.partition("--- response\n")[2].partition("\n\n")
    port = (shared.master if name.startswith("master") else shared.workers[0]).ui_port
    reply = request(port, path)
    assert f"Content-Type: {reply.headers['Content-Type']}\n" in head
    assert request(port, path.rstrip("/")).text == reply.text
    values = [1, 0, 0, 1] if name.startswith("master") else [3, 1, 0, 4032, 64]
    if form == "json":
        document = json.loads(stock)
        gauges = {key: {"value": value} for key, value in zip(document["gauges"], values)}
        assert reply.json() == {**document, "gauges": gauges, "counters": {}, "histograms": {}}
    else:
        names = [series for series in series_of(stock) if 'type="gauges"' in series]
        assert series_of(reply.text) == {n: values[index // 2] for index, n in enumerate(names)}


def test_the_history_shows_the_usage_and_outlasts_a_restart_but_not_damage(shared):
    master = shared.master
    before = shared.wait_until(lambda: (h := history(master))["gpus_used"][-1:] == [1] and h, "use")
    last = {key: column[-1] for key, column in before.items() if isinstance(column, list)}
    assert (last["cores"], last["cores_used"], last["gpus"], last["masters"]) == (4, 1, 2, 1)
    assert (last["queues"]["name"], last["queues"]["gpus"][-1]) == ("default", 1)

    master.restart(signal.SIGTERM)
    after = shared.wait_until(lambda: (h := history(master))["time_ms"] and h, "the history")
    assert after["since_ms"] == before["since_ms"] and max(filter(None, after["gpus_used"])) > 0

    master.stop()
    (master.folder / "usage-history").write_bytes(b"\xff" * 99)
    master.start()
    master.wait_for_log("The charts start empty")
    after = shared.wait_until(lambda: (h := history(master))["time_ms"] and h, "a new history")
    assert after["since_ms"] > before["since_ms"]


def test_a_standby_reports_no_cluster_of_its_own_and_has_the_history_when_it_leads(installation):
    # So that a stall does not swap the two. A dead leader is replaced in a part of this time.
    patient = {"spark.kindling.master.failoverTimeout": "10s"}
    cluster = SeveralMasters(installation, Spark.release(4), count=2, settings=patient)
    with watched(cluster):
        leader, standby = cluster.start().masters
        assert scrape(leader)["kindling_standbys"] == 1
        assert scrape(standby)["kindling_leader"] == 0 and "kindling_cores" not in scrape(standby)
        gauges = request(standby.ui_port, "/metrics/master/json").json()["gauges"]
        assert gauges["master.aliveWorkers"] == {"value": 0}
        page = f"/proxy/{cluster.state()['workers'][0]['id']}/json"
        assert request(standby.ui_port, page).json()["cores"] == 4

        cluster.wait_until(lambda: 2 in history(standby)["masters"], "the standby's sample")
        leader.kill()
        cluster.settle()
        assert scrape(standby)["kindling_leader"] == 1 and 2 in history(standby)["masters"]


def test_logs_are_json_lines_from_the_first_warning_to_a_fatal_error(make_cluster):
    hostile = 'spark.master.a"\x1b[31m\\ é'
    settings = {"spark.log.structuredLogging.enabled": "TRUE", hostile: "1"}
    cluster = make_cluster(settings=settings).start()
    cluster.wait_for_driver(cluster.submit(), "FINISHED")
    broken = cluster.new_worker(settings={"spark.worker.timeout": "soon"})
    with pytest.raises(StartError):
        broken.start()
    for daemon, logger in ((cluster.master, "kindling-master"), (broken, "kindling-worker")):
        for line in map(json.loads, daemon.log.splitlines()):
            assert list(line) == ["ts", "level", "msg", "logger"] and line["logger"] == logger
            datetime.datetime.strptime(line["ts"], "%Y-%m-%dT%H:%M:%S.%fZ")
    first = json.loads(cluster.master.log.splitlines()[0])
    assert first["level"] == "WARN" and "é" in first["msg"]
    last = json.loads(broken.log.splitlines()[-1])
    assert last["level"] == "ERROR" and "spark.worker.timeout" in last["msg"]

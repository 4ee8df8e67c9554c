"""Several real masters on a real ZooKeeper. Times are printed, and judged in bench/."""

import contextlib
import hashlib
import http.client
import itertools
import json
import os
import random
import re
import signal
import statistics
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from conftest import watched
from test_client_mode import SUMS, Driver, HeldJob
from test_cluster_mode import ONE_CORE, check_answer, driver_id_in, job

from harness import Sandbox, Spark, StartError, is_alive, request, starts
from harness.several_masters import SeveralMasters, ZooKeeper

CREATE = "/v1/submissions/create"
HAS_EVERY_FILE = "This master has every uploaded file that drivers need"
# For tests that count on the first master to lead, even if the machine stalls.
PATIENT = {"spark.kindling.master.failoverTimeout": "10s"}


@pytest.fixture(scope="module")
def zookeeper():
    with watched(sandbox := Sandbox()):
        yield ZooKeeper(sandbox).start()


@pytest.fixture
def make(installation, zookeeper):
    """make(count=3, settings={}, spark=None) gives a cluster that has not been started."""
    with contextlib.ExitStack() as stack:

        def make_cluster(count=3, settings={}, spark=None):
            spark = spark or Spark.release(4)
            cluster = SeveralMasters(installation, spark, zookeeper, count, settings)
            stack.enter_context(watched(cluster))
            return cluster

        yield make_cluster


def submit_with_file(cluster, master, *steps, cores=1):
    """Uploads a new file and the stand-in's jar. Returns the driver's id and both contents."""
    data = cluster.root / "data"
    data.write_bytes(content := os.urandom(1 << 20))
    flags = ["--master", cluster.url_of(master), "--files", data, "--driver-cores", str(cores)]
    env = {"JAVA_HOME": str(cluster.stand_in.java_home)}
    done = cluster.kindling("submit", *flags, *cluster.stand_in.submit_arguments(*steps), env=env)
    return driver_id_in(done.check().output), [content, cluster.stand_in.jar.read_bytes()]


def has_files(master, contents):
    names = (hashlib.sha256(content).hexdigest() for content in contents)
    return all((master.folder / "artifacts" / name).exists() for name in names)


class Load:
    """Submits steadily to every master, each job until one acknowledges it, and keeps a history."""

    def __init__(self, cluster):
        self.history = []  # job, master's port, and the driver's id or the failure
        self._cluster = cluster
        self._record = cluster.root / "load-starts"
        self._jobs = itertools.count()
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(3)]
        for thread in self._threads:
            thread.start()

    def _run(self):
        while not self._stopping.wait(0.03):
            name = f"job-{next(self._jobs)}"
            body = self._cluster.submission(f"record={self._record}", properties={"job": name})
            for _ in range(2000):
                if self._post(name, body):
                    break
                time.sleep(0.02)

    def _post(self, name, body):
        port = self._cluster.rest_port_of(random.choice(self._cluster.masters))
        try:
            reply = request(port, CREATE, "POST", body, {"Idempotency-Key": name}).json()
        except (OSError, http.client.HTTPException) as error:
            reply = {"message": repr(error)}
        self.history.append((name, port, reply.get("submissionId"), reply.get("message")))
        return "submissionId" in reply

    def _acknowledged(self):
        return [driver_id for _, _, driver_id, _ in list(self.history) if driver_id]

    def wait_for_more(self, count):
        """Returns once `count` further jobs have been acknowledged."""
        goal = len(self._acknowledged()) + count
        self._cluster.wait_until(lambda: len(self._acknowledged()) >= goal, "the load to go on")

    def check(self):
        """Every job was acknowledged, under an id of its own, and ran once. Returns how many."""
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        ids = self._acknowledged()
        assert len(ids) == len(set(ids)) == next(self._jobs)
        self._cluster.use(self._cluster.settle())
        self._cluster.wait_until(lambda: not self._cluster.state()["activedrivers"], "the drivers")
        assert Counter(start.driver_id for start in starts(self._record)) == Counter(ids)
        return len(ids)


def fail_over(cluster, fault):
    """Strikes the leader and later mends it. Returns the milliseconds until a new driver ran."""
    old = cluster.settle()
    cluster.use(random.choice(cluster.standbys()))
    strike, mend = {
        "kill": (old.kill, old.start),
        "terminate": (old.ask_to_stop, old.start),
        "hang": (lambda: old.signal(signal.SIGSTOP), lambda: old.signal(signal.SIGCONT)),
        "cut": (
            lambda: [relay.cut() for relay in cluster.relays[old]],
            lambda: [relay.heal() for relay in cluster.relays[old]],
        ),
    }[fault]
    record = cluster.root / f"start-{(began := time.monotonic_ns())}"
    strike()
    body = cluster.submission(f"record={record}")
    key = {"Idempotency-Key": record.name}

    def is_accepted():
        return request(cluster.rest_port, CREATE, "POST", body, key).json().get("success")

    cluster.wait_until(is_accepted, "a master to accept a driver")
    [start] = cluster.wait_until(lambda: starts(record), "the driver to start")
    if fault == "terminate":
        assert old.wait() == 0
    assert cluster.leader(but=old)
    mend()
    cluster.wait_until(lambda: not cluster.leads(old), "the old leader to stand by")
    return (start.monotonic_ns - began) / 1e6


def test_any_master_serves_and_tells_its_role(make):
    cluster = make(settings=PATIENT).start()
    leader, standby, _ = cluster.masters
    cluster.use(standby)
    driver_id = cluster.submit("print=hello", "hang")
    cluster.wait_for_driver(driver_id, "RUNNING")
    assert [cluster.leads(master) for master in cluster.masters] == [True, False, False]
    assert request(standby.ui_port, "/healthz").status == 200
    for master, status in ((leader, "ALIVE"), (standby, "STANDBY")):
        state = request(master.ui_port, "/json/").json()
        assert (state["status"], state["url"]) == (status, cluster.url_of(master))
        assert [driver["id"] for driver in state["activedrivers"]] == [driver_id]

    only_standby = ["--master", cluster.url_of(standby)]
    shown = cluster.kindling("status", *only_standby).check().stdout
    assert re.search(rf"\(standby\)\n *Leader:? +{cluster.url_of(leader)}\n", shown), shown
    cluster.wait_until(
        lambda: cluster.kindling("logs", driver_id, *only_standby).stdout == "hello\n", "the log"
    )
    done = cluster.kindling("master", "step-down", *only_standby).check()
    assert f"{cluster.url_of(leader)} has handed over to" in done.stderr
    assert cluster.settle() is not leader
    cluster.kill_driver(driver_id)
    cluster.wait_for_driver(driver_id, "KILLED")

    for master in cluster.standbys():
        assert master.stop() == 0
    assert "no standby" in cluster.kindling("master", "step-down").stderr


def test_acknowledged_drivers_run_once_through_every_kind_of_failover(make):
    cluster = make().add_relays().start()
    load = Load(cluster)
    for fault in ("kill", "hang", "cut", "terminate", "kill"):
        load.wait_for_more(5)
        print(f"{fault}: {fail_over(cluster, fault):.0f} ms")
    load.wait_for_more(5)
    assert load.check() >= 30


def test_a_cut_between_masters_moves_no_term(make):
    cluster = make(count=2, settings={"spark.kindling.master.failoverTimeout": "2s"})
    cluster.add_relays().start(workers=0)
    leader, standby = cluster.masters
    epoch = cluster.summary(leader)["epoch"]
    cluster.relays[leader][0].close()
    standby.wait_for_log("Refusing requests")
    refusal = request(cluster.rest_port_of(standby), CREATE, "POST", cluster.submission()).json()
    assert refusal["message"].startswith("Current state is not alive: STANDBY. Cannot reach")
    assert cluster.summary(leader)["epoch"] == epoch


def test_queued_work_and_its_files_outlive_the_leader_and_a_worker(make):
    cluster = make(settings=PATIENT).start(cores=1)
    first, second, third = cluster.masters
    blocker = cluster.submit("hang")
    cluster.wait_for_driver(blocker, "RUNNING")
    third.stop()
    record = cluster.root / "starts"
    driver_id, files = submit_with_file(cluster, first, f"record={record}")
    assert has_files(second, files)
    queued = [driver_id, *(cluster.submit(f"record={record}") for _ in range(20))]

    first.kill()
    cluster.workers[0].kill()
    cluster.use(second)
    # The third never had the files. It fetches them, and then is the only one left.
    third.start()
    third.wait_for_log(HAS_EVERY_FILE)
    assert has_files(third, files)
    second.kill()
    cluster.use(cluster.leader())
    env = {"JAVA_HOME": str(cluster.stand_in.java_home)}
    worker = cluster.add_worker(env=env, url=cluster.url_of(third))
    for each in queued:
        cluster.wait_for_driver(each, "FINISHED")
    assert sorted(start.driver_id for start in starts(record)) == queued
    assert (worker.folder / driver_id / "data").read_bytes() == files[0]


def test_a_driver_whose_files_are_on_a_master_that_is_away_says_so_and_waits(make):
    cluster = make(count=2).start(workers=0)
    first, second = cluster.masters
    second.stop()
    driver_id, files = submit_with_file(cluster, first, "print=hello")
    first.kill()
    second.start()
    cluster.use(cluster.leader())
    second.wait_for_log("This master lacks 2 of the uploaded files that drivers need")
    env = {"JAVA_HOME": str(cluster.stand_in.java_home)}
    worker = cluster.add_worker(env=env, url=cluster.url_of(second))

    def reason():
        said = cluster.kindling("why", driver_id, "--master", cluster.url_of(second)).check().stdout
        return said if "no master within reach has the file" in said else None

    assert "is fetching stand-in.jar" in cluster.wait_until(reason, "the reason")
    first.start()
    cluster.wait_for_driver(driver_id, "FINISHED")
    assert (worker.folder / driver_id / "data").read_bytes() == files[0]
    assert "is fetching stand-in.jar" in worker.log


def test_two_copies_can_be_demanded(make):
    cluster = make(2, {"spark.kindling.artifacts.requireTwoCopies": "true"}).start(workers=0)
    leader, standby = cluster.masters

    def put(content):
        path = f"/api/v1/artifacts/{hashlib.sha256(content).hexdigest()}"
        return request(cluster.rest_port_of(standby), path, "PUT", content)

    assert put(b"one").status == 201 and has_files(leader, [b"one"])
    leader.kill()
    refusal = put(b"two")
    assert refusal.status == 503 and "requireTwoCopies" in refusal.text


def test_a_single_master_becomes_three_and_each_is_replaced_without_losing_a_job(make):
    cluster = make()
    first, *others = cluster.masters
    first.settings["spark.deploy.recoveryMode"] = "FILESYSTEM"
    first.start()
    env = {"JAVA_HOME": str(cluster.stand_in.java_home)}
    worker = cluster.add_worker(1, env=env, url=cluster.url_of(first))
    record, gate = cluster.root / "starts", cluster.root / "gate"
    supervised = {"spark.driver.supervise": "true", "spark.master": cluster.url_of(first)}
    steps = [f"dump={cluster.root}/seen", f"record={record}", f"await={gate}"]
    running = cluster.submit(*steps, properties=supervised)
    queued, files = submit_with_file(cluster, first, f"record={record}")
    [start] = cluster.wait_until(lambda: starts(record), "the driver")

    first.settings["spark.deploy.recoveryMode"] = "ZOOKEEPER"
    first.restart(signal.SIGTERM)
    for master in others:
        master.start()
        cluster.wait_until(lambda: has_files(master, files), "the copies")
    for master in cluster.masters:
        cluster.settle()
        master.restart(signal.SIGTERM)
    cluster.settle()

    # The worker's URL, and the driver's, name only a master that is now gone.
    first.kill()
    worker.restart(signal.SIGUSR2)
    cluster.use(cluster.settle())
    assert is_alive(start.pid)
    os.kill(start.pid, signal.SIGKILL)
    cluster.wait_until(lambda: len(starts(record)) == 3, "the queued driver and a relaunch")
    gate.touch()
    for driver_id in (running, queued):
        cluster.wait_for_driver(driver_id, "FINISHED")
    seen = (cluster.root / "seen.args").read_text()
    assert all(f"127.0.0.1:{master.port}" in seen for master in others)

    first.settings["spark.deploy.recoveryMode"] = "FILESYSTEM"
    with pytest.raises(StartError, match="state has moved to ZooKeeper at"):
        first.start()


def test_a_master_of_another_user_is_shut_out(make):
    cluster = make(count=2)
    first, stranger = cluster.masters
    first.start()
    stranger.env["XDG_STATE_HOME"] = str(cluster.folder("elsewhere"))
    with pytest.raises(StartError, match="the ACL of .*/kindling/access does not admit"):
        stranger.start()
    stranger.settings["spark.deploy.zookeeper.url"] = ""
    with pytest.raises(StartError, match="spark.deploy.zookeeper.url must name"):
        stranger.start()


def test_a_rest_retry_at_another_master_is_the_same_driver_and_a_twin_is_not(make):
    cluster = make(count=2).start(workers=0)
    started = {"spark.app.submitTime": str(time.time_ns() // 10**6)}

    def post(master, properties):
        body = json.dumps(cluster.submission(properties=properties))
        return request(cluster.rest_port_of(master), CREATE, "POST", body).json()["submissionId"]

    first, second = cluster.masters
    original = post(first, started)
    assert post(second, started) == original
    assert post(first, started) != original
    assert post(first, {}) != post(second, {})


def test_an_ensemble_loses_its_leader_and_then_its_quorum(installation, spark4):
    with watched(sandbox := Sandbox()):
        ensemble = ZooKeeper(sandbox, 3)
        with watched(cluster := SeveralMasters(installation, spark4, ensemble, 2)):
            cluster.start()
            record = cluster.root / "starts"
            driver_id = cluster.submit(f"record={record}", "hang")
            cluster.wait_for_driver(driver_id, "RUNNING")
            load = Load(cluster)
            load.wait_for_more(1)
            ensemble.kill(next(i for i in range(3) if ensemble.report(i)["Mode"] == "leader"))
            fail_over(cluster, "kill")

            ensemble.kill(min(ensemble.servers))
            for master in cluster.masters:
                port = cluster.rest_port_of(master)

                def refusal():
                    reply = request(port, "/v1/submissions/kill/driver-0", "POST").json()
                    return "no master can lead: ZooKeeper at" in reply["message"]

                cluster.wait_until(refusal, "a refusal")
                assert request(master.ui_port, "/json/").json()["status"] == "STANDBY"
            ensemble.start()
            cluster.use(cluster.settle())
            [start] = starts(record)
            assert is_alive(start.pid)
            cluster.kill_driver(driver_id)
            assert load.check() > 0


def test_stock_clients_use_standbys_and_ride_out_a_failover(make, spark3):
    cluster = make(spark=spark3).start(cores=4)
    leader, standby, _ = cluster.masters
    jar = spark3.compile(Path(__file__).parent / "jobs/SumOfSquares.java")
    submit = cluster.spawn(spark3.program("spark-submit"), *ONE_CORE, *job(jar, "1000"))
    cluster.wait_until(lambda: cluster.state()["activedrivers"], "the submission", 300)
    check_answer(cluster, driver_id_in(submit.wait(300).check().stderr))
    state = cluster.state()
    assert len(state["activedrivers"] + state["completeddrivers"]) == 1
    assert len(state["activeapps"] + state["completedapps"]) == 1

    settings = {"spark.cores.max": "1"}
    driver = Driver(cluster, "--master", cluster.url_of(standby), settings=settings)
    held = HeldJob(driver, "gate")
    held.wait_for_executors(1)
    leader.kill()
    cluster.use(cluster.settle())
    cluster.master.wait_for_log("is attached again")
    assert held.finish() == SUMS
    driver.request("stop")
    driver.process.wait(300).check()
    cluster.wait_until(lambda: not cluster.state()["activeapps"], "the application to end")
    assert [app["state"] for app in cluster.state()["completedapps"]] == ["FINISHED"] * 2


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_a_hundred_failovers_under_load_and_a_running_spark_job(make, spark4):
    cluster = make(spark=spark4).add_relays().start(cores=8)
    settings = {"spark.cores.max": "1", "spark.executor.cores": "1"}
    driver = Driver(cluster, settings=settings)
    held = HeldJob(driver, "gate")
    held.wait_for_executors(1)
    load = Load(cluster)
    times = defaultdict(list)
    for fault in itertools.islice(itertools.cycle(["kill", "hang", "cut"]), 100):
        times[fault].append(fail_over(cluster, fault))
    count = load.check()
    assert held.finish() == SUMS
    assert len(driver.executors()) == 1
    driver.stop()
    print(f"{count} drivers ran once each, from {len(load.history)} requests")
    for fault, millis in times.items():
        deciles = statistics.quantiles(millis, n=10)
        print(f"{fault}: n={len(millis)}, least {min(millis):.0f} ms, median {deciles[4]:.0f} ms,")
        print(f"  p90 {deciles[8]:.0f} ms, most {max(millis):.0f} ms")

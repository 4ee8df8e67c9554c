"""Real Spark jobs that must not notice what happens to the daemons under them."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from signal import Signals

from harness import is_alive, request
from harness.installation import SOURCE
from harness.sandbox import files_under
from harness.waiting import JVM_DEADLINE

JOB = Path(__file__).parent / "jobs/Obedient.java"


@dataclass(frozen=True)
class Pids:
    driver: int
    executors: frozenset[int]


class Job:
    """jobs/Obedient.java in cluster mode, submitted by stock spark-submit or by `submit`."""

    def __init__(self, cluster, settings, submit=None):
        self.cluster = cluster
        self.orders = cluster.folder("orders")
        self.count = 0
        settings = {"spark.executor.cores": "1", **settings}
        options = [word for item in settings.items() for word in ("--conf", "=".join(item))]
        jar = cluster.spark.compile(JOB)
        (submit or cluster.spark_submit)(
            "--deploy-mode", "cluster", "--class", "Obedient", *options, jar, self.orders
        ).check()
        [self.id] = (driver["id"] for driver in cluster.state()["activedrivers"])

    def order(self, text):
        self.count += 1
        (draft := self.orders / "draft").write_text(text)
        draft.rename(self.orders / f"{self.count}.order")

    def compute(self, executors):
        """Runs a Spark job that needs that many executors at once, and checks its answer."""
        self.order(f"sum {executors}")
        answer = self.orders / f"{self.count}.answer"
        self.cluster.wait_until(answer.exists, "the job's answer", JVM_DEADLINE)
        total, driver, *others = map(int, answer.read_text().split())
        assert total == 500500
        return Pids(driver, frozenset(others))

    def record(self):
        return request(self.cluster.master.ui_port, f"/api/v1/drivers/{self.id}").json()


class ScriptedWorker:
    """A worker that the scripts of sbin/ start and restart."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.home = cluster.folder("kindling")
        shutil.copytree(SOURCE / "sbin", self.home / "sbin")
        (self.home / "bin").symlink_to(cluster.installation.home / "bin")
        self.env = {
            "SPARK_LOG_DIR": str(cluster.folder("logs")),
            "SPARK_PID_DIR": str(cluster.folder("pids")),
            "SPARK_WORKER_DIR": str(cluster.root / "work"),
            "SPARK_WORKER_WEBUI_PORT": "0",
        }

    def run(self, script, *args):
        self.cluster.run(self.home / "sbin" / script, *args, env=self.env).check()

    def start(self):
        self.run("start-worker.sh", self.cluster.url, "--cores", "3", "--memory", "2g")

    def pid(self):
        [pid_file] = (self.cluster.root / "pids").iterdir()
        return int(pid_file.read_text())

    def kill(self):
        os.kill(pid := self.pid(), Signals.SIGKILL)
        self.cluster.wait_until(lambda: not is_alive(pid), "the worker to die")


def test_dynamic_allocation_gets_new_executors_after_a_master_restart(make_cluster, spark):
    cluster = make_cluster(spark).start()
    job = Job(
        cluster,
        {
            "spark.dynamicAllocation.enabled": "true",
            "spark.dynamicAllocation.shuffleTracking.enabled": "true",
            "spark.dynamicAllocation.minExecutors": "1",
            "spark.dynamicAllocation.maxExecutors": "2",
            "spark.dynamicAllocation.executorIdleTimeout": "1h",
        },
    )
    before = job.compute(executors=1)
    [application] = cluster.state()["activeapps"]

    cluster.master.kill()
    assert job.compute(executors=1) == before
    cluster.master.start()

    after = job.compute(executors=2)
    assert after.driver == before.driver
    assert after.executors > before.executors
    job.order("exit 0")
    cluster.wait_for_driver(job.id, "FINISHED", JVM_DEADLINE)
    completed = cluster.wait_until(lambda: cluster.state()["completedapps"], "the application")
    assert [(app["id"], app["state"]) for app in completed] == [(application["id"], "FINISHED")]


def test_a_job_outlives_its_workers_crash_and_upgrade(make_cluster, spark):
    cluster = make_cluster(spark).start(workers=0)
    worker = ScriptedWorker(cluster)
    worker.start()
    job = Job(cluster, {"spark.cores.max": "1"})
    pids = job.compute(executors=1)

    worker.kill()
    assert job.compute(executors=1) == pids
    worker.start()
    assert job.compute(executors=1) == pids

    replaced = worker.pid()
    worker.run("restart-worker.sh")
    assert worker.pid() != replaced
    assert job.compute(executors=1) == pids
    assert [attempt["pid"] for attempt in job.record()["attempts"]] == [pids.driver]

    worker.kill()
    job.order("exit 7")
    cluster.wait_until(lambda: not is_alive(pids.driver), "the driver to exit", JVM_DEADLINE)
    worker.start()
    cluster.wait_for_driver(job.id, "FAILED")
    assert job.record()["exit_code"] == 7
    cluster.wait_until(lambda: not any(map(is_alive, pids.executors)), "the executor to end")
    scratch = cluster.root / "scratch"
    cluster.wait_until(lambda: not files_under(scratch), "empty scratch")
    worker.run("stop-worker.sh")

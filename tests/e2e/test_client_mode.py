"""Stock spark-submit runs PySpark in client mode. Each class shares one cluster and one driver,
and its tests run in order."""

import contextlib
import itertools
import json
import selectors
import socket
import struct
import threading
from pathlib import Path

import pytest

from harness import is_alive, request
from harness.waiting import DEADLINE, JVM_DEADLINE

JOB = Path(__file__).parent / "jobs/on_request.py"
COUNT = 1000
SUMS = [sum(n * n for n in range(first, COUNT + 1, 2)) for first in (2, 1)]
NO_LOCALE = {"LANG": None}


class Driver:
    """The test's end of jobs/on_request.py."""

    def __init__(self, cluster, *options, settings):
        self.cluster = cluster
        self._folder = cluster.folder("requests")
        self._numbers = itertools.count()
        confs = [word for item in settings.items() for word in ("--conf", "=".join(item))]
        submit = cluster.spark.program("spark-submit")
        self.process = cluster.spawn(submit, *options, *confs, JOB, self._folder)

    def wait_until(self, probe, what):
        def probe_while_running():
            assert self.process.running, self.process.stdout + self.process.stderr[-6000:]
            return probe()

        return self.cluster.wait_until(probe_while_running, what, JVM_DEADLINE)

    def request(self, *call):
        """Returns a function that waits for the answer."""
        answer = self._folder / f"{next(self._numbers)}.answer"
        (self._folder / "next").write_text(json.dumps(call))
        (self._folder / "next").rename(answer.with_suffix(".json"))
        return lambda: self.wait_until(answer.exists, call[0]) and json.loads(answer.read_text())

    def executors(self):
        """As the workers list them."""
        return [e for worker in self.cluster.workers if worker.running for e in executors(worker)]

    def stop(self):
        self.request("stop")
        self.process.wait(JVM_DEADLINE).check()
        [application] = self.cluster.wait_until(
            lambda: self.cluster.state()["completedapps"], "the application to end"
        )
        assert application["state"] == "FINISHED"
        self.cluster.wait_until(lambda: not self.executors(), "its executors to end")


def executors(worker):
    return request(worker.ui_port, "/json/").json()["executors"]


class HeldJob:
    """A job with a shuffle, whose two map tasks run until finish()."""

    def __init__(self, driver, name):
        self._driver = driver
        self._gate = driver.cluster.folder(name)
        self._answer = driver.request("sum_of_squares", COUNT, str(self._gate))

    def wait_for_executors(self, count):
        """The working folders of the executors that have had a task, in order of id."""

        def folders():
            notes = sorted(self._gate.glob("executor-*"))
            found = [Path(text) for note in notes if (text := note.read_text())]
            return found if len(found) >= count else None

        return self._driver.wait_until(folders, f"tasks on {count} executors")

    def finish(self):
        (self._gate / "open").touch()
        return self._answer()


def executor_jvm(cluster, folder):
    [jvm] = [p for p in cluster.processes("java") if p.cwd() == str(folder)]
    return jvm


class TestFixedExecutors:
    FILE = "dé jà vu.txt"

    @pytest.fixture(scope="class")
    def driver(self, module_cluster, spark):
        """It knows the master by an alias. The workers have no locale."""
        cluster = module_cluster(spark)
        cluster.master.settings["spark.worker.timeout"] = "8s"
        cluster.start(workers=0)
        for _ in range(2):
            cluster.add_worker(cores=1, env=NO_LOCALE)
        (cluster.root / "hosts").write_text(f"127.0.0.1 localhost alias {socket.gethostname()}\n")
        (cluster.root / self.FILE).write_text("déjà", encoding="utf-8")
        options = ["--master", f"spark://alias:{cluster.master.port}", "--files", self.FILE]
        options += ["--driver-java-options", f"-Djdk.net.hosts.file={cluster.root}/hosts"]
        driver = Driver(cluster, *options, settings={})
        yield driver
        driver.stop()

    def test_a_shuffle_runs_on_two_workers(self, driver):
        job = HeldJob(driver, "shuffle")
        work_folders = {folder.parents[1] for folder in job.wait_for_executors(2)}
        assert work_folders == {worker.folder for worker in driver.cluster.workers}
        assert job.finish() == SUMS

    def test_a_file_with_an_accent_reaches_a_worker_without_a_locale(self, driver):
        assert driver.request("shipped_file", self.FILE)() == ["déjà"]

    def test_a_bad_frame_closes_only_its_own_connection(self, driver):
        job = HeldJob(driver, "bad-frames")
        job.wait_for_executors(2)
        frames = {
            "a Spark frame of 8388609 bytes is over the limit of 8 MiB": struct.pack(">q", 8388609),
            "a Spark frame has type 6, which is not an RPC type": struct.pack(">qb", 100, 6),
            "not a Java object stream": struct.pack(">qbi8s", 21, 9, 8, b"\0\0\0\0text"),
        }
        daemons = [driver.cluster.master, driver.cluster.workers[0]]
        for daemon, (cause, frame) in itertools.product(daemons, frames.items()):
            with socket.create_connection(("127.0.0.1", daemon.port), DEADLINE) as connection:
                connection.sendall(frame)
                assert connection.recv(1) == b""
            daemon.wait_for_log(cause)
        assert job.finish() == SUMS
        assert driver.cluster.master.log.count("Closing the connection") == len(frames)
        assert "Master has changed" not in driver.process.stderr

    def test_a_killed_executor_is_replaced(self, driver):
        job = HeldJob(driver, "killed-executor")
        victim, _ = job.wait_for_executors(2)
        executor_jvm(driver.cluster, victim).kill()
        replacement = job.wait_for_executors(3)[-1]
        assert replacement.parent == victim.parent
        assert job.finish() == SUMS
        assert f"/{victim.name} is now EXITED" in driver.process.stderr
        assert "ended by signal 9" in driver.process.stderr

    def test_the_executor_of_a_killed_worker_is_reported_lost(self, driver):
        job = HeldJob(driver, "killed-worker")
        folder, _ = job.wait_for_executors(2)
        [worker] = [w for w in driver.cluster.workers if w.folder in folder.parents]
        worker.kill()
        driver.process.wait_for_output(f"/{folder.name} is now LOST", JVM_DEADLINE)
        driver.process.wait_for_output("Master removed worker")
        assert job.finish() == SUMS


@contextlib.contextmanager
def ipv6_forwarder(target_port):
    """Forwards a port of [::1], which it yields, to one of 127.0.0.1."""

    def forward(selector):
        while not stopping.is_set():
            for key, _ in selector.select(0.1):
                if key.fileobj is listener:
                    near = listener.accept()[0]
                    far = socket.create_connection(("127.0.0.1", target_port))
                    selector.register(sockets.enter_context(near), selectors.EVENT_READ, far)
                    selector.register(sockets.enter_context(far), selectors.EVENT_READ, near)
                    continue
                with contextlib.suppress(OSError):
                    if data := key.fileobj.recv(65536):
                        key.data.sendall(data)
                        continue
                    key.data.shutdown(socket.SHUT_WR)
                selector.unregister(key.fileobj)

    stopping = threading.Event()
    with contextlib.ExitStack() as sockets:
        listener = sockets.enter_context(socket.create_server(("::1", 0), family=socket.AF_INET6))
        selector = sockets.enter_context(selectors.DefaultSelector())
        selector.register(listener, selectors.EVENT_READ)
        thread = threading.Thread(target=forward, args=[selector])
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            stopping.set()
            thread.join()


class TestDynamicAllocation:
    SETTINGS = {
        "spark.executor.cores": "1",
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.executorIdleTimeout": "1s",
        "spark.dynamicAllocation.schedulerBacklogTimeout": "1s",
        "spark.dynamicAllocation.shuffleTracking.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.timeout": "1s",
    }

    @pytest.fixture(scope="class")
    def driver(self, module_cluster, spark):
        """It reaches the master over IPv6, through a forwarder. One of two workers has GPUs."""
        cluster = module_cluster(spark).start(workers=1, cores=1)
        gpus = {"id": {"componentName": "spark.worker", "resourceName": "gpu"}}
        (cluster.root / "gpus").write_text(json.dumps([gpus | {"addresses": ["7", "8", "9"]}]))
        settings = {
            "spark.worker.resource.gpu.amount": "3",
            "spark.worker.resourcesFile": str(cluster.root / "gpus"),
        }
        cluster.add_worker(cores=1, settings=settings)
        with ipv6_forwarder(cluster.master.port) as port:
            driver = Driver(cluster, "--master", f"spark://[::1]:{port}", settings=self.SETTINGS)
            yield driver
            driver.stop()

    def test_executors_grow_and_shrink(self, driver):
        driver.wait_until(lambda: driver.cluster.state()["activeapps"], "the registration")
        assert driver.executors() == []
        job = HeldJob(driver, "growth")
        jvms = [executor_jvm(driver.cluster, folder) for folder in job.wait_for_executors(2)]
        assert job.finish() == SUMS
        driver.wait_until(lambda: driver.cluster.state()["coresused"] == 0, "idle executors to go")
        assert not any(is_alive(jvm.pid) for jvm in jvms)

    def test_a_resource_profile_gets_its_memory_and_gpus(self, driver):
        assert driver.request("gpus_of_a_task", 2, "600m")() == {"0": "7", "1": "8"}
        logs = driver.cluster.workers[1].folder.glob("app-*/*/stderr")
        assert any('"-Xmx600M"' in log.read_text() for log in logs)

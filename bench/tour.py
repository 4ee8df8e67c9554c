"""Every request that a user can time, through each interface, on a small and a large cluster."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from contenders import Contender, Kindling
from generator import Fleet
from harness import request
from harness.process import Argument
from harness.waiting import JVM_DEADLINE
from load import submit_many
from report import Figure
from scale import EXECUTORS_EACH, scaled
from scenarios import FULL, Sizes, millis_of, time_command

TOO_LARGE = {"spark.driver.cores": "17"}  # for simulated workers too
ROUNDS = 7
RPC_ROUNDS = 300  # of which the first half warms up the client's JVM


class Tour:
    """The cluster as it is now. A request that does not succeed fails the run."""

    def __init__(self, cluster: Contender, sizes: Sizes, label: str) -> None:
        self.cluster, self.label = cluster, label
        self.rounds = ROUNDS if sizes is FULL else 1
        self.rpc_rounds = RPC_ROUNDS if sizes is FULL else 2

    def figure(self, name: str, measure: Callable[[], float]) -> Figure:
        return Figure(f"{self.label}: {name}", "ms", [measure() for _ in range(self.rounds)])

    def new_driver(self) -> str:
        return self.cluster.submit(properties=TOO_LARGE)

    def http(self, line: str, port: int, body: dict[str, object] | None = None) -> Figure:
        """ID stands for a driver that has just joined the queue."""
        method, path = line.split()

        def measure() -> float:
            target = path.replace("ID", self.new_driver()) if "ID" in path else path

            def send() -> None:
                reply = request(port, target, method, body)
                assert reply.status < 300, reply.text

            return millis_of(send)

        return self.figure(f"`{line}`", measure)

    def command(self, line: str, names: dict[str, str] = {}) -> Figure:
        def measure() -> float:
            copy = self.cluster.root / "copy"
            meanings = {"ID": self.new_driver(), "COPY": str(copy), **names}
            words: list[Argument] = [meanings.get(word, word) for word in line.split()]
            millis = time_command(
                self.cluster, self.cluster.installation.program("kindling"), *words
            )
            self.cluster.spawned[-1].stdout_path.unlink()
            shutil.rmtree(copy, ignore_errors=True)
            return millis

        return self.figure(f"`kindling {line}`", measure)

    def sparks_interfaces(self) -> Iterator[Figure]:
        cluster = self.cluster
        jar = cluster.spark.compile(Path(__file__).with_name("SparkRpcClient.java"))
        client = ["java", "-cp", f"{jar}:{cluster.spark.home}/jars/*", "SparkRpcClient"]
        arguments = map(
            str, (cluster.master.port, TOO_LARGE["spark.driver.cores"], self.rpc_rounds)
        )
        lines = cluster.run(*client, *arguments, timeout=JVM_DEADLINE).check().stdout.splitlines()
        columns = zip(*(map(float, line.split()) for line in lines[self.rpc_rounds // 2 :]))
        for name, samples in zip(("submit", "status", "kill"), columns, strict=True):
            yield Figure(f"{self.label}: {name} by Spark's RPC", "ms", samples)
        body = cluster.submission(properties=TOO_LARGE)
        yield self.http("POST /v1/submissions/create", cluster.rest_port, body)
        yield self.http("GET /v1/submissions/status/ID", cluster.rest_port)
        yield self.http("POST /v1/submissions/kill/ID", cluster.rest_port)
        yield self.http("GET /json/", cluster.master.ui_port)
        yield self.http("GET /metrics/master/json/", cluster.master.ui_port)

    def own_interfaces(self) -> Iterator[Figure]:
        master, port = self.cluster.master, self.cluster.rest_port
        for path in (
            "cluster workers demand queues history events overview overview/map drivers drivers/ID"
            " drivers?state=RUNNING drivers/ID/reasons?workers applications browse/drivers?q=7"
        ).split():
            yield self.http(f"GET /api/v1/{path}", port)
        job: dict[str, object] = {"app_resource": "file:/job.jar", "main_class": "Job"}
        yield self.http("POST /api/v1/dry-run", port, job)
        yield self.http("GET /metrics", master.ui_port)
        names = {
            "WORKER": request(port, "/api/v1/workers?limit=1").json()["workers"][0]["id"],
            "STATE": str(master.folder),
        }
        for line in (
            "status, status ID, why ID, why ID --workers, kill ID, ls -n 20, ls, ls --json,"
            " ls --state running, workers, queues, events, drain WORKER, undrain WORKER,"
            " state backup COPY --from STATE"
        ).split(", "):
            yield self.command(line, names)


def tour(cluster: Contender, sizes: Sizes) -> Iterator[Figure]:
    """Each request by Spark's RPC, REST, the native API and the command line, at three sizes"""
    cluster.bring_up()
    submit_many(cluster, 13, properties=TOO_LARGE)
    small = Tour(cluster, sizes, "Small")
    yield from small.sparks_interfaces()
    if isinstance(cluster, Kindling):
        yield from small.own_interfaces()
    submit_many(cluster, scaled(2300, sizes), properties=TOO_LARGE)
    yield from Tour(cluster, sizes, "Medium").sparks_interfaces()
    if not isinstance(cluster, Kindling):
        return
    with closing(Fleet(cluster)) as load:
        load.do(f"join {scaled(7300, sizes)}")
        load.do(f"run {scaled(370, sizes)} {EXECUTORS_EACH}")
        submit_many(cluster, scaled(170_000, sizes), properties=TOO_LARGE)
        large = Tour(cluster, sizes, "Large")
        yield from large.sparks_interfaces()
        yield from large.own_interfaces()
        cluster.master.kill()

"""How soon real drivers and executors get going, and that they lose no speed later."""

import time
from collections.abc import Iterator
from pathlib import Path

from contenders import Contender
from harness import request
from harness.installation import SOURCE
from harness.waiting import JVM_DEADLINE
from report import Figure
from scenarios import FULL, Sizes

JOBS = Path(__file__).parent / "jobs"
# Spark's defaults, in place of the small ones that the tests have.
PROPERTIES = {"spark.ui.enabled": "true", "spark.executor.memory": "1g", "spark.cores.max": "2"}


def run_in_cluster(cluster: Contender, source: Path, *arguments: str) -> tuple[float, str]:
    """The seconds from REST create until FINISHED, and the driver's output."""
    jar = cluster.spark.compile(source).as_uri()
    properties = {"spark.master": cluster.url, "spark.app.name": source.stem, "spark.jars": jar}
    body = {
        "action": "CreateSubmissionRequest",
        "clientSparkVersion": cluster.spark.version,
        "appResource": jar,
        "mainClass": source.stem,
        "appArgs": arguments,
        "environmentVariables": {},
        "sparkProperties": PROPERTIES | properties | {"spark.sql.shuffle.partitions": "4"},
    }
    began = time.monotonic()
    reply = request(cluster.rest_port, "/v1/submissions/create", "POST", body).json()
    cluster.wait_for_driver(reply["submissionId"], "FINISHED", JVM_DEADLINE)
    seconds = time.monotonic() - began
    return seconds, (cluster.worker.folder / reply["submissionId"] / "stdout").read_text()


def small_job(cluster: Contender) -> float:
    seconds, stdout = run_in_cluster(cluster, SOURCE / "tests/e2e/jobs/SumOfSquares.java", "10")
    assert stdout.endswith(": even 220, odd 165\n"), stdout
    return seconds


def first_executor(cluster: Contender) -> float:
    settings = [word for key, value in PROPERTIES.items() for word in ("-c", f"{key}={value}")]
    jar = cluster.spark.compile(JOBS / "FirstExecutor.java")
    stdout = cluster.spark_submit(*settings, "--class", "FirstExecutor", jar).check().stdout
    application_id, added_ms = stdout.split()
    state = cluster.state()
    applications = {each["id"]: each for each in state["activeapps"] + state["completedapps"]}
    return (int(added_ms) - int(applications[application_id]["starttime"])) / 1e3


def jvm(cluster: Contender, sizes: Sizes) -> Iterator[Figure]:
    """A small real job in cluster mode, and the first executor in client mode"""
    cluster.bring_up()
    yield Figure("A small job in cluster mode, as a worker's first", "s", [small_job(cluster)])
    cluster.finish_learning("org/apache/spark/SparkContext")
    rounds = 7 if sizes is FULL else 1
    samples = [small_job(cluster) for _ in range(rounds)]
    yield Figure("The same on a worker that has run one before", "s", samples)
    samples = [first_executor(cluster) for _ in range(rounds)]
    yield Figure("Client mode, from registration until an executor is ready", "s", samples)


def steady(cluster: Contender, sizes: Sizes) -> Iterator[Figure]:
    """The speed of SQL queries in the second half of a job of 70 seconds"""
    cluster.bring_up()
    run_in_cluster(cluster, JOBS / "Queries.java", "0")
    cluster.finish_learning("org/apache/spark/sql/catalyst/analysis/Analyzer")
    _, stdout = run_in_cluster(cluster, JOBS / "Queries.java", "70" if sizes == FULL else "0")
    rounds = [[float(word) for word in line.split()] for line in stdout.splitlines()]
    late = rounds[len(rounds) // 2 :]
    yield Figure("The first query of a SQL job", "ms", [rounds[0][0]])
    yield Figure("A query in the second half of a long job", "ms", [each[0] for each in late])
    yield Figure("The CPU time of its tasks", "ms", [each[1] for each in late])

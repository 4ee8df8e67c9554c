"""What people run on Spark: SQL, Structured Streaming and ML, each checked by its answer."""

import os
import signal
from pathlib import Path

import pytest

from harness import request
from harness.waiting import JVM_DEADLINE

pytestmark = pytest.mark.long

JOBS = Path(__file__).parent / "jobs"

SETTINGS = {
    "spark.cores.max": "2",
    # The snappy-java of Spark 4.1 cannot load on a host that has musl beside glibc.
    "spark.sql.parquet.compression.codec": "zstd",
}


@pytest.fixture
def cluster(make_cluster, spark):
    made = make_cluster(spark)
    with (made.conf / "spark-defaults.conf").open("a") as file:
        file.writelines(f"{key} {value}\n" for key, value in SETTINGS.items())
    return made.start()


def test_parquet_is_written_and_joined_and_spark_sql_reads_it(cluster):
    tables = cluster.folder("tables")
    done = cluster.spark_submit(JOBS / "parquet_join.py", tables).check()
    totals = [sum(n for n in range(10_000) if n % 100 % 3 == region) for region in range(3)]
    assert f"spark={cluster.spark.version} totals={totals}\n" in done.stdout

    query = f"SELECT region, count(*) FROM parquet.`{tables}/customers` GROUP BY 1 ORDER BY 1"
    done = cluster.run(cluster.spark.program("spark-sql"), "-e", query, timeout=JVM_DEADLINE)
    assert "0\t34\n1\t33\n2\t33\n" in done.check().stdout
    cluster.wait_until(lambda: len(cluster.state()["completedapps"]) == 2, "both applications")


def test_a_pipeline_is_fitted_saved_and_loaded_in_cluster_mode(cluster):
    job = [JOBS / "regression.py", cluster.folder("models")]
    done = cluster.kindling(
        "submit", "--deploy-mode", "cluster", "--follow", *job, timeout=JVM_DEADLINE
    )
    assert f"spark={cluster.spark.version} prediction=175.000\n" in done.check().stdout


def test_a_supervised_stream_keeps_its_sum_through_the_death_of_master_and_driver(cluster):
    inbox = cluster.folder("stream/in")
    job = [JOBS / "running_sum.py", inbox.parent]
    submitted = cluster.kindling("submit", "--deploy-mode", "cluster", "--supervise", *job)
    driver_id = submitted.check().stdout.strip()
    stdout = cluster.workers[0].folder / driver_id / "stdout"

    def add_hundred_numbers(last):
        draft = cluster.root / "draft"
        draft.write_text("".join(f"{number}\n" for number in range(last - 99, last + 1)))
        draft.rename(inbox / f"{last}.csv")
        report = f"rows={last} sum={sum(range(last + 1))}\n"
        cluster.wait_until(
            lambda: stdout.exists() and report in stdout.read_text(), report, JVM_DEADLINE
        )

    def attempts():
        return request(cluster.rest_port, f"/api/v1/drivers/{driver_id}").json()["attempts"]

    add_hundred_numbers(100)
    cluster.master.restart()
    add_hundred_numbers(200)
    [first] = attempts()

    # The batch of this file is committed, so only the checkpoint has its numbers from here on.
    (inbox / "100.csv").unlink()
    os.kill(first["pid"], signal.SIGKILL)
    add_hundred_numbers(300)
    assert [attempt["state"] for attempt in attempts()] == ["EXITED", "RUNNING"]
    cluster.kill_driver(driver_id)
    cluster.wait_for_driver(driver_id, "KILLED")

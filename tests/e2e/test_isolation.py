"""Control groups and measurements. The cases that need groups use the machine's cgroup v1, and are
skipped where the user may make none; tests/host covers v2's files."""

import os
import signal
from pathlib import Path

import psutil
import pytest

from harness import starts
from harness.openapi import Checked

MIB = 1 << 20


def groups_of(pid):
    """The folder of each v1 controller that Kindling uses."""
    lines = (line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines())
    return {
        name: Path(f"/sys/fs/cgroup/{name}{path}")
        for _, names, path in lines
        for name in set(names.split(",")) & {"cpu", "cpuacct", "memory"}
    }


OWN = groups_of(os.getpid())
needs_groups = pytest.mark.skipif(
    len(OWN) < 3 or not all(os.access(folder, os.W_OK) for folder in OWN.values()),
    reason="this user may make no groups in cgroup v1",
)


def ending(cluster, driver_id):
    driver = Checked(cluster.rest_port).call("GET", f"/drivers/{driver_id}?wait=60s")
    return driver["attempts"][-1]["exit"]


@pytest.mark.parametrize("cgroups", [pytest.param("true", marks=needs_groups), "false"])
def test_cpu_and_peak_memory_of_the_whole_tree_are_kept(make_cluster, cgroups):
    cluster = make_cluster(settings={"spark.kindling.worker.cgroups": cgroups}).start()
    done = cluster.root / "done"
    child = ["fork", "fill=40", "spin=200", f"record={done}", "end"]
    driver_id = cluster.submit(*child, f"await={done}")
    measured = ending(cluster, driver_id)
    assert 200 <= measured["cpu_ms"] < 5000
    assert 40 * MIB <= measured["peak_memory_bytes"] < 60 * MIB
    assert cluster.workers[0].log.count("without control groups") == (cgroups == "false")
    cluster.master.restart()
    assert ending(cluster, driver_id) == measured
    assert "PEAK" in cluster.kindling("status", driver_id).check().stdout


@needs_groups
@pytest.mark.parametrize("victim", ["job", "shim"])
def test_a_job_is_weighed_by_its_cores_in_groups_that_go_with_it(cluster, victim):
    record = cluster.root / "starts"
    steps = ["fill=300", f"record={record}", "hang"]  # memory makes it slow to die
    driver_id = cluster.submit(*steps, properties={"spark.driver.cores": "3"})
    (start,) = cluster.wait_until(lambda: starts(record), "the driver")
    groups = groups_of(start.pid)
    assert {name: folder.parent for name, folder in groups.items()} == OWN
    assert (groups["cpu"] / "cpu.shares").read_text() == "3072\n"
    assert int((groups["memory"] / "memory.limit_in_bytes").read_text()) > 1 << 60

    cluster.workers[0].restart(signal.SIGUSR2)
    job = psutil.Process(start.pid)
    (job if victim == "job" else job.parent()).kill()
    assert ending(cluster, driver_id)["out_of_memory"] is False
    assert not any(folder.exists() for folder in groups.values())


@needs_groups
def test_a_job_over_its_memory_limit_is_killed_and_told_why(make_cluster):
    cluster = make_cluster(settings={"spark.kindling.worker.memoryLimits": "true"}).start()
    overhead = {"spark.driver.memoryOverhead": "16m"}  # beside a heap of 64m
    assert ending(cluster, cluster.submit("fill=70", properties=overhead))["code"] == 0
    driver_id = cluster.submit("fill=100", properties=overhead)
    killed = ending(cluster, driver_id)
    assert (killed["signal"], killed["out_of_memory"]) == (9, True)
    told = cluster.kindling("wait", driver_id)
    assert "out of memory" in told.stderr and "Its limit is 80 MiB" in told.stderr

"""Jobs that name files on a mount that never answers, as when an NFS server is away."""

from signal import SIGTERM, SIGUSR2

import pytest

from harness import request

# Nobody reads from the device, so every access waits until the holder dies.
MOUNT = """exec 3<>/dev/fuse
mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 hung "$0"
echo mounted
exec sleep 900"""


@pytest.fixture
def cluster(make_cluster):
    """Its worker sees such a mount at hung/, and nothing else does."""
    cluster = make_cluster().start(workers=0)
    holder = cluster.spawn("unshare", "--mount", "sh", "-ec", MOUNT, cluster.folder("hung"))
    holder.wait_for_output("mounted")
    worker = cluster.new_worker(cores=32)
    worker.command[:0] = ["nsenter", f"--target={holder.pid}", "--mount"]
    assert worker.start() == "registered"
    return cluster


def await_explanation(cluster, driver, words):
    cluster.wait_until(lambda: words in cluster.kindling("why", driver).stdout, words)


def test_jobs_that_wait_for_the_mount_say_so_and_hold_up_no_other(cluster):
    hung = cluster.root / "hung"
    # More files than the worker usually has threads.
    files = {"spark.files": ",".join(f"file:{hung}/data-{n}" for n in range(4))}
    stuck = [cluster.submit(properties=files) for _ in range(20)]
    body = cluster.submission() | {"environmentVariables": {"JAVA_HOME": f"{hung}/jdk"}}
    reply = request(cluster.rest_port, "/v1/submissions/create", "POST", body)
    stuck.append(reply.json()["submissionId"])
    await_explanation(cluster, stuck[-2], "is fetching data-0")
    await_explanation(cluster, stuck[-1], "no answer from the file system of JAVA_HOME")

    cluster.wait_for_driver(cluster.submit(), "FINISHED")
    for driver in stuck:
        cluster.kill_driver(driver)
        cluster.wait_for_driver(driver, "KILLED")
    cluster.wait_for_driver(cluster.submit(), "FINISHED")
    assert cluster.workers[0].stop(SIGTERM) == 0


def test_a_worker_that_waits_for_the_mount_can_be_restarted(cluster):
    (worker,) = cluster.workers
    go = cluster.root / "go"
    running = cluster.submit(f"await={go}")
    stuck = cluster.submit(properties={"spark.files": f"file:{cluster.root}/hung/data"})
    await_explanation(cluster, stuck, "is fetching data")

    assert worker.stop(SIGUSR2) == 0
    assert "A file system may be hanging" in worker.log
    worker.command[:3] = []  # the mount is gone
    (cluster.root / "hung/data").touch()
    assert worker.start() == "registered"
    go.touch()
    for driver in (running, stuck):
        cluster.wait_for_driver(driver, "FINISHED")

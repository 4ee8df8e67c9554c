"""An hour of work that comes and goes, to show whether anything grows. Runs only by name."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import psutil

from contenders import Contender, Kindling
from generator import Fleet
from harness import request
from harness.sandbox import HOST
from load import submit_many
from report import Figure
from scenarios import FULL, Sizes

ON_THE_REAL_WORKER = {"spark.executorEnv.KINDLING_CONSTRAINTS": f"host={HOST}"}
# By default a job's logs are kept for a week, so an hour would show them pile up.
SHORT_RETENTION = {"spark.worker.cleanup.appDataTtl": "60", "spark.worker.cleanup.interval": "20"}


def megabytes_in(folder: Path) -> float:
    size = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            size += path.lstat().st_blocks * 512
    return size / 1e6


def one_round(cluster: Contender, load: Fleet) -> None:
    load.do("run 2 20")
    load.do("finish")
    load.do("replace 1")
    submit_many(cluster, 5)
    driver_id = cluster.submit("print=hello", properties=ON_THE_REAL_WORKER)
    cluster.wait_for_driver(driver_id, "FINISHED")
    assert cluster.kindling("logs", driver_id).check().stdout == "hello\n"
    assert request(cluster.master.ui_port, "/json/").status == 200


def churn(cluster: Contender, sizes: Sizes) -> Iterator[Figure]:
    """Memory, descriptors and disk through an hour of work; not run unless named"""
    if not isinstance(cluster, Kindling):
        return
    third = 1200 if sizes is FULL else 2  # seconds; in the first, the retained history fills up
    cluster.worker.settings |= SHORT_RETENTION
    cluster.bring_up()
    samples: dict[tuple[str, str], list[list[float]]] = defaultdict(lambda: [[], [], []])
    with contextlib.closing(Fleet(cluster)) as load:
        load.do("join 200")
        began = time.monotonic()
        for second in range(3 * third):
            time.sleep(max(0, began + second - time.monotonic()))
            one_round(cluster, load)
            if second % max(third // 40, 1) != 0:
                continue
            for role, daemon in (("master", cluster.master), ("worker", cluster.worker)):
                process, part = psutil.Process(daemon.pid), second // third
                samples[f"{role}'s memory", "MB"][part].append(process.memory_info().rss / 1e6)
                samples[f"{role}'s descriptors", "open"][part].append(process.num_fds())
                samples[f"{role}'s disk", "MB"][part].append(megabytes_in(daemon.folder))
    for (name, unit), (_, middle, last) in samples.items():
        before = Figure("the 20 before", unit, middle)
        yield Figure(f"The {name} in the last 20 minutes of churn", unit, last, beside=before)

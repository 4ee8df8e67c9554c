"""Scenarios with many workers, executors or waiting drivers."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import psutil

from contenders import Contender, Kindling
from generator import Fleet
from harness import request
from load import submit_many
from report import Figure
from scenarios import FITS_NO_WORKER, FULL, Sizes, millis_of

EXECUTORS_EACH = 100


def scaled(count: int, sizes: Sizes) -> int:
    return count if sizes is FULL else count // 100


def cpu_seconds(cluster: Contender) -> float:
    """Of the master, with all its threads. The number is Linux's CPU clock of that process."""
    return time.clock_gettime((~cluster.master.pid << 3) | 2)


def cpu_seconds_of(cluster: Contender, action: Callable[[], object]) -> float:
    before = cpu_seconds(cluster)
    action()
    return cpu_seconds(cluster) - before


def megabytes(cluster: Contender) -> float:
    return float(psutil.Process(cluster.master.pid).memory_info().rss / 1e6)


def total(cluster: Contender, name: str) -> int:
    return int(request(cluster.master.ui_port, f"/json/{name}").json()[name])


def backlog(cluster: Contender, sizes: Sizes) -> Iterator[Figure]:
    """The master's CPU and memory as its queue grows"""
    cluster.bring_up()
    depths = [10_000, 100_000, 1_000_000] if isinstance(cluster, Kindling) else [10_000]
    queued = 0
    for depth in (scaled(depth, sizes) for depth in depths):
        count, queued = depth - queued, depth
        seconds = cpu_seconds_of(
            cluster, lambda: submit_many(cluster, count, properties=FITS_NO_WORKER)
        )
        name = f"Master CPU for each submission, up to {depth:,} queued"
        yield Figure(name, "µs", [seconds / count * 1e6])
        yield Figure(f"Master memory with {depth:,} queued", "MB", [megabytes(cluster)])
    cluster.master.kill()


def workers(cluster: Contender, sizes: Sizes) -> Iterator[Figure]:
    """The master's CPU and memory for 5,000 simulated workers"""
    cluster.bring_up()
    count = scaled(5000, sizes)
    time.sleep(sizes.settling_seconds)  # a JVM goes on compiling for a moment
    before = cpu_seconds(cluster)
    if isinstance(cluster, Kindling):
        fleet = Fleet(cluster)
        fleet.do(f"join {count}")
    else:
        jar = cluster.spark.compile(Path(__file__).with_name("StockWorkers.java"))
        class_path = f"{jar}:{cluster.spark.home}/jars/*"
        cluster.spawn(
            "java", "-cp", class_path, "StockWorkers", str(cluster.master.port), str(count)
        )
        # Its log is cheaper for the master than /json would be.
        cluster.wait_until(
            lambda: cluster.master.log.count("Registering worker") > count, "the workers", 300
        )
    seconds = cpu_seconds(cluster) - before
    yield Figure(f"Master CPU to register {count:,} workers", "s", [seconds])
    yield Figure(f"Master memory with {count:,} workers", "MB", [megabytes(cluster)])
    assert total(cluster, "aliveworkers") == count + 1


def fleet(cluster: Contender, sizes: Sizes) -> Iterator[Figure]:
    """1,000 to 19,000 simulated workers: idle CPU, placement, memory and a restart"""
    if not isinstance(cluster, Kindling):
        return
    cluster.master.start()
    joined = 0
    with closing(Fleet(cluster)) as load:
        for count in (scaled(count, sizes) for count in (1000, 10_000, 19_000)):
            load.do(f"join {count - joined}")
            joined = count
            yield from measure_fleet(cluster, sizes, load, count)


def restart(cluster: Contender, load: Fleet) -> None:
    load.begin("rejoin")
    cluster.master.restart()
    load.wait()


def measure_fleet(cluster: Contender, sizes: Sizes, load: Fleet, count: int) -> Iterator[Figure]:
    name = f"{count:,} workers:"
    window = 15 * sizes.settling_seconds + 0.01  # in which each sends one heartbeat
    idle = cpu_seconds_of(cluster, lambda: time.sleep(window))
    yield Figure(f"{name} master CPU when idle", "% of a core", [100 * idle / window])

    applications = max(count * 5 // EXECUTORS_EACH, 1)
    executors = applications * EXECUTORS_EACH
    rates, restarts, memory = [], [], []
    for _ in range(sizes.least_rounds):
        millis = millis_of(lambda: load.do(f"run {applications} {EXECUTORS_EACH}"))
        assert total(cluster, "coresused") == executors
        rates.append(executors / millis * 1e3)
        memory.append(megabytes(cluster))
        restarts.append(millis_of(lambda: restart(cluster, load)))
        assert total(cluster, "aliveworkers") == count
        load.do("finish")
    yield Figure(f"{name} placing {executors:,} executors, durably", "executors/s", rates)
    yield Figure(f"{name} master memory with those executors", "MB", memory)
    yield Figure(f"{name} from `kill -9` until all have registered again", "ms", restarts)


SCALE: dict[str, Callable[[Contender, Sizes], Iterator[Figure]]] = {
    scenario.__name__: scenario for scenario in (backlog, workers, fleet)
}

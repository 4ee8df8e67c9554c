"""A supervised driver under a real worker or master that hangs."""

from signal import Signals

import pytest

from harness import is_alive, starts

LEASE = {"spark.worker.timeout": "4"}


class SupervisedDriver:
    """Every copy takes one file lock, so a second live copy would leave a mark."""

    def __init__(self, cluster, properties={}):
        self.cluster = cluster
        self.record = cluster.root / "record"
        self.finish = cluster.root / "finish"
        steps = [f"lock={cluster.root / 'lock'}", "ignore=15", f"record={self.record}"]
        self.id = cluster.submit(
            *steps,
            f"await={self.finish}",
            properties={"spark.driver.supervise": "true", **properties},
        )

    def wait_for_copy(self, number):
        return self.cluster.wait_until(lambda: starts(self.record)[number - 1 :], "a copy")[0]

    def finish_alone(self):
        self.finish.touch()
        self.cluster.wait_for_driver(self.id, "FINISHED")
        assert not (self.cluster.root / "lock.clash").exists()
        assert {start.driver_id for start in starts(self.record)} == {self.id}


@pytest.fixture
def cluster(make_cluster):
    """The master sets the lease. On a worker, that setting only leaves it 2 s to register."""
    made = make_cluster()
    made.master.settings |= LEASE
    return made.start()


def test_the_driver_of_a_stopped_worker_is_gone_before_its_replacement_starts(cluster):
    driver = SupervisedDriver(cluster)
    first = driver.wait_for_copy(1)
    cluster.add_worker()
    cluster.workers[0].signal(Signals.SIGSTOP)

    second = driver.wait_for_copy(2)
    assert not is_alive(first.pid)
    assert second.attempt > first.attempt

    cluster.workers[0].signal(Signals.SIGCONT)
    cluster.wait_until(lambda: cluster.state()["aliveworkers"] == 2, "the worker to return")
    driver.finish_alone()


def test_a_master_stopped_past_the_lease_relaunches_one_copy(cluster):
    cluster.add_worker()
    driver = SupervisedDriver(cluster)
    first = driver.wait_for_copy(1)
    cluster.master.signal(Signals.SIGSTOP)
    cluster.wait_until(lambda: not is_alive(first.pid), "the lease to end the driver")
    assert starts(driver.record) == [first]

    cluster.master.signal(Signals.SIGCONT)
    assert driver.wait_for_copy(2).attempt > first.attempt
    driver.finish_alone()


def test_a_driver_that_keeps_running_on_disconnect_is_not_replaced(cluster):
    driver = SupervisedDriver(cluster, {"spark.kindling.driver.onDisconnect": "keep"})
    first = driver.wait_for_copy(1)
    cluster.add_worker()
    cluster.workers[0].signal(Signals.SIGSTOP)
    cluster.wait_until(
        lambda: "DEAD" in [worker["state"] for worker in cluster.state()["workers"]],
        "the worker to time out",
    )
    cluster.workers[0].signal(Signals.SIGCONT)
    cluster.wait_until(lambda: cluster.state()["aliveworkers"] == 2, "the worker to return")
    driver.finish_alone()
    assert starts(driver.record) == [first]

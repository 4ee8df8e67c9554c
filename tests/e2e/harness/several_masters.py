"""A cluster with several masters on a real ZooKeeper, which comes from Spark's jars."""

import contextlib
import http.client
import os
import signal
import socket
from collections.abc import Mapping
from typing import Any

from harness.cluster import Cluster
from harness.daemon import Daemon
from harness.http_client import request
from harness.installation import Installation
from harness.process import Process
from harness.sandbox import HOST, Sandbox
from harness.spark import SMALL_JOB_SETTINGS, Spark
from harness.waiting import DEADLINE, JVM_DEADLINE, wait_until

QUORUM_MAIN = "org.apache.zookeeper.server.quorum.QuorumPeerMain"


class ZooKeeper:
    """One server, or an ensemble, with ZooKeeper's default timeouts. start() starts it."""

    def __init__(self, sandbox: Sandbox, size: int = 1) -> None:
        self._sandbox = sandbox
        self.ports = [sandbox.free_port() for _ in range(size)]
        self.url = ",".join(f"{HOST}:{port}" for port in self.ports)
        self.servers: dict[int, Process] = {}
        peers = [f"{HOST}:{sandbox.free_port()}:{sandbox.free_port()}" for _ in range(size)]
        self._folders = [sandbox.folder(f"zookeeper-{port}") for port in self.ports]
        for index, (port, folder) in enumerate(zip(self.ports, self._folders)):
            lines = ["tickTime=2000", "initLimit=10", "syncLimit=5", "admin.enableServer=false"]
            lines += [f"dataDir={folder}", f"clientPort={port}", f"clientPortAddress={HOST}"]
            lines += [f"server.{n + 1}={peer}" for n, peer in enumerate(peers) if size > 1]
            (folder / "zoo.cfg").write_text("\n".join([*lines, "4lw.commands.whitelist=srvr\n"]))
            (folder / "myid").write_text(str(index + 1))

    def start(self) -> "ZooKeeper":
        """Starts the servers that are not running, and returns when all of them serve."""
        jars = f"{Spark.release(4).home}/jars/*"
        for index, folder in enumerate(self._folders):
            if index not in self.servers:
                command = ["java", "-cp", jars, QUORUM_MAIN, str(folder / "zoo.cfg")]
                self.servers[index] = self._sandbox.spawn(*command)
        wait_until(lambda: all(self.report(i, 1) for i in self.servers), "ZooKeeper", JVM_DEADLINE)
        return self

    def kill(self, index: int = 0) -> None:
        server = self.servers.pop(index)
        server.signal(signal.SIGKILL)
        server.join()

    def report(self, index: int = 0, timeout: float = DEADLINE) -> dict[str, str]:
        """What the server says of itself: "Mode", "Node count" and more. Empty until it serves."""
        with contextlib.suppress(OSError), socket.create_connection((HOST, self.ports[index])) as s:
            s.settimeout(timeout)
            s.sendall(b"srvr")
            lines = s.makefile().read().splitlines()
            return dict(line.split(": ", 1) for line in lines if ": " in line)
        return {}


class Relay:
    """A port that leads to another, and that can be cut."""

    def __init__(self, sandbox: Sandbox, target: int) -> None:
        self.port = sandbox.free_port()
        listen = f"TCP-LISTEN:{self.port},bind={HOST},fork,reuseaddr,nodelay,backlog=128"
        self._process = sandbox.spawn("socat", "-d", "-d", listen, f"TCP:{HOST}:{target},nodelay")
        self._process.wait_for_output("listening on")

    def cut(self) -> None:
        """Bytes wait and nobody is told, as on a broken link."""
        os.killpg(self._process.pid, signal.SIGSTOP)

    def heal(self) -> None:
        os.killpg(self._process.pid, signal.SIGCONT)

    def close(self) -> None:
        """Connections are closed and new ones refused, as by a firewall that rejects."""
        os.killpg(self._process.pid, signal.SIGKILL)


class SeveralMasters(Cluster):
    """`master` and `rest_port`, and so the methods of Cluster, are those of the one in use()."""

    def __init__(
        self,
        installation: Installation,
        spark: Spark,
        zookeeper: ZooKeeper | None = None,
        count: int = 3,
        settings: Mapping[str, str] = {},
    ) -> None:
        super().__init__(installation, spark, settings)
        self.zookeeper = zookeeper or ZooKeeper(self)
        self.relays: dict[Daemon, list[Relay]] = {}
        self.masters = [self.master]
        for number in range(1, count):
            state = self.root / f"state-{number}"
            own = {"spark.deploy.recoveryDirectory": str(state)}
            own["spark.master.rest.port"] = str(self.free_port())
            command = self.daemon_command("master")
            self.masters.append(Daemon(self, command, state, {**settings, **own}, {}))
        for master in self.masters:
            master.settings["spark.deploy.recoveryMode"] = "ZOOKEEPER"
            master.settings["spark.deploy.zookeeper.url"] = self.zookeeper.url
            master.settings["spark.deploy.zookeeper.dir"] = f"/{self.root.name}"
        self._name_masters()

    def add_relays(self) -> "SeveralMasters":
        """Gives each master two: the way to it for all others, and its own way to ZooKeeper."""
        for master in self.masters:
            inward, outward = Relay(self, master.port), Relay(self, self.zookeeper.ports[0])
            master.settings["spark.kindling.advertisedPort"] = str(inward.port)
            master.settings["spark.deploy.zookeeper.url"] = f"{HOST}:{outward.port}"
            self.relays[master] = [inward, outward]
        self._name_masters()
        return self

    def start(self, workers: int = 1, cores: int = 4, memory: str = "4g") -> "SeveralMasters":
        """The first master leads."""
        self.zookeeper.start()
        for master in self.masters:
            master.start()
        for _ in range(workers):
            self.add_worker(cores, memory, url=self.url_of(self.masters[0]))
        self.settle()
        return self

    def url_of(self, *masters: Daemon) -> str:
        ports = (each.settings.get("spark.kindling.advertisedPort", each.port) for each in masters)
        return "spark://" + ",".join(f"{HOST}:{port}" for port in ports)

    def use(self, master: Daemon) -> None:
        self.master = master
        self.rest_port = self.rest_port_of(master)

    @staticmethod
    def rest_port_of(master: Daemon) -> int:
        return int(master.settings["spark.master.rest.port"])

    def leads(self, master: Daemon) -> bool:
        with contextlib.suppress(OSError, http.client.HTTPException):
            return request(self.rest_port_of(master), "/v1/submissions/readyz").status == 200
        return False

    def leader(self, but: Daemon | None = None) -> Daemon:
        """Waits for one. `but` is not asked, so it may be hung."""
        others = [master for master in self.masters if master is not but]
        return self.wait_until(lambda: [each for each in others if self.leads(each)], "a leader")[0]

    def standbys(self) -> list[Daemon]:
        leader = self.leader()
        return [master for master in self.masters if master is not leader and master.running]

    def summary(self, master: Daemon) -> Any:
        return request(master.ui_port, "/api/v1/cluster").json()

    def settle(self) -> Daemon:
        """Waits until every running daemon is in touch with the leader, and returns that."""

        def settled() -> Daemon | None:
            summary = self.summary(leader := self.leader())
            masters = len(summary.get("standby_urls", [])) + 1
            expected = [sum(d.running for d in kind) for kind in (self.masters, self.workers)]
            return leader if [masters, summary.get("alive_workers")] == expected else None

        return self.wait_until(settled, "the standbys and workers to find the leader")

    def close(self) -> None:
        try:
            self._check_daemons()
            for daemon in [*self.workers, *self.masters]:
                if daemon.running:
                    status = daemon.stop()
                    assert status in (0, 143), f"exit {status}:\n{daemon.log}"
        finally:
            super().close()

    def _check_daemons(self) -> None:
        for daemon in [*self.masters, *self.workers]:
            daemon.check_health()

    def _name_masters(self) -> None:
        self.url = self.url_of(*self.masters)
        defaults = {"spark.master": self.url, **SMALL_JOB_SETTINGS}
        text = "".join(f"{key} {value}\n" for key, value in defaults.items())
        (self.conf / "spark-defaults.conf").write_text(text)

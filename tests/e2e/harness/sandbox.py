"""A temporary folder, a clean environment and ports, with every process that runs in them."""

import contextlib
import os
import random
import re
import shutil
import socket
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from harness.process import Argument, Finished, Process, is_alive
from harness.spark import QUICK_JVM_OPTIONS
from harness.waiting import DEADLINE, wait_until

HOST = "127.0.0.1"

# Below the kernel's ephemeral range, so no outgoing connection takes the port of a stopped daemon.
PORTS = range(20000, 32000)

SANITIZER_REPORT = re.compile(r"^(==\d+==)?(ERROR|WARNING): \w+Sanitizer|: runtime error: ", re.M)


class Sandbox:
    """Closing it kills what still runs in it and deletes its folder. Use it from one thread."""

    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="kindling-")).resolve()
        self.conf = self.folder("conf")
        self.spawned: list[Process] = []
        self._reservations: list[socket.socket] = []
        self.env = {
            **{name: os.environ[name] for name in ("PATH", "JAVA_HOME") if name in os.environ},
            "HOME": str(self.folder("home")),
            "LANG": "C.UTF-8",
            "JAVA_TOOL_OPTIONS": QUICK_JVM_OPTIONS,
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_CONF_DIR": str(self.conf),
            "SPARK_LOCAL_DIRS": str(self.folder("scratch")),
            "SPARK_LOCAL_IP": HOST,
        }

    def folder(self, name: str) -> Path:
        path = self.root / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def free_port(self, count: int = 1) -> int:
        """The first of `count` free ports in a row, which no other sandbox gets."""
        for first in random.SystemRandom().sample(PORTS, 200):
            with contextlib.suppress(OSError):
                for port in range(first, first + count):
                    self._reservations.append(socket.socket(socket.AF_UNIX))
                    self._reservations[-1].bind(f"\0kindling-test-port-{port}")
                    socket.create_server((HOST, port)).close()
                return first
        raise OSError(f"no free port in {PORTS}")

    def spawn(
        self,
        *command: Argument,
        env: Mapping[str, str | None] = {},
        stdin: str = "",
        pass_fds: Sequence[int] = (),
    ) -> Process:
        """Starts a command in `root`. `env` adds to the sandbox's variables; None removes one."""
        stem = self.folder("output") / f"{len(self.spawned)}-{Path(command[0]).name}"
        merged = {k: v for k, v in (self.env | dict(env)).items() if v is not None}
        self.spawned.append(Process(command, stem, merged, self.root, stdin, pass_fds))
        return self.spawned[-1]

    def run(
        self,
        *command: Argument,
        env: Mapping[str, str | None] = {},
        stdin: str = "",
        timeout: float = DEADLINE,
    ) -> Finished:
        return self.spawn(*command, env=env, stdin=stdin).wait(timeout)

    def processes(self, name: str | None = None) -> list[psutil.Process]:
        """All that live in the sandbox, orphans too, known by their working folder or arguments.

        Choose by `name` here, as a passing process may be gone before a caller can ask it.
        """
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if name not in (None, process.name()):
                    continue
                places = [process.cwd()]
                if process.name().startswith("kindling"):
                    places += process.cmdline()
                inside = any(f"{self.root}/" in f"{place}/" for place in places)
                # One with a terminal is a person's shell, there to look around.
                if inside and process.terminal() is None and process.pid != os.getpid():
                    found.append(process)
        return found

    def logs(self) -> list[Path]:
        """The standard error of commands, drivers and executors, and logs that sbin/ has made."""
        patterns = ("output/*.err", "logs/*", "*/logs/*")
        logs = [path for pattern in patterns for path in sorted(self.root.glob(pattern))]
        of_jobs = (path for work in self.root.glob("work*") for path in files_under(work))
        return logs + sorted(path for path in of_jobs if path.name == "stderr")

    def describe(self) -> str:
        """The end of the latest logs, for the report of a failed test."""
        written = {}
        for log in self.logs():
            with contextlib.suppress(FileNotFoundError):
                if (status := log.stat()).st_size:
                    written[log] = status.st_mtime
        logs = sorted(written, key=written.__getitem__)
        daemons = [log for log in logs if re.search("kindling-(master|worker)|deploy", log.name)]
        others = [log for log in logs if log not in daemons]
        return "".join(
            f"--- {log.relative_to(self.root)}\n{_tail(log)}\n"
            for log in daemons[-6:] + others[-6:]
        )

    def check_health(self) -> None:
        for log in self.logs():
            if SANITIZER_REPORT.search(text := _tail(log, 1 << 16)):
                raise AssertionError(f"a sanitizer reported in {log.name}:\n{text}")

    def close(self) -> None:
        wait_until(self._kill_all, "the sandbox's processes to end")
        for reservation in self._reservations:
            reservation.close()
        shutil.rmtree(self.root)

    def _kill_all(self) -> bool:
        """Returns whether none was left. A dying process may have forked, so call it until then."""
        for child in self.spawned:
            child.popen.kill()
            child.popen.wait()
        left = [process for process in self.processes() if is_alive(process.pid)]
        for process in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        return not left


def files_under(folder: Path) -> list[Path]:
    """Unlike rglob, it does not fail when a daemon deletes a folder meanwhile."""
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def _tail(path: Path, size: int = 5000) -> str:
    """Empty if the log has just been rotated or cleaned up."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return file.read().decode(errors="replace")
    return ""

"""One child process, with its output in files so that it can never block on a pipe."""

import os
import select
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from signal import Signals

import psutil

from harness.waiting import DEADLINE, wait_until

Argument = str | Path


def is_alive(pid: int) -> bool:
    """Its first thread can be a zombie while the others still hold its ports and locks."""
    try:
        process = psutil.Process(pid)
        return bool(process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False


def read_text(path: Path) -> str:
    """Keeps every byte: line ends are left alone, and what is not UTF-8 is escaped."""
    return path.read_bytes().decode(errors="surrogateescape")


@dataclass(frozen=True)
class Finished:
    command: str
    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def check(self) -> "Finished":
        if self.returncode != 0:
            raise AssertionError(f"{self.command} exited {self.returncode}\n{self.output[-6000:]}")
        return self


class Process:
    """Made by Sandbox.spawn, which also ends it. Writes to `stem`.out and `stem`.err."""

    def __init__(
        self,
        command: Sequence[Argument],
        stem: Path,
        env: Mapping[str, str],
        cwd: Path,
        stdin: str = "",
        pass_fds: Sequence[int] = (),
    ) -> None:
        self.command = shlex.join(map(str, command))
        self.stdout_path = Path(f"{stem}.out")
        self.stderr_path = Path(f"{stem}.err")
        stdin_path = Path(f"{stem}.in")
        stdin_path.write_text(stdin)
        with (
            stdin_path.open("rb") as source,
            self.stdout_path.open("wb") as out,
            self.stderr_path.open("wb") as err,
        ):
            self.popen = subprocess.Popen(
                command,
                stdin=source,
                stdout=out,
                stderr=err,
                env=env,
                cwd=cwd,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        self.pid = self.popen.pid

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    @property
    def stdout(self) -> str:
        return read_text(self.stdout_path)

    @property
    def stderr(self) -> str:
        return read_text(self.stderr_path)

    def signal(self, number: Signals) -> None:
        self.popen.send_signal(number)

    def join(self, timeout: float = DEADLINE) -> int:
        """Waits for the exit, and returns its status."""
        if self.running:  # Popen's own timeout polls, which would blur the benchmarks' timings
            with open(os.pidfd_open(self.pid), "rb", buffering=0) as exit_event:
                if not select.select([exit_event], [], [], timeout)[0]:
                    raise TimeoutError(f"{self.command} still runs after {timeout:g} s")
        return self.popen.wait()

    def wait(self, timeout: float = DEADLINE) -> Finished:
        return Finished(self.command, self.join(timeout), self.stdout, self.stderr)

    def wait_for_output(self, text: str, timeout: float = DEADLINE) -> None:
        """Waits for `text` on either stream, and fails at once if the process ends without it."""

        def printed() -> bool:
            was_running = self.running
            output = self.stdout + self.stderr
            if text not in output and not was_running:
                raise AssertionError(f"{self.command} ended without {text!r}\n{output[-6000:]}")
            return text in output

        wait_until(printed, f"{text!r} from {self.command}", timeout)

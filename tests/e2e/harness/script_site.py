"""An installation to run sbin/ from, whose other hosts are faked."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.http_client import request
from harness.process import Argument, Finished, Process
from harness.sandbox import Sandbox
from harness.spark import Spark

# Runs the command here, but with a login's bare environment and the host's own name and folder.
FAKE_SSH = r"""#!/bin/bash
host=${*: -2:1}
echo "${*:1:$#-1}" >>"$HOME/ssh-calls"
if [[ $host == down* ]]; then
  echo "ssh: connect to host $host port 22: No route to host" >&2
  exit 255
fi
exec env -i PATH="$PATH" HOME="$HOME" SPARK_IDENT_STRING="$host" SPARK_WORKER_DIR="$HOME/$host" \
  bash -c "${*: -1}"
"""

# Nothing connects to these addresses: they only tell the scripts which names are one machine.
FAKE_GETENT = """#!/bin/bash
case $2 in
  alpha | alpha.example) echo "192.0.2.1 STREAM alpha" ;;
  me) echo "127.0.1.1 STREAM me" ;;
  *) exit 2 ;;
esac
"""


def write_program(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class Site:
    """A private copy of the installation, configured through its own conf/."""

    def __init__(self, sandbox: Sandbox, tree: Path) -> None:
        self.sandbox = sandbox
        self.home = sandbox.root / "kindling's new home"
        shutil.copytree(tree, self.home, symlinks=True, copy_function=os.link)
        self.conf = self.home / "conf"
        self.port, self.ui_port, self.rest_port = (sandbox.free_port() for _ in range(3))
        self.url = f"spark://127.0.0.1:{self.port}"
        write_program(sandbox.root / "fakes/ssh", FAKE_SSH)
        write_program(sandbox.root / "fakes/getent", FAKE_GETENT)
        del sandbox.env["SPARK_CONF_DIR"], sandbox.env["SPARK_LOCAL_IP"]
        sandbox.env["PATH"] = f"{sandbox.root}/fakes:{sandbox.env['PATH']}"
        sandbox.env["SPARK_HOME"] = str(Spark.release(4).home)
        sandbox.env["SPARK_IDENT_STRING"] = "me"
        self.configure(
            "SPARK_LOCAL_IP=127.0.0.1",
            "SPARK_MASTER_HOST=127.0.0.1",
            f"SPARK_MASTER_PORT={self.port}",
            f"SPARK_MASTER_WEBUI_PORT={self.ui_port}",
            f"SPARK_MASTER_OPTS=-Dspark.master.rest.port={self.rest_port}",
            "SPARK_WORKER_WEBUI_PORT=0",
            "SPARK_WORKER_CORES=3",
            "SPARK_WORKER_MEMORY=1g",
            f"SPARK_PID_DIR={sandbox.root}/pids",
        )

    def configure(self, *lines: str) -> None:
        with (self.conf / "spark-env.sh").open("a") as file:
            file.writelines(f"{line}\n" for line in lines)

    def list_hosts(self, *hosts: str) -> None:
        (self.conf / "slaves").write_text("".join(f"{host}\n" for host in hosts))

    def spawn(self, script: str, *args: Argument, env: Mapping[str, str | None] = {}) -> Process:
        return self.sandbox.spawn(self.home / "sbin" / script, *args, env=env)

    def run(self, script: str, *args: Argument, env: Mapping[str, str | None] = {}) -> Finished:
        return self.spawn(script, *args, env=env).wait(timeout=180)

    def pid_file(self, name: str, instance: int = 1) -> Path:
        return self.sandbox.root / f"pids/spark-me-{name}-{instance}.pid"

    def pid(self, name: str, instance: int = 1) -> int:
        return int(self.pid_file(name, instance).read_text())

    def daemons(self) -> list[str]:
        names = ("kindling-master", "kindling-worker")
        return [name for name in names for _ in self.sandbox.processes(name)]

    def workers(self) -> list[Any]:
        workers = request(self.ui_port, "/json/").json()["workers"]
        return [worker for worker in workers if worker["state"] == "ALIVE"]

    def ssh_calls(self) -> list[str]:
        calls = self.sandbox.root / "home/ssh-calls"
        return calls.read_text().splitlines() if calls.exists() else []

    def submit(self, submission: Mapping[str, Any]) -> Any:
        return request(self.rest_port, "/v1/submissions/create", "POST", submission).json()

    def driver_state(self, driver_id: str) -> Any:
        return request(self.rest_port, f"/v1/submissions/status/{driver_id}").json()["driverState"]

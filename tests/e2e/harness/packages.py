"""The packages of the build under test, and a machine on which to install them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from harness.installation import SOURCE, Installation
from harness.process import Argument, Finished, Process
from harness.sandbox import Sandbox
from harness.spark import Spark
from harness.waiting import JVM_DEADLINE, wait_until

# What is written to the system's folders goes to memory, and lasts as long as this process.
HOLD_A_MACHINE = """
mount -t tmpfs tmpfs /mnt
mkdir /mnt/spark /mnt/files && mount --bind "$0" /mnt/spark && mount --bind "$1" /mnt/files
for folder in etc usr var home; do
  mkdir -p /mnt/.$folder/upper /mnt/.$folder/work
  mount -t overlay overlay /$folder \\
    -o lowerdir=/$folder,upperdir=/mnt/.$folder/upper,workdir=/mnt/.$folder/work
done
mount -t tmpfs tmpfs /tmp
mount -t tmpfs tmpfs /run
ip link set lo up
"""
IDLE = "echo ready; exec sleep 1800"

# A real systemd as process 1, which sees only these units and can change nothing outside.
SYSTEMD = """
mkdir /run/units /mnt/.dev
for target in default sysinit basic shutdown; do
  printf '[Unit]\\nDefaultDependencies=no\\n' >/run/units/$target.target
done
for device in null zero random urandom; do
  touch /mnt/.dev/$device && mount --bind /dev/$device /mnt/.dev/$device
done
ln -s /proc/self/fd /mnt/.dev/fd
mount --rbind /mnt/.dev /dev
umount --recursive /sys/fs/cgroup
mount -o remount,bind,ro /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --bind -o ro /proc/sys /proc/sys
echo ready
exec setpriv --bounding-set=-sys_time,-sys_module,-sys_boot env -i container=other \\
  SYSTEMD_UNIT_PATH=/run/units SYSTEMD_GENERATOR_PATH=/run/none /lib/systemd/systemd
"""


def build_folder(installation: Installation) -> Path:
    """The one that is under test itself, or from which scripts/test.sh has installed."""
    is_build = (installation.home / "CMakeCache.txt").exists()
    return installation.home if is_build else SOURCE / "build/release"


@contextmanager
def delegated_group() -> Iterator[Path]:
    """A new control group of the unified hierarchy. What runs in it at the end is killed."""
    mounts = psutil.disk_partitions(all=True)
    top = next(mount.mountpoint for mount in mounts if mount.fstype == "cgroup2")
    group = Path(tempfile.mkdtemp(prefix="kindling-test-", dir=top))
    try:
        yield group
    finally:
        (group / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text(), "systemd to end")
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


class Machine:
    """This machine with its own files, processes and loopback, so default ports and paths are free.

    Any user can read Spark in /mnt/spark and `files` in /mnt/files. It needs root.
    """

    def __init__(
        self, sandbox: Sandbox, spark: Spark, files: Path, systemds_group: Path | None = None
    ) -> None:
        """With a control group from delegated_group(), systemd runs there as process 1."""
        assert os.geteuid() == 0, "installing a package needs root"
        self._sandbox = sandbox
        command: list[Argument] = ["unshare", "--mount", "--net", "--pid", "--fork"]
        command += ["--kill-child", "--mount-proc"]
        if systemds_group:
            command += ["--uts", "--ipc", "--cgroup"]
            command[:0] = ["sh", "-ec", 'echo $$ >"$0/cgroup.procs"; exec "$@"', systemds_group]
        script = HOLD_A_MACHINE + (SYSTEMD if systemds_group else IDLE)
        holder = sandbox.spawn(*command, "sh", "-ec", script, spark.home, files)
        holder.wait_for_output("ready")
        namespaces = f"/proc/{holder.pid}/ns"
        self._enter = ["nsenter", f"--target={holder.pid}", "--mount", "--net"]
        self._enter += [f"--pid={namespaces}/pid_for_children"]
        self.root = Path(f"/proc/{holder.pid}/root")

    def spawn(self, script: str, user: str = "root") -> Process:
        """Runs a shell script in the user's home, with the sandbox's choice of JVM and address."""
        env = self._sandbox.env
        kept = [f"{name}={env[name]}" for name in ("JAVA_TOOL_OPTIONS", "SPARK_LOCAL_IP", "LANG")]
        home = {"root": "/tmp/root", "kindling": "/var/lib/kindling"}.get(user, f"/home/{user}")
        command: list[Argument] = [*self._enter, "setpriv", f"--reuid={user}", f"--regid={user}"]
        command += ["--init-groups", "env", "-i", *kept, f"HOME={home}", f"USER={user}"]
        command += ["PATH=/usr/sbin:/usr/bin:/sbin:/bin"]
        return self._sandbox.spawn(*command, "sh", "-ec", f"mkdir -p ~; cd; {script}")

    def run(self, script: str, user: str = "root") -> Finished:
        return self.spawn(script, user).wait(JVM_DEADLINE).check()

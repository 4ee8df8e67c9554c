"""What users install: Debian's packages with their units, the tarball, and the library."""

import configparser
import contextlib
import os
import re
import shlex
import shutil
import signal
import socket
from pathlib import Path

import psutil
import pytest
from conftest import watched

from harness import Sandbox, Spark, is_alive, starts, wait_until
from harness.installation import SOURCE
from harness.packages import Machine, build_folder, delegated_group
from harness.sandbox import files_under
from harness.spark import SMALL_JOB_SETTINGS

JOB = "--class SumOfSquares /mnt/files/SumOfSquares.jar 1000"
ANSWER = "even 167167000, odd 166666500"
SMALL = "".join(f"{key} {value}\n" for key, value in SMALL_JOB_SETTINGS.items())
VERSION = re.search(r"Kindling VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[1]


@pytest.fixture(scope="module")
def packages(installation, spark4):
    with watched(sandbox := Sandbox()):
        folder = sandbox.folder("packages")
        config = build_folder(installation) / "CPackConfig.cmake"
        sandbox.run("cpack", "--config", config, "-B", folder, timeout=600).check()
        shutil.copy(spark4.compile(Path(__file__).parent / "jobs/SumOfSquares.java"), folder)
        sandbox.run("chmod", "-R", "a+rX", folder).check()
        yield folder


@pytest.fixture
def machine(sandbox, packages):
    return Machine(sandbox, Spark.release(4), packages)


def install_and_configure(machine):
    machine.run("dpkg --install /mnt/files/kindling_*.deb")
    with (machine.root / "etc/kindling/spark-env.sh").open("a") as file:
        file.write("SPARK_HOME=/mnt/spark\nSPARK_WORKER_CORES=2\nSPARK_WORKER_MEMORY=2g\n")
    with (machine.root / "etc/kindling/spark-defaults.conf").open("a") as file:
        file.write(f"spark.master spark://127.0.0.1:7077\n{SMALL}")


def start_as_systemd_would(machine, role):
    """Returns the daemon and its unit, once it has said that it is ready."""
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string((SOURCE / f"packaging/systemd/kindling-{role}.service").read_text())
    service = unit["Service"]
    path = machine.root / "run/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(path))
        path.chmod(0o666)
        systemd.settimeout(60)
        variables = f"NOTIFY_SOCKET=/run/notify {service['Environment']}"
        entry = machine.spawn(f"exec env {variables} {service['ExecStart']}", service["User"])
        assert systemd.recv(100) == b"READY=1\n"
    path.unlink()
    [daemon] = psutil.Process(entry.pid).children()
    assert daemon.name() == f"kindling-{role}"
    return daemon, service


def test_the_package_is_whole_and_leaves_nothing_but_its_state(machine):
    install_and_configure(machine)
    machine.run("dpkg --install /mnt/files/libkindling-dev_*.deb")
    assert machine.run("kindling --version").stdout == f"Kindling {VERSION}\n"
    depends = machine.run("dpkg-query --show --showformat='${Depends}' kindling").stdout
    assert {"libc6", "libssl3", "libcurl4"} <= set(re.findall(r"[\w.+-]+", depends))
    for page, text in (("kindling-submit", "ls [drivers|apps]"), ("kindling-worker", "--work-dir")):
        assert text in machine.run(f"MANWIDTH=200 man {page}").stdout
    assert (machine.root / "usr/share/bash-completion/completions/kindling").exists()
    assert (machine.root / "usr/lib/cmake/Kindling/KindlingConfig.cmake").exists()
    complaints = machine.run("systemd-analyze verify /lib/systemd/system/kindling-*").output
    assert [line for line in complaints.splitlines() if "DelegateSubgroup" not in line] == []

    machine.run("dpkg --install /mnt/files/kindling_*.deb")
    assert "/mnt/spark" in (machine.root / "etc/kindling/spark-env.sh").read_text()
    machine.run("dpkg --purge kindling libkindling-dev")
    assert machine.run("find /etc /usr/bin /usr/lib -maxdepth 1 -iname '*kindling*'").stdout == ""


def test_the_units_run_a_job_under_their_account_through_a_restart(machine):
    install_and_configure(machine)
    start_as_systemd_would(machine, "master")
    worker, service = start_as_systemd_would(machine, "worker")
    submit = machine.spawn(f"kindling submit --deploy-mode cluster --follow {JOB}")
    [driver, *_] = wait_until(
        lambda: [each for each in worker.children(recursive=True) if each.name() == "java"], "a JVM"
    )
    assert driver.uids().real != 0 and "NOTIFY_SOCKET" not in driver.environ()

    worker.send_signal(signal.Signals[service["RestartKillSignal"]])
    wait_until(lambda: not is_alive(worker.pid), "the worker to exit")
    start_as_systemd_would(machine, "worker")
    assert ANSWER in submit.wait(300).check().stdout


@pytest.mark.long
def test_under_systemd_jobs_outlive_restarts_and_crashes_and_end_with_a_stop(sandbox, packages):
    with delegated_group() as group:
        machine = Machine(sandbox, Spark.release(4), packages, group)
        wait_until((machine.root / "run/systemd/private").exists, "systemd")
        install_and_configure(machine)
        machine.run("ln -s /lib/systemd/system/kindling-* /run/units; systemctl daemon-reload")
        machine.run("systemctl start kindling-master kindling-worker")

        def jvms():
            members, found = [], []
            for path in files_under(group):
                if path.name == "cgroup.procs":
                    with contextlib.suppress(OSError):  # a group goes with its job
                        members += path.read_text().split()
            for pid in map(int, members):
                with contextlib.suppress(psutil.NoSuchProcess):
                    found += [pid] * (psutil.Process(pid).name() == "java")
            return found

        def worker_pid():
            return machine.run("systemctl show --value -p MainPID kindling-worker").stdout.strip()

        submit = machine.spawn(f"kindling submit --deploy-mode cluster --follow {JOB}")
        driver = min(wait_until(jvms, "the driver"))
        os.kill(driver, signal.SIGSTOP)  # so that it is still there for all that follows
        machine.run("systemctl restart kindling-worker kindling-master")
        machine.run("systemctl reload kindling-master")
        crashed = worker_pid()
        machine.run(f"kill -9 {crashed}")
        wait_until(lambda: worker_pid() not in ("0", crashed), "systemd to restart the worker")
        os.kill(driver, signal.SIGCONT)
        assert ANSWER in submit.wait(300).check().stdout

        wait_until(lambda: not jvms(), "the executor to end")
        machine.run(f"kindling submit --deploy-mode cluster {JOB}")
        wait_until(jvms, "another driver")
        machine.run("systemctl stop kindling-worker kindling-master")
        assert not jvms()
        assert (
            "FINISHED"
            not in machine.run("systemctl start kindling-master; kindling ls drivers -n 1").stdout
        )
        results = machine.run("systemctl show --value -p Result kindling-worker kindling-master")
        assert results.stdout.split() == ["success", "success"]


def test_the_package_runs_a_job_for_root_and_writes_nothing_under_usr(machine):
    install_and_configure(machine)
    listing = "find /usr/lib/kindling /etc/kindling"
    before = machine.run(listing).stdout
    machine.run("/usr/lib/kindling/sbin/start-all.sh")
    assert ANSWER in machine.run(f"kindling submit {JOB}").stdout
    machine.run("/usr/lib/kindling/sbin/stop-all.sh")
    assert machine.run(listing).stdout == before


def run_a_job_from(machine, home, user):
    machine.run(f"echo {shlex.quote(SMALL)} >{home}/conf/spark-defaults.conf", user)
    script = f"""
        export SPARK_HOME=/mnt/spark SPARK_WORKER_CORES=2 SPARK_WORKER_MEMORY=2g
        {home}/sbin/start-all.sh
        {home}/bin/kindling submit --deploy-mode cluster --follow {JOB}
        {home}/sbin/stop-all.sh"""
    assert ANSWER in machine.run(script, user).stdout


def test_the_tarball_runs_a_job_for_an_ordinary_user_from_a_path_with_a_space(machine):
    machine.run("useradd --create-home ordinary")
    machine.run("tar -xf /mnt/files/kindling-*.tar.gz && mv kindling-* 'my tools'", "ordinary")
    run_a_job_from(machine, "~/'my tools'", "ordinary")


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_a_clone_builds_and_installs_from_a_path_with_a_space(sandbox, packages):
    clone, installed = sandbox.root / "my clone", packages / "from a clone"
    sandbox.run("git", "clone", SOURCE.as_uri(), clone).check()
    script = """cd "$0" && cmake --preset release && cmake --build --preset release -t programs
        cmake --install build/release --prefix "$1" --component Unspecified"""
    sandbox.run("sh", "-ec", script, clone, installed, env={"HOME": None}, timeout=3000).check()
    shutil.rmtree(clone)
    machine = Machine(sandbox, Spark.release(4), packages)
    machine.run("useradd --create-home ordinary")
    for user in ("root", "ordinary"):
        machine.run("cp -a '/mnt/files/from a clone' ~", user)
        run_a_job_from(machine, "~/'from a clone'", user)


def test_the_examples_build_against_the_tarball_and_run(packages, make_cluster):
    cluster = make_cluster().start(workers=0)
    cluster.add_worker(env={"JAVA_HOME": str(cluster.stand_in.java_home)})
    [tarball] = packages.glob("kindling-*.tar.gz")
    home, build = cluster.folder("unpacked"), cluster.folder("build")
    cluster.run("tar", "-xf", tarball, "-C", home, "--strip-components=1").check()
    options = ["-GNinja", f"-DCMAKE_PREFIX_PATH={home}"]
    cluster.run("cmake", "-S", home / "examples/cpp", "-B", build, *options).check()
    cluster.run("cmake", "--build", build, timeout=600).check()
    assert cluster.run(build / "actor_pair").check().stdout == "Hello, world\n"

    job = [cluster.stand_in.jar.as_uri(), "StandIn", "exit=7"]
    done = cluster.run(build / "submit_and_wait", cluster.url, *job)
    assert done.returncode == 7 and re.fullmatch(r"driver-\S+ ended with 7\n", done.stdout), done


def test_a_worker_that_is_process_1_reaps_orphans_and_stops_on_sigterm(make_cluster):
    cluster = make_cluster().start(workers=0)
    worker = cluster.new_worker()
    worker.command[:0] = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    worker.launch()
    record = cluster.root / "starts"
    driver_id = cluster.submit(f"record={record}", "hang")
    cluster.wait_until(lambda: starts(record), "the driver")
    [first] = psutil.Process(worker.pid).children()
    [shim] = [each for each in first.children(recursive=True) if each.name() == "kindling-shim"]
    [job] = shim.children()
    shim.kill()
    cluster.wait_for_driver(driver_id, "FAILED")
    wait_until(lambda: not job.is_running(), "the orphan to be reaped")  # a zombie counts
    first.terminate()
    assert worker.wait() == 0

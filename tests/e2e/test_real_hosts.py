"""A cluster on several hosts, set up as the manual says: conf/slaves and start-all.sh, over a real
sshd. The tests share it and run in order."""

import contextlib
import json
import re
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from conftest import watched

from harness import starts, wait_until
from harness.hosts import ROOT, SHARED, STAND_IN, Hosts
from harness.spark import SMALL_JOB_SETTINGS
from harness.stand_in import MAIN_CLASS
from harness.waiting import JVM_DEADLINE

WORKERS = ("node1", "node2")
URL = "spark://192.0.2.1:7077"
JOB = ["--class", "SumOfSquares", "--total-executor-cores", "1", SHARED / "SumOfSquares.jar", "10"]
SUMS = "even 220, odd 165"


def append(path, *lines):
    with path.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


@pytest.fixture(scope="module")
def hosts(installation, spark4):
    """Nothing here concerns security: jobs are small, and a lost worker is given up soon."""
    site = Hosts(installation, spark4, ["master", *WORKERS, "laptop", "gateway"])
    with watched(site):
        site.boot()
        shutil.copy(spark4.compile(Path(__file__).parent / "jobs/SumOfSquares.java"), site.shared)
        for host in site.hosts.values():
            append(host.conf / "spark-env.sh", "SPARK_WORKER_CORES=2", "SPARK_WORKER_MEMORY=2g")
            append(host.conf / "spark-defaults.conf", *map(" ".join, SMALL_JOB_SETTINGS.items()))
        append(site["master"].conf / "spark-defaults.conf", "spark.worker.timeout 6s")
        yield site


@pytest.fixture(scope="module")
def laptop(hosts):
    """Runs commands on a host that has a token and the output of client-config, and no keys."""
    settings = hosts["master"].run("kindling", "client-config").check().stdout
    append(hosts["laptop"].conf / "spark-defaults.conf", settings)
    created = hosts["master"].run("kindling", "token", "create", "alice", "--role", "submitter")
    env = {"KINDLING_TOKEN": created.check().stdout.strip()}
    return lambda *command: hosts["laptop"].run(*command, env=env)


def ask(hosts, *words):
    return json.loads(hosts["master"].run("kindling", *words, "--json").check().stdout)


def alive_workers(hosts):
    return {w["host"]: w for w in ask(hosts, "workers", "--state", "alive")["workers"]}


def addresses(hosts, names):
    return {hosts[name].ipv4 for name in names}


def programs(host):
    found = {}
    for process in host.processes():
        with contextlib.suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                found[process] = (process.name(), " ".join(process.cmdline()))
    return found


def was_killed(process):
    """Whether it is gone, or has been sent SIGKILL and only lacks the CPU time to die."""
    try:
        status = Path(f"/proc/{process.pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True
    pending = int(re.search(r"^ShdPnd:\s*(\w+)", status, re.MULTILINE)[1], 16)
    return bool(pending & 1 << (signal.SIGKILL - 1))


def by_driver(hosts, driver_id):
    """The workers' hosts, with the one that first ran the driver ahead."""
    workers = [hosts[name] for name in WORKERS]
    return sorted(workers, key=lambda host: not (host.folder / "work" / driver_id).exists())


def secrets_in(host):
    lines = (line.split() for line in host.keys.read_text().splitlines())
    return [value for kind, value in lines if kind in ("cluster-key", "job-secret")]


def submit(laptop, *steps, flags=()):
    stand_in = ["--env", f"JAVA_HOME={STAND_IN}", "--class", MAIN_CLASS, STAND_IN / "stand-in.jar"]
    done = laptop("kindling-submit", "--deploy-mode", "cluster", *flags, *stand_in, *steps)
    return done.check().stdout.strip()


def test_start_all_hands_out_the_keys_and_an_unreachable_host_fails_alone(hosts):
    master = hosts["master"]
    append(master.conf / "slaves", "node1", "nowhere", "node2")
    done = master.run("bash", "-x", ROOT / "sbin/start-all.sh")
    assert done.returncode == 1
    assert f"master ready at {URL}\n" in done.stdout
    assert "nowhere: ssh: connect to host nowhere port 22: No route to host" in done.stdout
    assert "failed on 1 of 3 hosts: nowhere\n" in done.stderr
    assert set(alive_workers(hosts)) == addresses(hosts, WORKERS)
    for name in WORKERS:
        assert f"{name}: worker 1 registered\n" in done.stdout
        keys = hosts[name].keys
        assert keys.read_text() == master.keys.read_text()
        assert (keys.stat().st_mode & 0o777, keys.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert not any(secret in done.output for secret in secrets_in(master))
    (master.conf / "slaves").write_text("\n".join(WORKERS))


def test_a_host_without_keys_is_told_what_to_do(hosts):
    gateway = hosts["gateway"]
    refused = gateway.run("kindling", "ls", "--master", URL)
    assert refused.returncode == 1 and "access denied to 192.0.2.5" in refused.stderr
    assert gateway.run("curl", "-sf", "http://master:8080/json/").returncode == 22

    worker = gateway.run("start-worker.sh", URL)
    assert worker.returncode == 1
    [advice] = [line for line in worker.stderr.splitlines() if line.startswith("  kindling keys")]
    hosts["master"].run("ssh", "-o", "StrictHostKeyChecking=accept-new", "gateway", "true").check()
    hosts["master"].run("bash", "-c", advice).check()
    wait_until(lambda: gateway.ipv4 in alive_workers(hosts), "the worker to join by itself")
    gateway.run("stop-worker.sh").check()


def test_the_master_answers_to_every_name(hosts, laptop):
    forwarder = hosts["gateway"].spawn("socat", "-dd", "TCP-LISTEN:17077,fork", "TCP:master:7077")
    tunnel = hosts["node1"].spawn("socat", "-dd", "TCP-LISTEN:17077,fork", "TCP:master:7077")
    for process in (forwarder, tunnel):
        process.wait_for_output("listening on")
    for name in ("master:7077", "master-alias:7077", "[2001:db8::1]:7077", "gateway:17077"):
        for run in (laptop, hosts["node1"].run):
            run("kindling", "status", "--master", f"spark://{name}").check()
    hosts["master"].run("kindling", "status", "--master", "spark://localhost:7077").check()
    hosts["node1"].run("kindling", "status", "--master", "spark://localhost:17077").check()


def test_a_worker_behind_a_forwarder_is_known_and_certified_by_its_outer_name(hosts, laptop):
    for outer, inner in ((17078, 7078), (18081, 9081)):
        listen = f"TCP-LISTEN:{outer},fork"
        hosts["gateway"].spawn("socat", "-dd", listen, f"TCP:node2:{inner}").wait_for_output(
            "listen"
        )
    options = ["bindAddress=0.0.0.0", "advertisedPort=17078", "ui.advertisedPort=18081"]
    env = {
        "SPARK_IDENT_STRING": "hidden",
        "SPARK_WORKER_OPTS": " ".join(f"-Dspark.kindling.{option}" for option in options),
    }
    flags = ["--host", "gateway", "--port", "7078", "--webui-port", "9081", "-d", "hidden"]
    hosts["node2"].run("start-worker.sh", "spark://gateway:17077", *flags, env=env).check()
    worker = alive_workers(hosts)["gateway"]
    assert (worker["port"], worker["web_ui_url"]) == (17078, "http://gateway:18081")

    authority = hosts["master"].run("kindling", "keys", "authority").check().stdout
    (hosts.shared / "cluster.pem").write_text(authority)
    laptop(
        "curl", "-sSf", "--cacert", SHARED / "cluster.pem", "https://gateway:18081/healthz"
    ).check()
    hosts["node2"].run("stop-worker.sh", env=env).check()


def test_a_driver_on_the_laptop_runs_a_real_job(hosts, laptop):
    assert SUMS in laptop("kindling-submit", *JOB).check().stdout
    assert not hosts["laptop"].keys.exists()


def test_a_real_job_runs_in_cluster_mode_from_the_laptop(laptop):
    flags = ["--deploy-mode", "cluster", "--follow"]
    assert SUMS in laptop("kindling-submit", *flags, *JOB).check().stdout


def test_a_driver_that_workers_cannot_reach_fails_with_the_setting_to_change(hosts):
    """It runs on a worker's host, and takes the job secret from that host's keys by itself."""
    flags = ["-c", "spark.driver.host=laptop.invalid", "-c", "spark.driver.bindAddress=0.0.0.0"]
    node, env = hosts["node1"], {"SPARK_PRINT_LAUNCH_COMMAND": "1"}
    driver = node.spawn("kindling-submit", "--master", URL, *flags, *JOB, env=env)
    driver.wait_for_output("Set spark.driver.host to an address that workers can", JVM_DEADLINE)
    assert "cannot connect to the driver at laptop.invalid" in driver.stderr
    wait_until(lambda: ask(hosts, "ls", "apps", "--state", "failed")["applications"], "its failure")
    assert "Spark Command:" in driver.stderr
    assert not any(secret in driver.stderr for secret in secrets_in(node))
    for process, (_, command_line) in programs(node).items():  # how it would end is up to Spark
        if "SparkSubmit" in command_line:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    driver.join()


def test_a_partition_moves_a_supervised_driver_and_heals(hosts, laptop):
    record = hosts.shared / "starts"
    steps = [f"lock={SHARED}/only", f"record={SHARED}/starts", "hang"]
    driver_id = submit(laptop, *steps, flags=["--supervise"])
    wait_until(lambda: starts(record), "the driver")
    cut_off, other = by_driver(hosts, driver_id)
    cut_off.unplug()
    wait_until(lambda: len(starts(record)) > 1, "the second attempt")
    assert (other.folder / "work" / driver_id).exists()
    assert cut_off.ipv4 not in alive_workers(hosts)

    cut_off.plug_in()
    wait_until(lambda: cut_off.ipv4 in alive_workers(hosts), "the worker to return")
    assert not (hosts.shared / "only.clash").exists()
    laptop("kindling", "kill", driver_id).check()


def test_keys_rotate_under_a_running_job(hosts, laptop):
    master, old = hosts["master"], secrets_in(hosts["master"])
    driver_id = submit(laptop, f"record={SHARED}/rotated", f"await={SHARED}/go", "print=done")
    wait_until(lambda: starts(hosts.shared / "rotated"), "the driver")

    _, idle = by_driver(hosts, driver_id)
    idle.unplug()
    stopped = master.run("rotate-keys.sh", env={"SPARK_SSH_OPTS": "-o ConnectTimeout=1"})
    idle.plug_in()
    assert stopped.returncode == 1 and "The old keys are still in use" in stopped.stderr
    assert [secrets_in(master)[index] for index in (0, 2)] == old

    master.run("rotate-keys.sh").check()
    master.run("rotate-keys.sh", "--retire").check()
    for name in WORKERS:
        assert secrets_in(hosts[name]) == secrets_in(master)
    assert not set(old) & set(secrets_in(master))

    # The gateway is not on the list, so it has only the old key.
    assert "access denied" in hosts["gateway"].run("kindling", "ls", "--master", URL).stderr
    (hosts.shared / "go").touch()
    laptop("kindling", "wait", driver_id).check()
    assert laptop("kindling", "logs", "--stdout", driver_id).check().stdout == "done\n"
    assert len(starts(hosts.shared / "rotated")) == 1
    scrape = 'curl -sSf --cacert "$0" -H "Authorization: Bearer $KINDLING_TOKEN" "$1"'
    state = laptop("sh", "-c", scrape, SHARED / "cluster.pem", "https://192.0.2.1:8080/json/")
    assert json.loads(state.check().stdout)["url"] == URL


def test_stop_all_leaves_nothing_running(hosts):
    hosts["master"].run("stop-all.sh").check()
    for host in hosts.hosts.values():
        for process, (name, command_line) in programs(host).items():
            # A worker kills the build of a class archive, and does not wait at its low priority.
            if name.startswith(("kindling-archiv", "java")):
                assert was_killed(process), command_line
            else:
                assert not name.startswith("kindling"), command_line

"""sbin/, run from a moved installation whose path has spaces. Other hosts are faked."""

import shutil
import signal
import socket

import psutil
import pytest

from harness import is_alive, request, starts, wait_until
from harness.script_site import Site, write_program
from harness.several_masters import ZooKeeper

MASTER = "org.apache.spark.deploy.master.Master"
WORKER = "org.apache.spark.deploy.worker.Worker"


@pytest.fixture(scope="module")
def tree(installation, tmp_path_factory):
    copy = tmp_path_factory.mktemp("installation")
    for folder in ("bin", "libexec", "sbin"):
        shutil.copytree(installation.home / folder, copy / folder, symlinks=True)
    (copy / "conf").mkdir()
    yield copy
    shutil.rmtree(copy)


@pytest.fixture
def site(sandbox, tree):
    return Site(sandbox, tree)


def test_start_all_returns_registered_and_stop_all_returns_gone(site, stand_in):
    started = site.run("start-all.sh").check()
    log = site.home / f"logs/spark-me-{MASTER}-1-{socket.gethostname()}.out"
    assert f"starting {MASTER}, logging to {log}\nmaster ready at {site.url}\n" in started.stdout
    assert [(worker["cores"], worker["memory"]) for worker in site.workers()] == [(3, 1024)]
    assert site.ssh_calls() == []

    record = site.sandbox.root / "starts"
    driver_id = site.submit(stand_in.submission(f"record={record}", "hang"))["submissionId"]
    wait_until(lambda: starts(record), "the driver")
    assert (site.home / "work" / driver_id / "stdout").exists()

    site.run("stop-all.sh", "--wait").check()
    assert site.daemons() == []
    assert not is_alive(starts(record)[0].pid)
    assert not site.pid_file(MASTER).exists()
    assert f"no {MASTER} to stop" in site.run("stop-all.sh").check().stdout


def test_instances_get_their_own_ports_and_folders_and_all_stop(site):
    port, ui_port = site.sandbox.free_port(2), site.sandbox.free_port(2)
    site.configure("SPARK_WORKER_INSTANCES=2", f"SPARK_WORKER_PORT={port}")
    site.run("start-master.sh").check()
    flags = ["--cores=2", "-m", "1.5g", "-d", "elsewhere", f"--webui-port={ui_port}"]
    site.run("start-slave.sh", site.url, *flags).check()
    workers = sorted(
        (w["port"], w["webuiaddress"], w["cores"], w["memory"]) for w in site.workers()
    )
    assert workers == [(port + n, f"http://127.0.0.1:{ui_port + n}", 2, 1536) for n in (0, 1)]
    assert (site.sandbox.root / "elsewhere/instance-2").is_dir()

    site.configure("SPARK_WORKER_INSTANCES=1")
    site.run("stop-slave.sh").check()
    assert site.daemons() == ["kindling-master"]


def test_a_busy_port_fails_the_start_with_its_cause(site):
    with socket.create_server(("127.0.0.1", site.port)):
        done = site.run("start-all.sh")
    assert done.returncode == 1
    assert "failed to launch" in done.stderr and "full log in" in done.stderr
    assert f"{site.port}" in done.stderr and "in use" in done.stderr
    assert site.daemons() == []
    assert not site.pid_file(MASTER).exists()


@pytest.mark.parametrize(
    "line, cause",
    [
        ("SPARK_WORKER_MEMORY=lots", "SPARK_WORKER_MEMORY"),
        ("SPARK_WORKER_OPTS=-Dspark.worker.timeout=soon", "spark.worker.timeout"),
        ("SPARK_WORKER_INSTANCES='x[$(touch ran)]'", "SPARK_WORKER_INSTANCES must be"),
        ("SPARK_WORKER_PORT=70000", "SPARK_WORKER_PORT must be"),
        ("SPARK_LOG_DIR=/dev/null/logs", "set SPARK_LOG_DIR"),
        ('SPARK_WORKER_OPTS="unclosed', "spark-env.sh is not valid bash"),
    ],
)
def test_a_bad_setting_fails_the_start_with_its_name(site, line, cause):
    site.configure(line)
    done = site.run("start-worker.sh", site.url)
    assert (done.returncode, site.daemons()) == (1, [])
    assert cause in done.stderr
    assert not (site.sandbox.root / "ran").exists()


def test_an_unreachable_host_fails_alone(site):
    site.list_hosts("alpha", "down", "localhost")
    done = site.run("start-all.sh")
    assert done.returncode == 1
    assert "alpha: worker 1 registered\n" in done.stdout
    assert "localhost: worker 1 registered\n" in done.stdout
    assert "down: ssh: connect to host down port 22: No route to host\n" in done.stdout
    assert "failed on 1 of 3 hosts: down\n" in done.stderr
    assert len(site.workers()) == 2

    assert site.run("stop-all.sh").returncode == 1
    assert site.daemons() == []


def test_conf_masters_starts_and_stops_several(site, sandbox):
    """The second is reached by ssh, as its user's name tells, and has an address of its own."""
    (site.conf / "masters").write_bytes(b"\xef\xbb\xbf127.0.0.1 # first\r\nbob@127.0.0.2\r\n")
    done = site.run("start-all.sh")
    assert done.returncode == 1
    assert "set spark.deploy.recoveryMode=ZOOKEEPER" in done.stdout
    site.run("stop-all.sh").check()

    zookeeper = ZooKeeper(sandbox).start()
    site.configure(
        "[[ $SPARK_IDENT_STRING == me ]] || SPARK_LOCAL_IP=127.0.0.2",
        'SPARK_MASTER_OPTS+=" -Dspark.deploy.recoveryMode=ZOOKEEPER"',
        f'SPARK_MASTER_OPTS+=" -Dspark.deploy.zookeeper.url={zookeeper.url}"',
        'SPARK_MASTER_OPTS+=" -Dspark.deploy.recoveryDirectory=$HOME/state-$SPARK_IDENT_STRING"',
    )
    done = site.run("start-all.sh").check()
    second = f"spark://127.0.0.2:{site.port}"
    assert f"bob@127.0.0.2: master ready at {second}\n" in done.stdout
    assert f"{site.url},127.0.0.2:{site.port}" in psutil.Process(site.pid(WORKER)).cmdline()

    def summary_with_a_standby():
        summary = request(site.ui_port, "/api/v1/cluster").json()
        return summary["standby_urls"] and summary

    summary = wait_until(summary_with_a_standby, "the standby to greet the leader")
    assert (summary["role"], summary["standby_urls"]) == ("leader", [second])
    site.run("stop-all.sh").check()
    assert site.daemons() == []

    for hosts, cause in (("alpha alpha.example", "one machine twice"), ("a:7077", "has a port")):
        (site.conf / "masters").write_text(hosts)
        assert cause in site.run("start-all.sh").stderr


def test_start_all_again_starts_only_the_new_hosts(site):
    site.run("start-all.sh").check()
    site.list_hosts("localhost", "alpha")
    done = site.run("start-all.sh")
    assert done.returncode == 1
    assert f"{MASTER} running as process {site.pid(MASTER)}.  Stop it first." in done.stdout
    assert len(site.workers()) == 2


@pytest.mark.parametrize("serial", ["", "yes"])
def test_a_machine_listed_under_several_names_is_visited_once(site, serial):
    names = ["localhost", "127.0.0.1", "[::1]", "me", socket.gethostname()]
    site.list_hosts(*names, "alpha", "ALPHA", "alpha.example", "bob@beta", "bob@beta")
    env = {"SPARK_SSH_OPTS": "-p 2222", "SPARK_SSH_FOREGROUND": serial}
    done = site.run("slaves.sh", "printf", "%s.", "a b", ";", "echo", "c", env=env).check()
    hosts = ("alpha", "bob@beta", "localhost")
    assert sorted(done.stdout.splitlines()) == [f"{host}: a b.c" for host in hosts]
    assert sorted(site.ssh_calls()) == ["-p 2222 alpha", "-p 2222 bob@beta"]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"alpha\n-oProxyCommand=x\n", "line 2: '-oProxyCommand=x' is not a host name"),
        (b"alpha,beta\n", "line 1: 'alpha,beta' is not a host name"),
        (b"# nobody\n", "lists no host"),
        (b"a\0l\0p\0h\0a\0", "is not text"),
        (b"#" * (1 << 20) + b"\n", "larger than the limit of 1 MiB"),
    ],
    ids=["option", "commas", "empty", "binary", "huge"],
)
def test_a_bad_host_file_starts_nothing(site, content, cause):
    (site.conf / "workers").write_bytes(content)
    done = site.run("start-all.sh")
    assert (done.returncode, site.daemons(), site.ssh_calls()) == (1, [], [])
    assert cause in done.stderr


@pytest.mark.parametrize(
    "encoding, line_end", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_files_from_any_editor_mean_the_same(site, encoding, line_end):
    (site.conf / "cores").write_text("5")
    site.configure("set -eu", 'SPARK_WORKER_CORES=$(cat "$(dirname "${BASH_SOURCE[0]}")/cores")')
    site.list_hosts(" alpha\u00a0\t# the café's", "", "localhost")
    rest_port = site.sandbox.free_port()
    site.configure("unset SPARK_MASTER_OPTS")
    (site.conf / "spark-defaults.conf").write_text(f"spark.master.rest.port {rest_port} \n")
    for name in ("spark-env.sh", "slaves", "spark-defaults.conf"):
        text = (site.conf / name).read_text().removesuffix("\n")
        (site.conf / name).write_text(text, encoding, newline=line_end)
    site.run("start-all.sh").check()
    assert [worker["cores"] for worker in site.workers()] == [5, 5]
    assert request(rest_port, "/v1/submissions/readyz").json()["success"]


def test_stop_believes_no_pid_file(site):
    site.run("start-all.sh").check()
    bystander = site.sandbox.spawn("sleep", "600")
    site.pid_file(MASTER).write_text(f"{bystander.pid}\n")
    site.pid_file(WORKER).unlink()
    assert "Stop it first" in site.run("start-worker.sh", site.url).stdout

    site.run("stop-all.sh", env={"SPARK_IDENT_STRING": "another"}).check()
    assert site.daemons() == ["kindling-master", "kindling-worker"]
    site.run("stop-all.sh").check()
    assert site.daemons() == []

    site.pid_file(MASTER).write_text(f"{bystander.pid}\n")
    assert site.run("stop-master.sh").check().stdout == f"no {MASTER} to stop\n"
    assert bystander.running


def test_sparks_own_daemons_keep_their_pid_files_and_logs(site):
    """Spark's scripts name both as Kindling's do, and stop a daemon only by its pid file."""
    site.sandbox.folder("pids")
    stock = {}
    for name in (MASTER, WORKER):
        jvm = site.sandbox.spawn("bash", "-c", "echo started; sleep 600; :", name)
        jvm.wait_for_output("started")
        stock[name] = jvm.pid
    site.pid_file(WORKER).write_text(f"{stock[WORKER]}\n")
    done = site.run("start-all.sh")
    assert (done.returncode, site.daemons()) == (1, ["kindling-master"])
    assert f"Spark's own {WORKER} runs as process {stock[WORKER]}." in done.stdout
    assert list(site.home.glob(f"logs/*{WORKER}*")) == []

    site.pid_file(MASTER).write_text(f"{stock[MASTER]}\n")
    assert "left to Spark's scripts" in site.run("stop-all.sh").check().stderr
    assert site.daemons() == []
    assert {name: site.pid(name) for name in stock} == stock
    assert all(map(is_alive, stock.values()))


def test_spark_daemons_passes_its_config_folder_to_every_host(site):
    site.run("start-master.sh").check()
    site.list_hosts("alpha", "localhost")
    other = shutil.copytree(site.conf, site.sandbox.root / "other conf")
    site.configure("SPARK_WORKER_CORES=5")
    site.run("spark-daemons.sh", "--config", other.name, "start", WORKER, "1", site.url).check()
    assert [worker["cores"] for worker in site.workers()] == [3, 3]


def test_status_and_log_rotation_are_as_in_spark(site):
    def status():
        done = site.run("spark-daemon.sh", "status", MASTER, "1")
        return done.returncode, done.stdout.strip()

    site.configure("SPARK_LOG_MAX_FILES=2", "SPARK_NICENESS=19")
    assert status() == (2, f"{MASTER} not running.")
    for _ in range(4):
        site.run("spark-daemon.sh", "start", MASTER, "1").check()
        assert status() == (0, f"{MASTER} is running.")
        master = psutil.Process(site.pid(MASTER))
        assert master.nice() == 19
        master.kill()
        wait_until(lambda: not is_alive(master.pid), "the master's end")
    assert status() == (1, f"{site.pid_file(MASTER)} file is present but {MASTER} not running")
    assert sorted(log.suffix for log in (site.home / "logs").iterdir()) == [".1", ".2", ".out"]


def test_a_worker_may_start_before_its_master_but_start_workers_insists(site):
    done = site.run("start-worker.sh", site.url).check()
    assert "has not registered, and keeps trying" in done.stderr
    site.list_hosts("alpha")
    assert site.run("start-slaves.sh").returncode == 1
    site.run("start-master.sh").check()
    wait_until(lambda: len(site.workers()) == 2, "both workers")
    site.run("stop-slaves.sh").check()
    assert site.daemons() == ["kindling-master", "kindling-worker"]


def test_a_refused_worker_is_explained(site):
    refused = '#!/bin/bash\nprintf "started\\nrefused not trusted\\n" >&"$KINDLING_READY_FD"\n'
    write_program(site.home / "bin/kindling-worker", refused)
    site.list_hosts("alpha")
    done = site.run("start-all.sh")
    assert done.returncode == 1
    assert "alpha: worker 1 was refused: not trusted\n" in done.stdout
    assert "spark.kindling.trustedNetworks" in done.stdout


def test_a_port_variable_from_kubernetes_is_ignored_with_a_warning(site):
    echo_url = '#!/bin/bash\necho "waiting for $1" >&"$KINDLING_READY_FD"\n'
    write_program(site.home / "bin/kindling-worker", echo_url)
    site.configure("SPARK_MASTER_PORT=tcp://192.0.2.1:8080", "SPARK_MASTER_HOST=::1")
    done = site.run("start-workers.sh")
    assert "Ignoring SPARK_MASTER_PORT=tcp://192.0.2.1:8080" in done.stderr
    assert "for spark://[::1]:7077\n" in done.stdout


@pytest.mark.parametrize("name", ["localhost", "127.0.0.1", "[::1]", "forwarded"])
def test_a_master_answers_to_every_name(site, name):
    site.configure("unset SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME=localhost")
    host = "::1" if name == "[::1]" else "127.0.0.1"
    site.run("start-master.sh", "--host", host).check()
    url = f"spark://{name}:{site.port}"
    if name == "forwarded":
        port = site.sandbox.free_port()
        listen = f"TCP-LISTEN:{port},bind=127.0.0.1,fork"
        forwarder = site.sandbox.spawn("socat", "-d", "-d", listen, f"TCP:127.0.0.1:{site.port}")
        forwarder.wait_for_output("listening on")
        url = f"spark://127.0.0.1:{port}"
    site.configure("SPARK_LOCAL_IP=127.0.0.1")
    assert "worker 1 registered" in site.run("start-worker.sh", url).check().stdout


def test_no_daemonize_keeps_daemons_in_the_foreground(site):
    env = {"SPARK_NO_DAEMONIZE": ""}
    site.configure("SPARK_WORKER_INSTANCES=2")
    master = site.spawn("start-master.sh", env=env)
    master.wait_for_output(site.url)
    assert psutil.Process(master.pid).name() == "kindling-master"
    workers = site.spawn("start-worker.sh", site.url, env=env)
    wait_until(lambda: len(site.workers()) == 2, "both workers")
    assert not (site.sandbox.root / "pids").exists()

    workers.signal(signal.SIGTERM)
    workers.wait()
    assert site.daemons() == ["kindling-master"]
    site.run("stop-master.sh").check()
    assert not master.running


def test_restart_worker_keeps_drivers_running_and_reads_conf_again(site, stand_in):
    site.run("start-master.sh").check()
    site.run("start-worker.sh", site.url, "-d", "my work", "--memory", "2g").check()
    record, go = site.sandbox.root / "starts", site.sandbox.root / "go"
    driver_id = site.submit(stand_in.submission(f"record={record}", f"await={go}"))["submissionId"]
    wait_until(lambda: starts(record), "the driver")
    [before], old_pid = site.workers(), site.pid(WORKER)

    site.configure("SPARK_WORKER_CORES=6")
    site.run("restart-worker.sh", env={"SPARK_HOME": None}).check()
    assert not is_alive(old_pid) and is_alive(site.pid(WORKER))
    [after] = site.workers()
    assert (after["id"], after["cores"], after["memory"]) == (before["id"], 6, 2048)

    go.touch()
    wait_until(lambda: site.driver_state(driver_id) == "FINISHED", "the driver's end")
    assert len(starts(record)) == 1
    site.run("stop-worker.sh").check()
    assert site.run("restart-worker.sh").returncode == 1


def test_the_workers_own_java_and_addresses_replace_a_submitters(site, stand_in):
    site.configure(f"JAVA_HOME='{stand_in.java_home}'")
    site.run("start-all.sh").check()
    dump = site.sandbox.root / "dump"
    foreign = {"JAVA_HOME": "/no/such/jdk", "PATH": "/nowhere", "SPARK_LOCAL_IP": "laptop.invalid"}
    submission = stand_in.submission(f"dump={dump}")
    submission["environmentVariables"] = {**foreign, "MINE": "kept"}
    driver_id = site.submit(submission)["submissionId"]
    wait_until(lambda: site.driver_state(driver_id) == "FINISHED", "the driver's end")
    env = dict(item.split("=", 1) for item in dump.with_suffix(".env").read_text().split("\0")[:-1])
    own = [str(stand_in.java_home), site.sandbox.env["PATH"], "127.0.0.1", "kept"]
    assert [env[name] for name in [*foreign, "MINE"]] == own


def test_scripts_work_through_links(site):
    current, script = site.sandbox.root / "current", site.sandbox.root / "stop"
    current.symlink_to(site.home)
    script.symlink_to(site.home / "sbin/stop-all.sh")
    started = site.sandbox.run("bash", "-c", "cd current/sbin && bash start-all.sh").check()
    assert len(site.workers()) == 1, started.output
    site.sandbox.run(script).check()
    assert site.daemons() == []
    assert f"logging to {current}/logs/" in site.sandbox.run("current/sbin/start-all.sh").stdout


def test_a_trailing_help_flag_prints_usage(site):
    for script, flag in [("start-master.sh", "-h"), ("start-worker.sh", "--help")]:
        done = site.run(script, flag)
        assert (done.returncode, site.daemons()) == (1, [])
        assert f"Usage: {script}" in done.stderr and "--webui-port" in done.stderr


def test_spark_daemon_still_runs_jvm_classes(site, spark4):
    history = "org.apache.spark.deploy.history.HistoryServer"
    port, conf = site.sandbox.free_port(), site.sandbox.folder("other conf")
    shutil.copy(site.conf / "spark-env.sh", conf)
    settings = (
        f"spark.history.ui.port {port}\nspark.history.fs.logDirectory {site.sandbox.root}/home"
    )
    (conf / "spark-defaults.conf").write_text(settings)

    def answers():
        try:
            return request(port, "/api/v1/version").json()["spark"] == spark4.version
        except (OSError, ValueError):
            return False

    site.run("spark-daemon.sh", "--config", conf, "start", history, "1").check()
    wait_until(answers, "the history server", timeout=300)
    pid = site.pid(history)
    site.run("spark-daemon.sh", "status", history, "1").check()
    site.run("spark-daemon.sh", "stop", history, "1").check()
    assert not is_alive(pid)


def test_a_jvm_class_that_dies_at_once_fails_the_start(site):
    write_program(site.home / "spark/bin/spark-class", '#!/bin/bash\necho "no class $1"\nexit 9\n')
    env = {"SPARK_HOME": str(site.home / "spark")}
    done = site.run("spark-daemon.sh", "start", "demo.Missing", "1", env=env)
    assert done.returncode == 1
    assert "(exit status 9)\n  no class demo.Missing\n" in done.stderr


def test_decommissioning_leaves_the_worker_up_unless_asked_to_see_it_out(site, stand_in):
    assert "no " in site.run("decommission-worker.sh").check().stdout
    site.run("start-all.sh").check()
    go = site.sandbox.root / "go"
    driver_id = site.submit(stand_in.submission(f"await={go}"))["submissionId"]
    wait_until(lambda: site.driver_state(driver_id) == "RUNNING", "the driver")
    for command in (["decommission-slave.sh"], ["spark-daemon.sh", "decommission", WORKER, "1"]):
        site.run(*command).check()
        wait_until(lambda: not site.workers(), "the worker to be decommissioned")
        site.sandbox.run(site.home / "bin/kindling", "undrain", "127.0.0.1").check()

    blocked = site.spawn("decommission-worker.sh", "--block-until-exit")
    wait_until(lambda: not site.workers(), "the worker to be decommissioned")
    assert blocked.running
    go.touch()
    blocked.wait().check()
    assert site.daemons() == ["kindling-master"]
    assert site.driver_state(driver_id) == "FINISHED"

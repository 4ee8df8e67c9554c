"""A job's secrets reach the job, and nothing that shows or lists it."""

import contextlib
import os
import re
import socket
import stat
from pathlib import Path

import psutil
import pytest

from harness import request
from harness.openapi import operations
from harness.sandbox import HOST
from harness.waiting import JVM_DEADLINE

ECHO = Path(__file__).parent / "jobs/Echo.java"

PLANTED = "Zq7planted"
SETTINGS = {
    "spark.echo.password": f"{PLANTED}-1",
    "spark.echo.url": f"jdbc:postgresql://db/x?user=me&password={PLANTED}-2",
    "spark.echo.mirror": f"https://me:{PLANTED}-3@mirror/maven",
    "spark.echo.signed": f"https://store/data?sig={PLANTED}-4",
    "spark.driver.extraJavaOptions": f"-ea -Decho.accessKey={PLANTED}-5",
    "spark.executorEnv.API_TOKEN": f"{PLANTED}-6",
}
CONF = [word for item in SETTINGS.items() for word in ("--conf", "=".join(item))]


def command_lines(cluster):
    lines = {}
    for process in cluster.processes():
        with contextlib.suppress(psutil.Error):
            lines[f"the command line of {process.name()} {process.pid}"] = str(process.cmdline())
    return lines


def pages(cluster, drivers):
    """Spark's documents, and every GET of the native API that ends."""
    paths = ["/", "/json/", "/metrics", "/metrics/master/json"]
    paths += [path for method, path in operations() if method == "GET" and "/stream" not in path]
    found = {}
    for driver in drivers:
        for path in [*paths, "/logPage/?driverId={id}&logType=stderr"]:
            path = re.sub("{.*?}", "0", path.replace("{id}", driver).replace("{stream}", "stderr"))
            for daemon in (cluster.master, *cluster.workers):
                found[f"{path} on {daemon.ui_port}"] = str(request(daemon.ui_port, path).body)
        status = f"/v1/submissions/status/{driver}"
        found[status] = request(cluster.rest_port, status).text
        for command in (["status"], ["status", "--json"], ["logs"]):
            found[f"kindling {command} {driver}"] = cluster.kindling(*command, driver).output
    found["kindling ls"] = cluster.kindling("ls", "--all", "--json").check().output
    return found


def paths_below(root):
    """Unlike rglob, it bears with a scratch folder that is removed meanwhile."""
    return [Path(top, name) for top, folders, files in os.walk(root) for name in folders + files]


def logs(cluster):
    audits = [path for path in paths_below(cluster.root) if "audit" in path.name]
    files = [*cluster.logs(), *cluster.root.glob("output/*"), *audits]
    return {str(file): str(file.read_bytes()) for file in files if file.is_file()}


def leaks(places):
    return {place: text for place, text in places.items() if PLANTED in text}


@contextlib.contextmanager
def silent_server():
    with socket.create_server((HOST, 0)) as server:
        yield server.getsockname()[1]


def test_a_planted_secret_reaches_the_job_and_shows_nowhere(make_cluster):
    cluster = make_cluster(settings={"spark.authenticate.secret": f"{PLANTED}-7"}).start(workers=0)
    steps = {"JAVA_HOME": str(cluster.stand_in.java_home)}  # so it also plays Hadoop's shell
    cluster.add_worker(cores=8, env=steps)
    dump = cluster.root / "dump"
    submit = [cluster.installation.program("kindling-submit"), *CONF, "--verbose", "--wait"]
    submit += ["--driver-memory", "64m", "--env", f"DB_PASSWORD={PLANTED}-8"]
    arguments = [f"dump={dump}", f"record={dump}", "hang", "--db-password", f"{PLANTED}-9"]
    cluster.spawn(*submit, *cluster.stand_in.submit_arguments(*arguments))
    cluster.wait_until(dump.exists, "the driver to start")
    received = dump.with_suffix(".args").read_text() + dump.with_suffix(".env").read_text()
    assert set(re.findall(rf"{PLANTED}-(\d)", received)) == set("123456789")

    with silent_server() as port:
        for uri in (
            f"http://me:{PLANTED}@{HOST}:{port}/job.py?sig={PLANTED}",
            f"sftp://me:{PLANTED}@{HOST}:{port}/job.py",
            f"http://me:{PLANTED}@{HOST}:{port}/?sig={PLANTED}",
        ):
            body = cluster.submission(properties=SETTINGS) | {"appResource": uri, "mainClass": ""}
            del body["sparkProperties"]["spark.app.name"]
            reply = request(cluster.rest_port, "/v1/submissions/create", "POST", body)
            assert reply.json()["success"] and PLANTED not in reply.text, reply.text

        def with_both_fetchers():
            lines = command_lines(cluster)
            text = str(list(lines.values()))
            return "'curl'" in text and "-XX:+UseSerialGC" in text and lines

        lines = cluster.wait_until(with_both_fetchers, "the fetches to start")
        assert {"kindling-submit", "kindling-shim", "java"} <= {key.split()[-2] for key in lines}
        drivers = re.findall(r'"(driver-[\d-]+)"', request(cluster.master.ui_port, "/json/").text)
        assert len(set(drivers)) == 4
        assert leaks(lines | pages(cluster, set(drivers))) == {}
    for driver in set(drivers):
        cluster.kindling("kill", driver)
    cluster.wait_until(lambda: not cluster.state()["activedrivers"], "the drivers to end")
    shown = pages(cluster, set(drivers)) | logs(cluster)
    assert any("Launch Command" in text for text in shown.values())
    assert leaks(shown) == {}

    def work_files():
        files = cluster.workers[0].folder.rglob("*")
        with contextlib.suppress(FileNotFoundError):
            return {str(file): str(file.read_bytes()) for file in files if file.is_file()}

    cluster.wait_until(lambda: (files := work_files()) and not leaks(files), "a clean work folder")


def test_state_and_work_files_are_private_whatever_the_umask(make_cluster):
    cluster = make_cluster()
    for daemon in (cluster.master, worker := cluster.new_worker()):
        daemon.command = ["sh", "-c", 'umask 0; exec "$@"', "sh", *daemon.command]
        daemon.start()
    env = {"JAVA_HOME": str(cluster.stand_in.java_home)}
    done = cluster.kindling("submit", *cluster.stand_in.submit_arguments("hang"), env=env).check()
    cluster.wait_for_driver(done.stdout.strip(), "RUNNING")

    cluster.wait_until(lambda: list(worker.folder.glob("*/stderr")), "the driver's log")
    folders = (cluster.master.folder, worker.folder, cluster.root / "scratch")
    paths = [cluster.master.folder, *(path for folder in folders for path in folder.rglob("*"))]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    assert not worker.folder.stat().st_mode & 0o022


def test_no_id_log_name_or_artifact_name_leads_out_of_its_folder(cluster):
    driver = cluster.submit("exit=0")
    cluster.wait_for_driver(driver, "FINISHED")
    for place in (cluster.root, cluster.folder("0"), cluster.workers[0].folder):
        (place / "stdout").write_text(PLANTED)
    for name in ("..", "%2e%2e", "..%2F", f"{driver}%2F..", f"{driver}%00", str(cluster.root)):
        paths = [
            f"/log?driverId={name}&logType=stdout",
            f"/log?appId={name}&executorId=0&logType=stdout",
            f"/log?appId={driver}&executorId={name}&logType=stdout",
            f"/log?driverId={driver}&logType={name}/stdout",
            f"/api/v1/drivers/{name}/logs/stdout",
            f"/api/v1/drivers/{driver}/logs/{name}%2Fstdout",
            f"/api/v1/applications/{name}/executors/0/logs/stdout",
            f"/api/v1/artifacts/{name}%2F..%2Fstdout",
        ]
        for port in (cluster.master.port, cluster.workers[0].ui_port):
            for path in paths:
                reply = request(port, path)
                assert reply.status >= 400 and PLANTED not in reply.text, path

    for name in ("..%2F..%2Fescaped", "..", "a%00b"):
        alias = {"spark.files": f"{cluster.stand_in.jar.as_uri()}#{name}"}
        cluster.wait_for_driver(cluster.submit("exit=0", properties=alias), "ERROR")
    assert [path for path in paths_below(cluster.root) if path.name == "escaped"] == []


def test_a_client_mode_driver_gets_the_daemons_secret_whatever_file_the_job_has(make_cluster):
    cluster = make_cluster()
    defaults = cluster.conf / "spark-defaults.conf"
    daemons = {"spark.authenticate.secret": PLANTED, "spark.network.crypto.enabled": "true"}
    more = daemons | {"spark.authenticate": "true", "spark.kindling.keys.dir": cluster.root / "k"}
    defaults.write_text("".join(f"{key} {value}\n" for key, value in more.items()))
    cluster.kindling("keys", "create").check()
    cluster.start(workers=0)
    (cluster.root / "job.conf").write_text("spark.app.name mine\n")
    fake = cluster.folder("spark/bin") / "spark-submit"
    last_file = "while (($#)); do [[ $1 != --properties-file ]] || file=$2; shift; done"
    fake.write_text(f'#!/bin/bash\n{last_file}\ncat "$file"\n')
    fake.chmod(0o755)

    def given(port, *options):
        words = ["submit", *options, "--properties-file", "job.conf", "job.py"]
        env = {"SPARK_HOME": str(fake.parents[1]), "SPARK_MASTER_PORT": str(port), "MASTER": ""}
        lines = cluster.kindling(*words, env=env).check().stdout.splitlines()
        return dict(line.split() for line in lines)

    own = {"spark.app.name": "mine"}
    assert given(cluster.master.port) == own | daemons | {"spark.authenticate": "true"}
    assert given(cluster.master.port, "--conf", "spark.authenticate=false") == own
    assert given(cluster.free_port()) == own, "no master has proven the keys"


AWKWARD = [
    "",
    "a b",
    'say "x"',
    "back\\slash\\",
    "new\nline\r\t\f",
    "#no comment",
    "@file",
    "é'",
    "*",
]


@pytest.mark.parametrize("mode", ["cluster", "client"])
def test_real_java_gets_each_secret_unchanged_from_no_command_line(make_cluster, spark4, mode):
    cluster = make_cluster(spark4).start()
    heard = cluster.root / "heard"
    arguments = [*AWKWARD, "\\" * 9000, f"--token={PLANTED}", ""] if mode == "cluster" else []
    odd = f'spark.echo.secret={PLANTED} "é" \\u0041 = : #'
    submit = [cluster.installation.program("kindling-submit"), "--deploy-mode", mode, *CONF]
    submit += ["--conf", odd, "--class", "Echo", spark4.compile(ECHO), heard, *arguments]
    process = cluster.spawn(*submit)
    cluster.wait_until(heard.exists, "the job to start", JVM_DEADLINE)

    settings = sorted([odd, *("=".join(item) for item in SETTINGS.items() if ".echo." in item[0])])
    assert heard.read_bytes().decode().split("\0") == [
        *arguments,
        f"echo.accessKey={PLANTED}-5",
        *settings,
    ]
    lines = command_lines(cluster)
    assert any(" java " in place for place in lines)
    heard.unlink()
    process.wait(JVM_DEADLINE).check()
    assert leaks(lines | logs(cluster)) == {}

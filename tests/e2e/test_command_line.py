"""The `kindling` program against real daemons, with a stand-in for java."""

import fcntl
import json
import os
import pty
import re
import shutil
import signal
import socket
import struct
import subprocess
import termios
import zipfile
from pathlib import Path

import pytest

from harness import is_alive, request, starts
from harness.installation import SOURCE


@pytest.fixture
def cluster(make_cluster):
    made = make_cluster()
    made.env["JAVA_HOME"] = str(made.stand_in.java_home)
    return made.start()


@pytest.fixture
def idle(make_cluster):
    """A cluster that has not been started."""
    return make_cluster()


def job(cluster, *steps):
    return cluster.stand_in.submit_arguments(*steps)


def submit(cluster, *steps, options=()):
    return cluster.kindling("submit", *options, *job(cluster, *steps)).check().stdout.strip()


def spawn(cluster, *args):
    return cluster.spawn(cluster.installation.program("kindling"), *args)


def shell(cluster, script, *args):
    """Runs bash with the program as $0."""
    program = cluster.installation.program("kindling")
    return cluster.run("bash", "-o", "pipefail", "-c", script, program, *args)


def document(cluster, *args):
    return json.loads(cluster.kindling(*args, "--json").check().stdout)


def drivers(cluster):
    return document(cluster, "ls", "drivers")["drivers"]


def only_driver(cluster):
    (driver,) = cluster.wait_until(lambda: drivers(cluster), "a driver")
    return driver["id"]


def dumped(path):
    return Path(path).read_bytes().decode(errors="surrogateescape").split("\0")[:-1]


def link_as_spark_submit(cluster, folder="links"):
    link = cluster.folder(folder) / "spark-submit"
    link.symlink_to(cluster.installation.program("kindling"))
    return link


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)
    return path


def on_terminal(cluster, *args, env={}):
    """What the program writes to a terminal of 100 columns."""
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 40, 100, 0, 0))
    command = [cluster.installation.program("kindling"), *args]
    variables = cluster.env | {"TERM": "xterm"} | env
    with subprocess.Popen(command, stdout=device, stderr=device, env=variables, cwd=cluster.root):
        os.close(device)
        shown = b""
        with open(screen, "rb", buffering=0) as reader, pytest.raises(OSError):
            while True:
                shown += reader.read(4096)
    return shown.decode()


def test_follow_keeps_the_streams_apart_and_gives_the_exit_code(cluster):
    steps = ["print=answer", "eprint=trouble", "exit=3"]
    done = cluster.run(
        cluster.installation.program("kindling-submit"), "--follow", *job(cluster, *steps)
    )
    assert (done.returncode, done.stdout) == (3, "answer\n")
    assert done.stderr.count("\ntrouble\n") == 1
    assert "FAILED" in done.stderr.splitlines()[-1]
    assert "Launch Command" not in done.stderr
    assert "Launch Command" in cluster.kindling("logs", only_driver(cluster)).stderr


@pytest.mark.parametrize("how", ["--wait", "--conf=spark.standalone.submit.waitAppCompletion=true"])
def test_waiting_shows_the_end_of_stderr_on_failure(cluster, how):
    done = cluster.kindling("submit", how, *job(cluster, "eprint=no such table", "exit=3"))
    assert (done.returncode, done.stdout) == (3, only_driver(cluster) + "\n")
    assert "\n  no such table\n" in done.stderr


def test_arguments_and_chosen_variables_reach_the_driver_and_others_do_not(cluster):
    odd = ["", " a  b ", "--wait", "$HOME `x` *", "\"'\\", "two\nlines", "é\udcff", "{{APP_ID}}"]
    (cluster.conf / "spark-env.sh").write_bytes(b"\xef\xbb\xbfSPARK_SITE=north\r\necho noise\r\n")
    steps = [f"dump={cluster.root}/seen", "exit=0", *odd]
    options = ["--wait", "--env", "PASSED", "--env", "SET=a=b"]
    env = {"PASSED": "yes", "MY_TOKEN": "secret"}
    done = cluster.kindling("submit", *options, *job(cluster, *steps), env=env).check()
    assert done.stdout == only_driver(cluster) + "\n"
    assert dumped(cluster.root / "seen.args")[-len(steps) :] == steps
    variables = dumped(cluster.root / "seen.env")
    assert {"PASSED=yes", "SET=a=b", "SPARK_SITE=north"} <= set(variables)
    assert "MY_TOKEN=secret" not in variables


def test_a_properties_file_replaces_the_defaults_unless_both_are_asked_for(cluster):
    (cluster.root / "job.conf").write_text(f"spark.master {cluster.url}\nspark.driver.cores 2\n")
    for more, memory in ([], 1024), (["--load-spark-defaults"], 512):
        driver = submit(cluster, options=["--properties-file", "job.conf", *more])
        needs = document(cluster, "status", driver)["request"]
        assert (needs["cores"], needs["memory_mib"]) == (2, memory)


def test_local_files_are_uploaded_once_under_their_names(cluster):
    names = ["lib/a.jar", "lib/b.jar", "é 100%.txt", "odd#name", "plain.txt", "by url.txt"]
    cluster.folder("lib")
    for name in names:
        (cluster.root / name).write_text(name)
    files = f"é 100%.txt,odd#name,plain.txt#other,{(cluster.root / 'by url.txt').as_uri()}"
    command = ["submit", "--wait", "--deploy-mode=cluster", "--jars", "lib/*.jar,local:/opt/x.jar"]
    command += ["--files", files, cluster.stand_in.jar, f"dump={cluster.root}/seen"]
    first = cluster.kindling(*command).check()
    assert "Uploaded 7 files" in first.stderr
    folder = cluster.workers[0].folder / first.stdout.strip()
    for name in names:
        assert (folder / Path(name.replace("plain.txt", "other")).name).read_text() == name
    arguments = dumped(cluster.root / "seen.args")
    assert "StandIn" in arguments  # from the manifest
    assert any(a.startswith("-Dspark.jars=") and "local:/opt/x.jar" in a for a in arguments)
    assert any(a.startswith("-Dspark.files=") and f"{folder}/other," in a for a in arguments)
    assert "Uploaded" not in cluster.kindling(*command).check().stderr


def test_a_bad_submission_names_its_cause_and_submits_nothing(cluster):
    jar = cluster.stand_in.jar
    for name in "a.zip", "b.zip", "bare.jar":
        zipfile.ZipFile(cluster.root / name, "w").close()
    (cluster.root / "text.jar").write_text("not a zip file")
    for words, cause in [
        (["absent.py"], "there is no file 'absent.py'"),
        (["/absent/job.jar"], "local:PATH"),
        (["--jars", "lib/*.jar", jar], "--jars: there is no file 'lib/*.jar'"),
        (["--py-files", "conf", jar], "is a folder"),
        (["--files", "/dev/null", jar], "not a regular file"),
        (["--archives", "*.zip#env", jar], "matches 2 files"),
        (["bare.jar"], "give --class"),
        (["text.jar"], "neither a .py file nor a sound jar"),
        (["--properties-file", "absent.conf", jar], "absent.conf"),
        (["--driver-memory", "200000", jar], "spark.driver.memory"),
    ]:
        done = cluster.kindling("submit", "--deploy-mode", "cluster", *words)
        assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr, done
    assert drivers(cluster) == []


def test_no_master_is_a_prompt_error_that_names_the_address(idle):
    for words in ["status"], ["wait", "x"], ["logs", "-f", "x"], ["submit", *job(idle)]:
        done = idle.kindling(*words, timeout=20)
        assert done.returncode == 1 and f"127.0.0.1:{idle.master.port}" in done.stderr
        assert "Still trying" not in done.stderr


def test_a_port_that_is_not_a_masters_is_a_prompt_error(cluster):
    for port in cluster.master.ui_port, cluster.workers[0].port:
        done = cluster.kindling("status", "--master", f"127.0.0.1:{port}", timeout=20)
        assert done.returncode == 1 and f"no master answers: 127.0.0.1:{port}" in done.stderr


def test_any_listed_master_will_do_and_the_local_one_is_the_default(cluster):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = [cluster.free_port(), silent.getsockname()[1], cluster.master.port]
        url = "spark://" + ",".join(f"127.0.0.1:{port}" for port in ports)
        cluster.kindling("submit", "--master", url, "--wait", *job(cluster)).check()
    (cluster.conf / "spark-defaults.conf").write_text("spark.master local[2]\n")
    (cluster.conf / "spark-env.sh").write_text(f"SPARK_MASTER_PORT={cluster.master.port}\n")
    assert document(cluster, "status")["url"] == cluster.url


def test_follow_rides_out_restarts_of_both_daemons(cluster):
    go = cluster.root / "go"
    steps = ["print=before", f"await={go}", "print=after", "exit=7"]
    following = spawn(cluster, "submit", "--follow", *job(cluster, *steps))
    following.wait_for_output("before\n")
    cluster.master.kill()
    cluster.workers[0].kill()
    go.touch()
    following.wait_for_output("Still trying")
    cluster.master.start()
    cluster.workers[0].start()
    done = following.wait()
    assert (done.returncode, done.stdout) == (7, "before\nafter\n")


def test_follow_moves_with_a_supervised_driver(cluster):
    go, log = cluster.root / "go", cluster.root / "starts"
    steps = [f"record={log}", "print=hello", f"await={go}", "print=done"]
    following = spawn(cluster, "submit", "--supervise", "--follow", *job(cluster, *steps))
    cluster.wait_until(lambda: following.stdout == "hello\n", "the first attempt's output")
    cluster.add_worker()
    cluster.workers[0].stop()
    cluster.wait_until(lambda: len(starts(log)) == 2, "the second attempt")
    assert "Exit code" not in cluster.kindling("status", only_driver(cluster)).check().stdout
    go.touch()
    done = following.wait().check()
    assert done.stdout == "hello\nhello\ndone\n"
    assert "Attempt 1 failed" in done.stderr


def test_an_interrupt_leaves_the_job_running_and_says_so(cluster):
    log = cluster.root / "starts"
    steps = [f"record={log}", "print=up", "hang"]
    following = spawn(cluster, "submit", "--follow", *job(cluster, *steps))
    cluster.wait_until(lambda: following.stdout == "up\n", "output")
    following.signal(signal.SIGTERM)
    done, driver = following.wait(), only_driver(cluster)
    assert done.returncode == -signal.SIGTERM and f"kindling kill {driver}" in done.stderr
    assert cluster.kindling("wait", "--timeout", "100ms", driver).returncode == 124
    assert is_alive(starts(log)[0].pid)

    killed = cluster.kindling("kill", "no-such-id", driver)
    assert killed.returncode == 1 and "'no-such-id'" in killed.stderr
    assert cluster.kindling("wait", driver).returncode == 143
    assert not is_alive(starts(log)[0].pid)
    assert document(cluster, "kill", driver)["accepted"] is False


def test_a_closed_pipe_ends_looking_but_not_waiting(cluster):
    steps = job(cluster, "print=first", "spew=3000000", "exit=5")
    done = shell(cluster, '"$0" submit --follow "$@" | head -1', *steps)
    assert (done.returncode, done.stdout) == (5, "first\n")
    driver = only_driver(cluster)
    for words in ["logs", "--stdout", driver], ["events", "-f"]:
        done = shell(cluster, '"$0" "$@" | head -1', *words)
        assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, "")
    full = shell(cluster, '"$0" logs "$1" >/dev/full', driver)
    assert full.returncode == 1 and "No space left" in full.stderr


def test_logs_come_whole_through_the_master(cluster):
    steps = ["print=\udcff\x1b[0m", f"spew={20 << 20}", "print=last", "eprint=warning"]
    driver = submit(cluster, *steps, options=["--wait"])
    both = cluster.kindling("logs", driver).check()
    expected = "\udcff\x1b[0m\n" + ("x" * 63 + "\n") * (20 << 14) + "last\n"
    assert (len(both.stdout), hash(both.stdout)) == (len(expected), hash(expected))
    assert both.stderr.endswith("\nwarning\n")
    assert cluster.kindling("logs", "--stderr", "-n", "1", driver).output == "warning\n"
    assert cluster.kindling("logs", "--stdout", "-fn1", driver).check().stdout == "last\n"
    assert "no attempt 2" in cluster.kindling("logs", "--attempt", "2", driver).stderr


def test_lists_filter_and_json_is_the_native_apis(cluster):
    failed = submit(cluster, "exit=2", options=["--name", "nightly load"])
    assert cluster.kindling("wait", failed).returncode == 2
    queued = submit(cluster, options=["--driver-cores", "99"])

    def listed(*filters):
        rows = cluster.kindling("ls", *filters).check().stdout.splitlines()[1:]
        return [row.split()[0] for row in rows]

    worker = document(cluster, "workers")["workers"][0]["id"]
    assert listed() == [queued, failed]
    assert listed("-n", "1") == listed("--state", "Active") == [queued]
    assert listed("-s", "failed,error") == listed("--name", "night") == [failed]
    assert listed("--worker", worker) == [failed]
    assert listed("apps") == listed("--state", "waiting") == []
    assert "RUNNING" in cluster.kindling("ls", "--state", "runing").stderr
    assert "has not started" in cluster.kindling("logs", queued).check().stderr

    api = request(cluster.master.ui_port, f"/api/v1/drivers/{failed}").json()
    assert document(cluster, "status", failed) == api
    assert document(cluster, "ls") == {"drivers": drivers(cluster), "applications": []}
    assert re.search(r"^Exit code +2$", cluster.kindling("status", failed).stdout, re.M)
    assert re.search(r"^Cores +0 of 4 in use$", cluster.kindling("status", worker).stdout, re.M)
    assert "0 running, 1 waiting" in cluster.kindling("status").stdout


def test_only_a_terminal_gets_colour_and_never_a_users_control_codes(cluster):
    driver = submit(cluster, "exit=1", options=["--name", "a\x1b]0;b\x07\n" + "c" * 300])
    cluster.kindling("wait", driver)
    shown = on_terminal(cluster, "ls")
    assert "\x1b[31mFAILED" in shown
    assert not re.search("[\x07\x1b]", re.sub(r"\x1b\[\d+m", "", shown))
    plain = on_terminal(cluster, "ls", env={"NO_COLOR": "1"})
    assert "\x1b" not in plain and max(map(len, plain.splitlines())) == 100
    piped = cluster.kindling("ls").stdout
    assert "\x1b" not in piped and "a\\x1B]0;b\\x07\\n" + "c" * 200 in piped


def test_events_follow_across_a_restart(cluster):
    watching = spawn(cluster, "events", "-f", "--json")
    watching.wait_for_output("ALIVE")
    cluster.master.restart()
    driver = submit(cluster, options=["--wait"])
    watching.wait_for_output("FINISHED")
    events = [json.loads(line) for line in watching.stdout.splitlines()]
    states = [event["state"] for event in events if event["id"] == driver]
    assert states == ["SUBMITTED", "RUNNING", "FINISHED"]
    assert "missed" in watching.stderr
    (line,) = cluster.kindling("events", "-n", "1", driver).check().stdout.splitlines()
    assert line.split()[2:] == ["FINISHED", "driver", driver]


def test_only_a_disconnected_worker_can_be_removed(cluster):
    worker = cluster.kindling("workers").check().stdout.splitlines()[1].split()[0]
    refused = cluster.kindling("workers", "remove", worker)
    assert refused.returncode == 1 and "is connected" in refused.stderr
    cluster.workers[0].kill()
    cluster.wait_until(lambda: not document(cluster, "workers", "-s", "alive")["workers"], "loss")
    cluster.kindling("workers", "remove", worker).check()
    assert document(cluster, "workers")["workers"] == []
    assert cluster.kindling("workers", "remove", worker).returncode == 1


def test_a_backup_of_a_live_master_runs_its_queue(make_cluster):
    cluster = make_cluster().start(workers=0)
    cluster.env["JAVA_HOME"] = str(cluster.stand_in.java_home)
    driver = submit(cluster, "exit=4")
    options = {"SPARK_MASTER_OPTS": f"-Dspark.deploy.recoveryDirectory={cluster.master.folder}"}
    cluster.kindling("state", "backup", "copy", env=options).check()
    again = cluster.kindling("state", "backup", "copy", "--from", cluster.master.folder)
    assert again.returncode == 1 and "copy" in again.stderr
    cluster.master.kill()
    shutil.rmtree(cluster.master.folder)
    (cluster.root / "copy").rename(cluster.master.folder)
    cluster.start()
    assert cluster.kindling("wait", driver).returncode == 4


def test_as_spark_submit_it_prints_what_airflow_parses(cluster):
    link = link_as_spark_submit(cluster)
    master = ["--master", f"spark://127.0.0.1:{cluster.rest_port}"]
    options = ["--queue", "root.default", "--verbose", "--conf", "driver-1=x"]
    options += ["--jars", "local:/driver-2.jar"]
    done = cluster.run(link, *master, *options, *job(cluster, "hang")).check()
    driver = re.search(r"driver-[0-9\-]+", done.output).group(0)
    assert driver == only_driver(cluster)

    def state():
        lines = cluster.run(link, *master, "--status", driver).check().output.splitlines()
        (line,) = [line for line in lines if "driverState" in line]
        return line.split(" : ")[1].strip('", ')

    assert state() == "RUNNING"
    cluster.run(link, *master, "--kill", driver).check()
    cluster.wait_until(lambda: state() == "KILLED", "the kill")
    unknown = cluster.run(link, *master, "--status", "driver-0")
    assert unknown.returncode == 1
    assert "submissionId" in unknown.stdout and "driverState" not in unknown.output

    absent = ["--deploy-mode", "cluster", "--class", "A", "/absent/job.jar"]
    on_worker = cluster.run(link, "--wait", *absent)
    assert on_worker.returncode == 1 and "could not start on worker-" in on_worker.stderr


def test_client_mode_becomes_sparks_own_spark_submit(idle):
    script(idle.root / "spark/bin/spark-submit", 'printf "%s|" $$ "$SPARK_CONF_DIR" "$@"; exit 9')
    words = ["submit", "--wait", "--num-executors", "3", "job.py", "a b", "--wait"]
    program = idle.installation.program("kindling")
    process = idle.spawn(program, *words, env={"SPARK_HOME": str(idle.root / "spark")})
    done = process.wait()
    added = "--executor-cores|1|--total-executor-cores|3"
    assert done.stdout == f"{process.pid}|{idle.conf}|--num-executors|3|{added}|job.py|a b|--wait|"
    assert done.returncode == 9


def test_the_handover_never_leads_back_to_us(idle):
    link = link_as_spark_submit(idle, "spark/bin")
    script(idle.root / "spark/bin/spark-class", 'echo "$@"')
    script(idle.root / "other/spark-submit", 'echo other "$@"')
    words = ["--master", "yarn", "job.py"]
    by_class = "org.apache.spark.deploy.SparkSubmit --master yarn job.py\n"
    home = {"SPARK_HOME": str(idle.root / "spark")}
    assert idle.run(link, *words, env=home).stdout == by_class

    alone = link_as_spark_submit(idle)
    by_path = {"SPARK_HOME": None, "PATH": f"{alone.parent}:{idle.root}/other"}
    assert idle.run(alone, "--version", env=by_path).stdout == "other --version\n"
    lost = idle.run(alone, *words, env={"SPARK_HOME": None, "PATH": str(alone.parent)})
    assert lost.returncode == 1 and "set SPARK_HOME" in lost.stderr

    link.unlink()
    script(link, f'exec "{idle.installation.program("kindling")}" submit "$@"')
    assert idle.run(link, *words, env=home).stdout == by_class


def test_bad_usage_exits_2_and_every_help_has_examples(idle):
    for words in ["bogus"], ["logs"], ["ls", "-n", "-1"], ["wait", "--timeout", "soon", "x"]:
        done = idle.kindling(*words)
        assert (done.returncode, done.stdout) == (2, "") and "--help" in done.stderr
    assert "there is no subcommand 'bogus'" in idle.kindling("bogus").stderr
    assert re.fullmatch(r"Kindling \d+\.\d+\.\d+\n", idle.kindling("--version").check().stdout)
    names = "submit status ls why logs wait kill queues workers drain undrain events state"
    for name in names.split():
        assert f"Examples:\n  kindling {name}" in idle.kindling(name, "--help").check().stdout


def test_bash_completes_subcommands_options_and_ids(cluster):
    driver = submit(cluster, "hang")
    completing = """source "$1"; shift
        COMP_WORDS=("$0" "$@") COMP_CWORD=$# COMP_LINE="$0 $*"
        _kindling "$0" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """

    def offers(*words):
        file = SOURCE / "src/cmd/kindling/completion.bash"
        return shell(cluster, completing, file, *words).check().stdout.split()

    assert offers("w") == ["why", "wait", "workers", "whoami"]
    assert offers("ls", "--queue", "") == ["default"]
    assert offers("logs", "--f") == ["--follow"]
    assert offers("submit", "--executor-") == ["--executor-memory", "--executor-cores"]
    assert offers("submit", "--deploy-mode", "clu") == ["cluster"]
    assert offers("kill", "") == offers("logs", "-f", "dr") == [driver]

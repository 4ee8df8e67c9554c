"""How a job's files reach its worker: uploads, HTTP and Hadoop file systems. See docs/files.md."""

import contextlib
import hashlib
import http.server
import json
import os
import re
import signal
import ssl
import threading
import urllib.parse
from pathlib import Path

import psutil
import pytest

from harness import is_alive, request
from harness.sandbox import HOST
from harness.waiting import DEADLINE, JVM_DEADLINE

MIB = 1 << 20
CONTENT = bytes(range(256)) * 4000


def submit_command(cluster, files, *steps):
    return [
        *(cluster.installation.program("kindling"), "submit", "--wait", "--files", files),
        *("--env", f"JAVA_HOME={cluster.stand_in.java_home}"),
        *cluster.stand_in.submit_arguments(*steps),
    ]


def submit_uri(cluster, uri, *steps, properties={}):
    body = cluster.stand_in.submission(*steps, properties=properties) | {"appResource": uri}
    return request(cluster.rest_port, "/v1/submissions/create", "POST", body).json()


def sparse_file(path, size):
    """Mostly holes, with marks that show a chunk out of place."""
    with path.open("wb") as file:
        for offset in range(0, size - 100, 5 * MIB + 17):
            file.seek(offset)
            file.write(str(offset).encode())
        file.truncate(size)
    return path


def sha256(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stored(cluster):
    return {path.name for path in (cluster.master.folder / "artifacts").glob("*")}


def partial_files(cluster):
    walk = os.walk(cluster.root)
    return [name for _, a, b in walk for name in a + b if name.startswith(".partial")]


def peak_bytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def test_a_file_of_2_gib_keeps_every_process_under_64_mb(cluster):
    big = sparse_file(cluster.root / "big.bin", 2048 * MIB + 1)
    started, go = cluster.root / "started", cluster.root / "go"
    client = cluster.spawn(*submit_command(cluster, big, f"record={started}", f"await={go}"))
    cluster.wait_until(lambda: started.exists() or not client.running, "the driver", 500)
    peaks = [peak_bytes(p.pid) for p in (client, cluster.master, cluster.workers[0])]
    go.touch()
    client.wait().check()
    (copy,) = cluster.workers[0].folder.glob("driver-*/big.bin")
    cluster.run("cmp", big, copy, timeout=500).check()
    # A sanitizer keeps freed memory back, so the figure would be its own.
    sanitized = re.search(r"lib[at]san", Path(f"/proc/{cluster.master.pid}/maps").read_text())
    assert sanitized or max(peaks) < 64_000_000, peaks


def test_an_upload_is_sent_once_and_survives_kill_9_in_the_queue(make_cluster):
    cluster = make_cluster().start(workers=0)
    data = cluster.root / "données 100%.txt"
    data.write_bytes(CONTENT)
    clients = [cluster.spawn(*submit_command(cluster, data))]
    cluster.wait_until(lambda: cluster.state()["activedrivers"], "the submission")
    first = (cluster.master.folder / "artifacts" / sha256(data)).stat()
    cluster.master.restart()
    clients.append(cluster.spawn(*submit_command(cluster, data)))
    worker = cluster.add_worker()
    for client in clients:
        client.wait().check()
    second = (cluster.master.folder / "artifacts" / sha256(data)).stat()
    assert (first.st_ino, first.st_mtime_ns) == (second.st_ino, second.st_mtime_ns)
    copies = list(worker.folder.glob(f"driver-*/{data.name}"))
    assert [copy.read_bytes() for copy in copies] == [CONTENT, CONTENT]
    assert len(list(worker.folder.rglob(sha256(data)))) == 1


@pytest.mark.parametrize("victim", ["client", "master"])
def test_an_interrupted_upload_leaves_nothing(cluster, victim):
    big = sparse_file(cluster.root / "big.bin", 256 * MIB)
    client = cluster.spawn(*submit_command(cluster, big))

    def is_under_way():
        with contextlib.suppress(FileNotFoundError):
            drafts = (cluster.master.folder / "artifacts").glob(".partial*")
            return any(draft.stat().st_size > MIB for draft in drafts)

    cluster.wait_until(is_under_way, "the upload")
    client.signal(signal.SIGSTOP)
    if victim == "client":
        client.signal(signal.SIGKILL)
        cluster.wait_until(lambda: not partial_files(cluster), "the clean-up")
        assert stored(cluster) <= {sha256(cluster.stand_in.jar), sha256(big)}
        assert cluster.state()["activedrivers"] == []
    else:
        cluster.master.restart()
        assert partial_files(cluster) == []
        client.signal(signal.SIGCONT)
        client.wait().check()
        (copy,) = cluster.workers[0].folder.glob("driver-*/big.bin")
        assert sha256(copy) == sha256(big)


def test_a_file_is_kept_for_its_driver_and_collected_after_it(make_cluster):
    cluster = make_cluster().start(workers=0)

    def upload(content):
        digest = hashlib.sha256(content).hexdigest()
        assert (
            request(cluster.rest_port, f"/api/v1/artifacts/{digest}", "PUT", content).status == 201
        )
        return digest

    needed = upload(b"needed")
    driver = submit_uri(cluster, f"kindling://{needed}/job.jar")["submissionId"]
    # Only now, or the file could expire between its upload and its submission.
    cluster.master.settings["spark.kindling.artifacts.ttl"] = "2s"
    cluster.master.restart()
    unused = upload(b"younger, but unused")
    cluster.wait_until(lambda: unused not in stored(cluster), "the collection")
    assert stored(cluster) == {needed}
    assert "upload it again" in submit_uri(cluster, f"kindling://{unused}/job.jar")["message"]
    cluster.add_worker()
    cluster.wait_for_driver(driver, "FINISHED")
    cluster.wait_until(lambda: not stored(cluster), "the collection")


def test_an_upload_never_takes_the_last_room_from_the_masters_records(make_cluster):
    cluster = make_cluster()
    state = cluster.folder("state")
    mount = f'mount -t tmpfs -o size=20m none {state} && exec "$@"'
    cluster.master.command[:0] = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "-"]
    cluster.start()
    refused = cluster.run(*submit_command(cluster, sparse_file(cluster.root / "a", 19 * MIB)))
    assert refused.returncode != 0
    assert f"the disk of {state}/artifacts has room for" in refused.stderr
    cluster.run(*submit_command(cluster, sparse_file(cluster.root / "b", 15 * MIB))).check()


class Origin(http.server.BaseHTTPRequestHandler):
    """A web server, and as much of WebHDFS as it takes to read one file."""

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        self.server.requests.append(self.path)
        name = urllib.parse.unquote(url.path).rpartition("/")[2]
        if url.path.startswith("/webhdfs/v1/"):
            self.serve_webhdfs(name, urllib.parse.parse_qs(url.query))
        elif name == "moved.jar":
            self.reply(302, b"", Location=self.server.redirect)
        elif name == "flaky.jar" and self.server.requests.count(self.path) == 1:
            self.reply(503, b"")
        elif name in ("cut.jar", "stalled.jar"):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf")
            if name == "stalled.jar":
                self.rfile.read()
        elif name == "unannounced.jar":
            with contextlib.suppress(OSError):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + CONTENT * 3)
        else:
            status = {"absent.jar": 404, "empty.jar": 204}.get(name, 200)
            self.reply(status, CONTENT * (3 if name == "huge.jar" else status == 200))

    def serve_webhdfs(self, name, query):
        if name != "my job [1].jar":
            return self.reply(404, b"{}")
        if query["op"] == ["OPEN"]:
            return self.reply(307, b"", Location=f"{self.server.url}/job.jar?offset=0")
        status = {"type": "FILE", "length": len(CONTENT), "pathSuffix": "", "permission": "644"}
        status |= {"accessTime": 0, "modificationTime": 0, "blockSize": MIB, "replication": 1}
        self.reply(200, json.dumps({"FileStatus": status}).encode())

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(tls=None):
    with http.server.ThreadingHTTPServer((HOST, 0), Origin) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://{HOST}:{server.server_port}"
        server.requests, server.redirect = [], "/job.jar"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def origin():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def shared(module_cluster):
    return module_cluster(settings={"spark.kindling.artifacts.maxSize": "2m"}).start()


def fetched(cluster, driver, name, timeout=DEADLINE):
    cluster.wait_for_driver(driver["submissionId"], "FINISHED", timeout)
    return (cluster.workers[-1].folder / driver["submissionId"] / name).read_bytes()


def failure(cluster, driver, timeout=DEADLINE):
    cluster.wait_for_driver(driver["submissionId"], "ERROR", timeout)
    status = request(cluster.rest_port, f"/v1/submissions/status/{driver['submissionId']}")
    return status.json()["message"]


@pytest.mark.parametrize("name", ["job.jar", "moved.jar", "flaky.jar"])
def test_an_application_is_fetched_over_http(shared, origin, name):
    assert fetched(shared, submit_uri(shared, f"{origin.url}/{name}?v=1"), name) == CONTENT
    assert origin.requests[0] == f"/{name}?v=1"
    shared.wait_until(lambda: not partial_files(shared), "the clean-up")


@pytest.mark.parametrize(
    "name, cause",
    [
        ("absent.jar", "HTTP status 404"),
        ("empty.jar", "HTTP status 204"),
        ("cut.jar", "95 bytes remaining"),
        ("huge.jar", "spark.kindling.artifacts.maxSize"),
        ("unannounced.jar", "spark.kindling.artifacts.maxSize"),
        ("moved.jar", "file"),
    ],
)
def test_a_failed_download_names_its_cause_and_no_secret(shared, origin, name, cause):
    origin.redirect = shared.stand_in.jar.as_uri()
    with_secrets = origin.url.replace("//", "//me:hunter2@") + f"/{name}?signature=hunter2"
    driver = submit_uri(shared, with_secrets)
    message = failure(shared, driver)
    assert cause in message.partition(f"{origin.url}/{name}: ")[2], message
    assert "hunter2" not in message + shared.master.log + shared.workers[0].log
    assert not (shared.workers[0].folder / driver["submissionId"] / name).exists()
    shared.wait_until(lambda: not partial_files(shared), "the clean-up")


def test_https_needs_a_trusted_certificate_and_stays_on_https(make_cluster, origin):
    cluster = make_cluster().start()
    key, certificate = cluster.root / "key.pem", cluster.root / "certificate.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test".split()
    options += ["-addext", f"subjectAltName=IP:{HOST}", "-keyout", key, "-out", certificate]
    cluster.run("openssl", *options).check()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(tls) as secure:
        assert "certificate" in failure(cluster, submit_uri(cluster, f"{secure.url}/job.jar"))
        cluster.workers[0].env["SSL_CERT_FILE"] = str(certificate)
        cluster.workers[0].restart()
        assert fetched(cluster, submit_uri(cluster, f"{secure.url}/job.jar"), "job.jar") == CONTENT
        secure.redirect = f"{origin.url}/job.jar"
        assert '"http"' in failure(cluster, submit_uri(cluster, f"{secure.url}/moved.jar"))
        assert origin.requests == []


@pytest.mark.parametrize("victim", ["driver", "worker"])
def test_a_download_ends_with_its_driver_or_worker(cluster, origin, victim):
    driver = submit_uri(cluster, f"{origin.url}/stalled.jar")["submissionId"]
    cluster.wait_until(lambda: origin.requests, "the download")
    (fetch,) = psutil.Process(cluster.workers[0].pid).children()
    if victim == "driver":
        cluster.kill_driver(driver)
        cluster.wait_for_driver(driver, "KILLED")
        cluster.wait_until(lambda: not partial_files(cluster), "the clean-up")
    else:
        cluster.workers[0].kill()
    cluster.wait_until(lambda: not is_alive(fetch.pid), "the download to end", 30)


def test_hadoops_file_systems_are_read_with_sparks_jars(make_cluster, spark, origin):
    cluster = make_cluster(spark).start()
    # The mount table comes from the job's settings, and leads on to WebHDFS.
    target = f"webhdfs://{HOST}:{origin.server_port}/r&d"
    mount = {"spark.hadoop.fs.viewfs.mounttable.lake.link./apps": target}
    found = submit_uri(cluster, "viewfs://lake/apps/my%20job%20%5B1%5D.jar", properties=mount)
    down = submit_uri(cluster, f"hdfs://{HOST}:{cluster.free_port()}/job.jar")
    endpoint = {"spark.hadoop.fs.s3a.endpoint": origin.url}
    endpoint |= {f"spark.hadoop.fs.s3a.{part}.key": "unused" for part in ("access", "secret")}
    without_jars = submit_uri(cluster, "s3a://bucket/job.jar", properties=endpoint)

    assert fetched(cluster, found, "my job [1].jar", JVM_DEADLINE) == CONTENT
    assert "Connection refused" in failure(cluster, down, JVM_DEADLINE)
    message = failure(cluster, without_jars, JVM_DEADLINE)
    assert "S3AFileSystem not found" in message and "hadoop-aws" in message


def test_java_8_is_not_given_a_uri_with_credentials(sandbox, installation):
    home = sandbox.folder("jdk/bin").parent
    (home / "release").write_text('JAVA_VERSION="1.8.0_392"\n')
    fetch = [installation.home / "libexec/kindling-fetch", str(os.getpid()), "hadoop"]
    fields = f"\0{sandbox.root}\0s3a://key:hunter2@bucket/job.jar\0"
    done = sandbox.run(*fetch, home / "bin/java", "jars/*", stdin=fields)
    assert done.returncode == 1 and "Java 11 or later" in done.stderr
    assert "hunter2" not in done.output

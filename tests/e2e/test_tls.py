"""HTTPS, operators' own certificates, Spark's TLS settings and the `keys` command, on loopback.
test_real_hosts.py has what needs several machines."""

import contextlib
import json
import os
import signal
import socket
import ssl
from pathlib import Path

import psutil
import pytest
from conftest import watched

from harness import StartError, request, wait_until
from harness.installation import SOURCE
from harness.sandbox import HOST
from harness.several_masters import SeveralMasters
from harness.waiting import DEADLINE, JVM_DEADLINE

PASSWORD = "store-pass-4711"
ALWAYS = {"spark.kindling.tls.mode": "always"}


class Authority:
    """An operator's certificate authority, made with the openssl command."""

    def __init__(self, sandbox, name):
        self._sandbox = sandbox
        self.pem = self._make(name)

    def issue(self, name, address=HOST):
        """The certificate. Its key is beside it, with the suffix .key."""
        signed = ["-CA", self.pem, "-CAkey", self.pem.with_suffix(".key")]
        extensions = ["basicConstraints=CA:FALSE", f"subjectAltName=IP:{address}"]
        return self._make(name, *signed, *(f"-addext={text}" for text in extensions))

    def key_store(self, name):
        pem, store = self.issue(name), self._sandbox.root / f"{name}.p12"
        files = ["-in", pem, "-inkey", pem.with_suffix(".key"), "-certfile", self.pem]
        self._openssl("pkcs12", "-export", *files, "-out", store, "-passout", f"pass:{PASSWORD}")
        return store

    def _make(self, name, *options):
        pem = self._sandbox.root / f"{name}.pem"
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", pem.with_suffix(".key"), "-out", pem]
        self._openssl("req", "-x509", *key, "-subj", f"/CN={name}", *files, *options)
        return pem

    def _openssl(self, *words):
        self._sandbox.run("openssl", *words).check()


def own(certificate):
    return {
        "spark.kindling.tls.certificate": str(certificate),
        "spark.kindling.tls.privateKey": str(certificate.with_suffix(".key")),
    }


def as_options(settings):
    return {"SPARK_DAEMON_JAVA_OPTS": " ".join(f"-D{k}={v}" for k, v in settings.items())}


def curl(cluster, authority, port, path="/healthz", *options):
    return cluster.run(
        "curl", "-sSf", "--cacert", authority, *options, f"https://{HOST}:{port}{path}"
    )


def handshake(port, authority, most=ssl.TLSVersion.TLSv1_3):
    """The version, cipher and common name."""
    context = ssl.create_default_context(cafile=authority)
    context.verify_flags |= ssl.VERIFY_X509_STRICT * (authority.stem == "cluster")
    context.maximum_version = most
    with socket.create_connection((HOST, port), DEADLINE) as plain:
        with context.wrap_socket(plain, server_hostname=HOST) as secure:
            return secure.version(), secure.cipher()[0], secure.getpeercert()["subject"][0][0][1]


def test_every_port_answers_https_once_there_are_keys_and_after_they_rotate(cluster):
    pem = cluster.root / "cluster.pem"
    assert "holds no keys" in cluster.kindling("keys", "authority").stderr
    cluster.kindling("keys", "create").check()
    pem.write_text(cluster.kindling("keys", "authority").check().stdout)
    for port in (cluster.master.port, cluster.master.ui_port, cluster.workers[0].ui_port):
        curl(cluster, pem, port).check()
    body = json.dumps(cluster.submission("spew=3000000"))
    headers = ["-H", "Content-Type: application/json", "-d", body]
    created = curl(cluster, pem, cluster.rest_port, "/v1/submissions/create", *headers).check()
    driver_id = json.loads(created.stdout)["submissionId"]
    cluster.wait_for_driver(driver_id, "FINISHED")
    logs = cluster.kindling("logs", "--stdout", driver_id, env=as_options(ALWAYS)).check()
    assert len(logs.stdout) == 3000000

    for step in 2 * ("stage", "promote", "retire"):
        cluster.kindling("keys", step).check()
        assert handshake(cluster.master.ui_port, pem)[0] == "TLSv1.3"
    assert handshake(cluster.master.ui_port, pem, ssl.TLSVersion.TLSv1_2)[0] == "TLSv1.2"
    stranger = Authority(cluster, "stranger").pem
    assert curl(cluster, stranger, cluster.master.ui_port).returncode == 60


def test_import_keeps_what_is_newer_or_another_clusters(make_cluster):
    cluster = make_cluster()

    def keys(folder, *words, stdin=""):
        env = as_options({"spark.kindling.keys.dir": cluster.root / folder})
        return cluster.kindling("keys", *words, env=env, stdin=stdin)

    for folder in ("one", "other"):
        assert "created" in keys(folder, "create").check().stdout
    assert keys("one", "create").check().stdout == ""
    first = keys("one", "export").check().stdout
    assert "staged" in keys("one", "stage").check().stdout
    for folder, text, cause in [
        ("one", first, "at revision 2"),
        ("other", first, "spark.kindling.keys.dir of its own"),
        ("new", first[:-20], "cut short"),
        ("new", "", "not the output of `kindling keys export`"),
    ]:
        before = keys(folder).stdout
        assert cause in keys(folder, "import", stdin=text).stderr
        assert keys(folder).stdout == before
    assert "put aside" in keys("other", "import", "--replace", stdin=first).check().stderr
    assert keys("other", "export").stdout == first


def test_own_certificates_serve_https_and_are_renewed_without_a_restart(make_cluster):
    cluster = make_cluster()
    company = Authority(cluster, "company")
    first = company.issue("first")
    cluster.master.settings |= own(first) | {"spark.ssl.enabled": "true"}
    cluster.kindling("keys", "create").check()
    cluster.start(workers=0).add_worker(settings=ALWAYS)
    assert handshake(cluster.master.ui_port, company.pem)[2] == "first"
    assert f"UI at https://{HOST}:{cluster.master.ui_port}" in cluster.master.log

    second = company.issue("second")
    second.replace(first)
    assert handshake(cluster.master.ui_port, company.pem)[2] == "first"
    second.with_suffix(".key").replace(first.with_suffix(".key"))
    assert handshake(cluster.master.ui_port, company.pem)[2] == "second"

    laptop = as_options(ALWAYS | {"spark.kindling.tls.authority": company.pem})
    laptop["XDG_STATE_HOME"] = str(cluster.root / "laptop")
    cluster.kindling("status", env=laptop).check()
    by_other_name = ["--master", f"spark://localhost:{cluster.master.port}"]
    assert "hostname mismatch" in cluster.kindling("status", *by_other_name, env=laptop).stderr


def test_certificates_from_the_clusters_authority_take_the_place_of_its_key(make_cluster):
    cluster = make_cluster()
    daemons, stranger = Authority(cluster, "daemons"), Authority(cluster, "stranger")

    def member(issuer, name, trusted):
        settings = own(issuer.issue(name, "192.0.2.1")) | ALWAYS
        return settings | {"spark.kindling.tls.clusterAuthority": str(trusted.pem)}

    cluster.master.settings |= member(daemons, "master", daemons)
    cluster.start(workers=0).add_worker(settings=member(daemons, "worker", daemons))
    cluster.wait_for_driver(cluster.submit(), "FINISHED")
    outcome = cluster.new_worker(settings=member(stranger, "other", stranger)).start()
    assert outcome.startswith("refused") and "clusterAuthority does not vouch" in outcome


def test_sparks_key_store_and_algorithms_are_honoured(make_cluster):
    cluster = make_cluster()
    company = Authority(cluster, "company")
    cluster.master.settings |= {
        "spark.ssl.standalone.enabled": "true",
        "spark.ssl.keyStore": str(company.key_store("stored")),
        "spark.ssl.standalone.keyStorePassword": PASSWORD,
        "spark.ssl.enabledAlgorithms": "UNKNOWN, TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    }
    cluster.master.start()
    agreed = handshake(cluster.master.ui_port, company.pem)
    assert agreed == ("TLSv1.2", "ECDHE-ECDSA-AES256-GCM-SHA384", "stored")


def test_a_pem_file_from_any_editor_is_the_same_certificate(make_cluster):
    cluster = make_cluster()
    company = Authority(cluster, "company")
    pem = company.issue("edited")
    parts = [pem.with_suffix(".key").read_text(), pem.read_text(), company.pem.read_text()]
    pem.write_bytes("".join("\ufeff" + part.replace("\n", " \r\n  ") for part in parts).encode())
    cluster.master.settings["spark.kindling.tls.certificate"] = str(pem)
    cluster.master.start()
    assert handshake(cluster.master.ui_port, company.pem)[2] == "edited"


def test_a_setting_that_cannot_be_honoured_stops_the_daemon_and_names_the_remedy(make_cluster):
    cluster = make_cluster()
    company = Authority(cluster, "company")
    jks = cluster.root / "old.jks"
    jks.write_bytes(b"\xfe\xed\xfe\xed\0\0\0\2\0\0\0\0")
    on = {"spark.ssl.enabled": "true"}
    store = on | {"spark.ssl.keyStore": company.key_store("stored")}
    mismatched = own(company.issue("one")) | {"spark.kindling.tls.certificate": company.pem}
    usual = cluster.master.settings
    for settings, cause in [
        (on, "`kindling keys create`"),
        (on | {"spark.ssl.keyStore": jks}, "spark.kindling.tls.certificate"),
        ({"spark.ssl.rpc.enabled": "true", "spark.ssl.rpc.keyStore": jks}, "-deststoretype PKCS12"),
        (store, "its password is wrong or missing"),
        (store | {"spark.ssl.keyStoreType": "PKCS11"}, "spark.kindling.tls.certificate"),
        (store | {"spark.ssl.needClientAuth": "true"}, "kindling token create"),
        (store | {"spark.ssl.protocol": "TLSv1"}, "is not TLSv1.2 or TLSv1.3"),
        (store | {"spark.ssl.enabledAlgorithms": "ROT13"}, "names no cipher suite"),
        (mismatched, "is not the key of the first certificate"),
        ({"spark.kindling.tls.certificate": company.pem}, "has no private key"),
        ({"spark.kindling.tls.clusterAuthority": company.pem}, "needs spark.kindling.tls.cert"),
        ({"spark.kindling.tls.authority": cluster.root / "none"}, "No such file"),
        ({"spark.kindling.keys.dir": "~/keys"}, "is not an absolute path"),
    ]:
        cluster.master.settings = usual | {key: str(value) for key, value in settings.items()}
        with pytest.raises(StartError) as failure:
            cluster.master.start()
        assert cause in failure.value.log


def test_a_new_master_joins_by_the_rotated_key_alone_and_takes_over(installation, spark4):
    with watched(cluster := SeveralMasters(installation, spark4, count=3, settings=ALWAYS)):
        cluster.kindling("keys", "create").check()
        newcomer = cluster.masters.pop()
        first, second = cluster.start(workers=0).masters
        cluster.add_worker()
        driver_id = cluster.submit(f"await={cluster.root}/go")
        for step in ("stage", "promote", "retire"):
            cluster.kindling("keys", step).check()

        # Another home, so it lacks the secret that admits the first two to ZooKeeper.
        newcomer.env["HOME"] = str(cluster.folder("other home"))
        keys = cluster.kindling("keys", "export").check().stdout
        cluster.kindling("keys", "import", env=newcomer.env, stdin=keys).check()

        def is_admitted():
            with contextlib.suppress(StartError):
                return newcomer.start()

        wait_until(is_admitted, "the other masters to put the new key in the ACL")
        cluster.masters.append(newcomer)
        cluster.settle()
        printed = cluster.kindling("client-config", "--without-secret").check().stdout
        assert cluster.url in printed and "secret" not in printed

        for master in (first, second):
            master.kill()
        cluster.use(cluster.leader())
        (cluster.root / "go").touch()
        cluster.wait_for_driver(driver_id, "FINISHED")


def test_the_benchmark_gives_its_rows(sandbox, installation):
    env = {**os.environ, "KINDLING_TEST_HOME": str(installation.home)}
    command = [SOURCE / "bench/run.sh", "--quick", "--only", "kindling", "security"]
    assert sandbox.run(*command, env=env).check().stdout.count("| without: ") == 3


@pytest.fixture
def ssl_cluster(make_cluster, spark4):
    """Daemons and clients share these settings, and the job secret is that of the keys."""
    cluster = make_cluster(spark4)
    company = Authority(cluster, "company")
    trusted = cluster.root / "trusted.p12"
    keytool = ["keytool", "-importcert", "-noprompt", "-file", company.pem, "-keystore", trusted]
    cluster.run(*keytool, "-storepass", PASSWORD).check()
    with (cluster.conf / "spark-defaults.conf").open("a") as file:
        file.write(
            "spark.authenticate true\nspark.ssl.rpc.enabled true\n"
            f"spark.ssl.rpc.keyStore {company.key_store('host')}\n"
            f"spark.ssl.rpc.trustStore {trusted}\n"
            f"spark.ssl.rpc.keyStorePassword {PASSWORD}\n"
            f"spark.ssl.rpc.trustStorePassword {PASSWORD}\n"
        )
    cluster.kindling("keys", "create").check()
    return cluster.start(cores=2)


def test_a_driver_speaks_tls_through_a_rotation_and_a_restart(ssl_cluster):
    cluster, requests = ssl_cluster, ssl_cluster.folder("requests")

    def call(number, *words):
        (requests / "next").write_text(json.dumps(words))
        (requests / "next").rename(requests / f"{number}.json")

    job = Path(__file__).parent / "jobs/on_request.py"
    submit = cluster.installation.program("kindling-submit")
    driver = cluster.spawn(submit, "--total-executor-cores", "1", job, requests)
    driver.wait_for_output("Registered executor", JVM_DEADLINE)
    for step in ("stage", "promote"):
        cluster.kindling("keys", step).check()
    cluster.master.restart()
    driver.wait_for_output("Master has changed", JVM_DEADLINE)
    wait_until(lambda: cluster.state()["activeapps"][0]["state"] == "RUNNING", "the driver's word")
    executors = f"/api/v1/applications/{cluster.state()['activeapps'][0]['id']}/executors"
    [executor] = request(cluster.rest_port, executors).json()["executors"]
    os.kill(executor["pid"], signal.SIGKILL)
    driver.wait_for_output("with ID 1,", JVM_DEADLINE)
    for process in cluster.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            assert PASSWORD not in " ".join(process.cmdline())
    call(0, "stop")
    driver.wait(JVM_DEADLINE).check()

    with socket.create_connection((HOST, cluster.master.port), DEADLINE) as plain:
        plain.sendall(bytes(8))
        assert plain.recv(1) == b""
    cluster.master.wait_for_log("it needs spark.ssl.rpc.enabled=true")


@pytest.mark.long
def test_a_driver_in_cluster_mode_gets_the_workers_tls_settings(ssl_cluster):
    jar = ssl_cluster.spark.compile(Path(__file__).parent / "jobs/SumOfSquares.java")
    bare = ssl_cluster.root / "bare.conf"
    bare.write_text("spark.driver.memory 512m\nspark.executor.memory 512m\nspark.ui.enabled false")
    flags = ["--properties-file", bare, "--master", ssl_cluster.url, "--deploy-mode", "cluster"]
    job = ["--follow", "--class", "SumOfSquares", jar, "10"]
    done = ssl_cluster.kindling("submit", *flags, *job, timeout=JVM_DEADLINE).check()
    assert "even 220, odd 165" in done.stdout

"""Stock Spark's handshakes and ciphers, with the master as their server and as their dialler."""

import re
from pathlib import Path
from signal import Signals

import psutil
import pytest
from test_jobs_through_restarts import Job

from harness import StartError, is_alive, request
from harness.installation import SOURCE
from harness.waiting import JVM_DEADLINE

JOB = Path(__file__).parent / "jobs/Authenticating.java"

# Long enough for the line break that Spark puts into its SASL password, and not all ASCII.
SECRET = "sécret-" + "0123456789" * 7
SASL = {"spark.authenticate": "true", "spark.authenticate.secret": SECRET}
SASL_3DES = SASL | {"spark.authenticate.enableSaslEncryption": "true"}
AES_1 = SASL | {
    "spark.network.crypto.enabled": "true",
    "spark.network.crypto.saslFallback": "false",
}
AES_2 = AES_1 | {"spark.network.crypto.authEngineVersion": "2"}
GCM = {"spark.network.crypto.cipher": "AES/GCM/NoPadding"}


class Client:
    """jobs/Authenticating.java, beside a master that demands the secret."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.orders = cluster.folder("orders")
        self.count = 0
        submit = [cluster.spark.program("spark-submit"), "--class", "Authenticating"]
        self.process = cluster.spawn(*submit, cluster.spark.compile(JOB), self.orders)

    def obey(self, order, settings={}):
        self.count += 1
        lines = [order, *map("=".join, settings.items())]
        (draft := self.orders / "draft").write_text("\n".join(lines))
        draft.rename(self.orders / f"{self.count}.order")
        answer = self.orders / f"{self.count}.answer"
        self.cluster.wait_until(
            lambda: answer.exists() or not self.process.running, order, JVM_DEADLINE
        )
        return answer.read_text()

    def ask(self, settings):
        """Whether there is an endpoint whose name spans several blocks of any cipher."""
        capture = SOURCE / "tests/data/spark-wire/3.5.5/CheckExistence-Master.bin"
        body = capture.read_bytes()[21:].removesuffix(b"\0\x06Master") + b"\xff\xff" + b"x" * 65535
        (request := self.orders / "request").write_bytes(body)
        return self.obey(f"ask {self.cluster.master.port} {request}", settings)


@pytest.fixture(scope="module")
def client(module_cluster, spark):
    return Client(module_cluster(spark, SASL).start(workers=0))


@pytest.mark.parametrize(
    "settings",
    [SASL, SASL_3DES, AES_1, AES_2, AES_1 | GCM, AES_2 | GCM],
    ids=["sasl", "sasl-3des", "ctr-1", "ctr-2", "gcm-1", "gcm-2"],
)
def test_a_client_with_the_secret_is_served_and_another_is_told_why_not(client, settings):
    reply = bytes.fromhex(client.ask(settings))
    assert b"java.lang.Boolean" in reply and reply.endswith(b"\0")
    refusal = client.ask(settings | {"spark.authenticate.secret": "guess"})
    assert "spark.authenticate.secret is not this cluster's" in refusal


def test_the_daemons_own_user_must_authenticate_once_the_cluster_demands_it(client):
    assert "this cluster has spark.authenticate=true" in client.ask({})


@pytest.mark.parametrize(
    "settings", [SASL, SASL_3DES, AES_1, AES_2], ids=["sasl", "sasl-3des", "ctr-1", "ctr-2"]
)
def test_a_new_master_dials_a_driver_as_that_driver_dialled(client, settings):
    cluster = client.cluster
    application = client.obey("start", settings)
    calls = client.process.stderr.count("Master has changed")
    cluster.master.restart()
    cluster.wait_until(
        lambda: client.process.stderr.count("Master has changed") > calls, "the call", JVM_DEADLINE
    )
    client.obey("stop")
    ended = {"id": application, "state": "FINISHED"}.items()
    cluster.wait_until(
        lambda: any(ended <= app.items() for app in cluster.state()["completedapps"]), "its end"
    )


def test_a_cluster_mode_job_under_aes_outlives_both_daemons_and_a_rotation(make_cluster, spark):
    with_keys = {key: value for key, value in AES_2.items() if value != SECRET}
    cluster = make_cluster(spark, with_keys)
    cluster.kindling("keys", "create").check()
    printed = cluster.start().kindling("client-config").check().stdout
    [secret] = re.findall(r"^spark.authenticate.secret (\S+)$", printed, re.MULTILINE)
    job = Job(
        cluster,
        {
            **with_keys,
            "spark.authenticate.secret": secret,
            "spark.executor.extraJavaOptions": f"-Ddb.password={secret}",
            "spark.executorEnv.DB_TOKEN": secret,
            "spark.dynamicAllocation.enabled": "true",
            "spark.dynamicAllocation.shuffleTracking.enabled": "true",
            "spark.dynamicAllocation.maxExecutors": "1",
            "spark.dynamicAllocation.schedulerBacklogTimeout": "1s",
        },
    )
    # A starting context states its need of executors after it registers, and fails if unanswered.
    log = cluster.workers[0].folder / job.id / "stderr"
    cluster.wait_until(
        lambda: log.exists() and b"SchedulerBackend is ready" in log.read_bytes(),
        "the context to start",
        JVM_DEADLINE,
    )
    for step in ("stage", "promote"):
        cluster.kindling("keys", step).check()
    assert secret not in cluster.kindling("client-config").check().stdout
    cluster.master.restart()
    cluster.workers[0].restart()

    pids = job.compute(executors=1)  # only now does it ask for one, over the master's own call
    for pid in (pids.driver, *pids.executors):
        words = psutil.Process(pid).cmdline()
        assert "-Dspark.network.crypto.enabled=true" in words
        assert secret not in " ".join(words)
    shown = request(cluster.workers[0].ui_port, "/json/").text
    assert "-Ddb.password=***" in shown and secret not in shown
    cluster.workers[0].restart(Signals.SIGUSR2)
    assert job.compute(executors=1) == pids
    job.order("exit 0")
    cluster.wait_for_driver(job.id, "FINISHED", JVM_DEADLINE)
    cluster.wait_until(lambda: not any(map(is_alive, pids.executors)), "the executor to end")
    assert not [log for log in cluster.logs() if secret.encode() in log.read_bytes()]


@pytest.mark.parametrize(
    "settings, remedy",
    [
        ({"spark.authenticate": "true"}, "needs a job secret"),
        ({"spark.network.crypto.enabled": "true"}, "needs spark.authenticate=true"),
        ({"spark.ui.filters": "org.example.Filter"}, "kindling token create"),
        ({"spark.master.rest.filters": "org.example.Filter"}, "kindling token create"),
        ({"spark.acls.enable": "true"}, "kindling token create"),
    ],
)
def test_a_security_setting_that_would_protect_nothing_stops_either_daemon(
    make_cluster, settings, remedy
):
    cluster = make_cluster(settings=settings)
    for daemon in (cluster.master, cluster.new_worker()):
        with pytest.raises(StartError, match=f"{next(iter(settings))}.*{remedy}"):
            daemon.start()

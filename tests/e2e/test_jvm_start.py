"""Class-data archives, with a real JVM. Most tests have a Spark of a few jars, for speed."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from signal import SIGKILL

import pytest

from harness import Spark, is_alive, request, wait_until
from harness.class_archives import (
    FOLDER,
    LEARN,
    builders,
    hurry,
    latest_shelf,
    store_of,
    wait_until_archived,
)
from harness.waiting import JVM_DEADLINE

JOBS = Path(__file__).parent / "jobs"
LOG_CLASSES = "-Xlog:class+load:file=loaded"
OFF = {"spark.kindling.worker.classArchives": "false"}


def is_from_archive(folder, class_name):
    source = re.search(rf"{re.escape(class_name)} source: (.*)", (folder / "loaded").read_text())
    return source[1].startswith("shared objects file")


@dataclass
class Run:
    stdout: str
    stderr: str  # after the banner
    archived: bool


class Site:
    """One worker at a time, on one store."""

    def __init__(self, cluster):
        self.cluster = cluster.start(workers=0)
        self.jars = cluster.folder("spark/jars")
        for prefix in ("spark-core_", "spark-common-utils_", "scala-library"):
            for jar in cluster.spark.home.glob(f"jars/{prefix}*"):
                shutil.copy(jar, self.jars)
        # With this name it comes before Spark's own jars.
        self.probe = self.jars / "slf4j-api-probe.jar"
        shutil.copy(cluster.spark.compile(JOBS / "ClassPathProbe.java"), self.probe)
        self.worker = None

    def replace_worker(self, conf="conf", settings={}):
        if self.worker and self.worker.running:
            self.worker.stop()
        self.conf = self.cluster.folder(conf)
        (self.conf / "library.properties").write_text("before=scala's own\n")
        settings = {FOLDER: str(self.cluster.root / "store"), LEARN: "true", **settings}
        env = {"SPARK_HOME": str(self.jars.parent), "SPARK_CONF_DIR": str(self.conf)}
        self.worker = self.cluster.add_worker(
            settings=settings, env=env | {"JAVA_TOOL_OPTIONS": None}
        )

    def run(self, options=""):
        properties = {"spark.driver.extraJavaOptions": f"{LOG_CLASSES} {options}"}
        body = self.cluster.submission(properties=properties)
        body |= {"appResource": self.probe.as_uri(), "environmentVariables": {}}
        reply = request(self.cluster.rest_port, "/v1/submissions/create", "POST", body)
        driver_id = reply.json()["submissionId"]
        self.cluster.wait_for_driver(driver_id, "FINISHED", JVM_DEADLINE)
        folder = self.worker.folder / driver_id
        stderr = (folder / "stderr").read_text().partition("=" * 40)[2]
        return Run((folder / "stdout").read_text(), stderr, is_from_archive(folder, "scala.Option"))

    def run_and_wait_for_build(self):
        builds = self.worker.log.count("Built the class archive")
        run = self.run()

        def built():
            hurry(self.worker)
            assert not re.search("Cannot build|without a class archive", self.worker.log)
            return self.worker.log.count("Built the class archive") > builds

        self.cluster.wait_until(built, "a build", JVM_DEADLINE)
        return run

    def reference(self, conf="conf"):
        """A run with archives off. Afterwards a worker has them on."""
        self.replace_worker(conf, OFF)
        run = self.run()
        assert not run.archived
        assert run.stdout.count("library.properties") == 2 and run.stdout.startswith("[file:")
        self.replace_worker(conf)
        return run

    @property
    def archive(self):
        return latest_shelf(store_of(self.worker)) / "classes.jsa"


def with_archive(run):
    return Run(run.stdout, run.stderr, archived=True)


@pytest.fixture(scope="module")
def site(module_cluster):
    """Each test finds it, and leaves it, with a sound archive."""
    made = Site(module_cluster(Spark.release(3)))  # which runs on Java 11 too
    assert made.reference() == made.run_and_wait_for_build()
    return made


def test_a_job_finds_the_same_files_in_the_same_order_and_prints_the_same(site):
    expected = with_archive(site.reference())
    assert site.run() == expected


def test_a_worker_with_another_configuration_folder_uses_the_same_archive(site):
    conf = "café + conf, at a path that is too long for one line of a manifest"
    expected = with_archive(site.reference(conf))
    assert site.run() == expected


def test_a_class_in_the_configuration_folder_turns_the_archive_off(site):
    site.replace_worker("patched")
    (site.conf / "Patch.class").touch()
    assert not site.run().archived
    assert f"without a class archive: {site.conf} holds classes" in site.worker.log


def test_a_jobs_own_options_win(site):
    site.replace_worker(settings={"spark.kindling.worker.jvmTuning": "true"})
    assert site.run().stdout.endswith("\n120000\n")
    own = site.run("-XX:Tier4BackEdgeThreshold=50000 -XX:+UseParallelGC")
    assert own.stdout.endswith("\n50000\n") and own.archived
    assert not site.run("-Xshare:off").archived


def test_only_the_code_for_starting_is_kept_from_the_optimizing_compiler(site):
    site.replace_worker()
    printed = site.run("-Dprobe.heat=true -Xbatch -XX:+PrintCompilation").stdout

    def last_tier(method):
        return re.findall(rf" (\d) +\S*{re.escape(method)} \(\d+ bytes\)$", printed, re.M)[-1]

    assert (last_tier("DriverWrapper::heat"), last_tier("Attributes$Name::hash")) == ("4", "1")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_a_job_of_another_user_reads_the_archive_and_teaches_it(site):
    site.cluster.root.chmod(0o755)
    expected = with_archive(site.reference())
    run_as = {"spark.kindling.worker.runAs": "nobody", "spark.authenticate.secret": "s"}
    site.replace_worker(settings=run_as)
    assert site.run() == expected
    assert not list(site.worker.folder.glob("*/.kindling-classes"))
    assert all(path.stat().st_uid == 0 for path in store_of(site.worker).rglob("*"))


def overwrite_the_middle(site):
    site.archive.chmod(0o644)
    with site.archive.open("r+b") as file:
        file.seek(site.archive.stat().st_size // 4)
        file.write(b"\xa5" * 2_000_000)


def cut_short(site):
    site.archive.chmod(0o644)
    os.truncate(site.archive, 1 << 20)


def delete_the_store(site):
    shutil.rmtree(store_of(site.worker))


def change_a_jar(site):
    os.utime(site.probe, (1e9, 1e9))


HARMS = [overwrite_the_middle, delete_the_store, change_a_jar]


@pytest.mark.parametrize("harm", [*HARMS, pytest.param(cut_short, marks=pytest.mark.long)])
def test_a_damaged_missing_or_stale_archive_costs_only_time_and_is_replaced(site, harm):
    expected = site.reference()
    harm(site)
    assert site.run_and_wait_for_build() == expected
    assert site.run() == with_archive(expected)


def test_a_build_gives_way_to_jobs_and_ends_with_its_worker(site):
    site.replace_worker()
    os.mkfifo(site.archive.with_name("fifo"))
    # The program waits for ever to read this.
    os.replace(site.archive.with_name("fifo"), names := site.archive.with_name("classes.txt"))
    site.run()
    builder = site.cluster.wait_until(lambda: builders(site.worker), "the build")[0]
    wait_until(lambda: builder.nice() == 19, "the build to lower its priority")
    site.worker.stop(SIGKILL)
    wait_until(lambda: not is_alive(builder.pid), "the build to end")
    names.unlink()
    site.archive.unlink()
    site.replace_worker()
    site.run_and_wait_for_build()


def run_real_job(cluster, *job):
    """Returns its output, and the folders of its driver and executor."""
    options = [f"spark.{role}.extraJavaOptions={LOG_CLASSES}" for role in ("driver", "executor")]
    flags = ["--deploy-mode", "cluster", "--wait", "--conf", options[0], "--conf", options[1]]
    cluster.kindling("submit", *flags, *job, timeout=JVM_DEADLINE).check()
    work = cluster.workers[0].folder
    driver = max(work.glob("driver-*"))
    return (driver / "stdout").read_text(), driver, max(work.glob("app-*/0"))


def test_a_real_driver_and_its_executor_start_from_the_shared_archive(make_cluster, spark4):
    job = ["--class", "SumOfSquares", spark4.compile(JOBS / "SumOfSquares.java"), "10"]
    stdout, driver, executor = run_real_job(make_cluster(spark4).start(), *job)
    assert re.fullmatch(r"app-\S+: even 220, odd 165\n", stdout)
    assert is_from_archive(driver, "org.apache.spark.SparkContext")
    assert is_from_archive(executor, "org.apache.spark.executor.Executor")


@pytest.mark.long
def test_the_archive_learns_sql_and_pyspark(make_cluster):
    cluster = make_cluster(Spark.release(4)).start(workers=0)
    worker = cluster.add_worker(settings={FOLDER: str(cluster.root / "store"), LEARN: "true"})
    script = cluster.root / "query.py"
    script.write_text(
        "from pyspark.sql import SparkSession\n"
        "rows = SparkSession.builder.getOrCreate().sql('select sum(id) from range(5)').collect()\n"
        "print('sum', rows[0][0])\n"
    )
    names = ["org.apache.spark.sql.catalyst.analysis.Analyzer", "py4j.GatewayServer"]
    for archived in (False, True):
        stdout, driver, _ = run_real_job(cluster, script)
        assert "sum 10\n" in stdout
        assert [is_from_archive(driver, name) for name in names] == [archived] * 2
        wait_until_archived(worker, "py4j/GatewayServer")

"""`kindling submit` with real PySpark jobs."""

import json
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

from harness.waiting import JVM_DEADLINE

SOURCES = Path(__file__).parent / "jobs" / "shipped"

# With this, Ivy asks no repository but the one given to --repositories.
IVY_SETTINGS = """<ivysettings>
  <settings defaultResolver="none"/>
  <resolvers>
    <filesystem name="none"><artifact pattern="/absent/[artifact]"/></filesystem>
  </resolvers>
</ivysettings>"""

POM = """<project><modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>words</artifactId><version>1.0</version></project>"""


def make_repository(cluster):
    release = cluster.folder("repository/example/words/1.0")
    shutil.copy(cluster.spark.compile(SOURCES / "FromPackages.java"), release / "words-1.0.jar")
    (release / "words-1.0.pom").write_text(POM)
    return (cluster.root / "repository").as_uri()


def make_files(cluster):
    laptop = cluster.folder("laptop")
    shutil.copy(SOURCES / "job.py", laptop / "my job.py")
    shutil.copy(cluster.spark.compile(SOURCES / "FromJars.java"), laptop)
    (laptop / "loose_module.py").write_text("WORD = 'module'")
    with zipfile.ZipFile(laptop / "packages.zip", "w") as archive:
        archive.writestr("zipped_package/__init__.py", "WORD = 'package'")
    (laptop / "données 1.txt").write_text("déjà vu")
    (laptop / "production.ini").write_text("alias")
    (laptop / "ivy.xml").write_text(IVY_SETTINGS)
    (laptop / "weights.txt").write_text("archive")
    with tarfile.open(laptop / "model-v2.tar.gz", "w:gz") as archive:
        archive.add(laptop / "weights.txt", "weights.txt")
    return laptop


def test_everything_submitted_reaches_the_driver_and_three_executors(make_cluster, spark):
    cluster = make_cluster(spark).start(workers=0)
    laptop, go = make_files(cluster), cluster.root / "go"
    odd = ["", "a  b", "--conf", "é日本", "$HOME \"'\\ *", "two\nlines"]
    following = cluster.spawn(
        *(cluster.installation.program("kindling"), "submit", "--deploy-mode", "cluster"),
        *("--follow", "--num-executors", "3", "--jars", "laptop/*.jar"),
        *("--py-files", "laptop/loose_module.py,laptop/packages.zip"),
        *("--files", "laptop/données 1.txt,laptop/production.ini#settings.ini,laptop/ivy.xml"),
        *("--archives", "laptop/model-v2.tar.gz#model"),
        *("--packages", "example:words:1.0", "--repositories", make_repository(cluster)),
        *("-c", "spark.jars.ivySettings=ivy.xml", "-c", f"spark.jars.ivy={cluster.root}/ivy"),
        *("laptop/my job.py", go, *odd),
    )
    following.wait_for_output("Submitted")
    shutil.rmtree(laptop)
    cluster.add_worker(cores=8, memory="8g", env={"LANG": None})

    following.wait_for_output('"classes": [', JVM_DEADLINE)
    (line,) = cluster.wait_until(
        lambda: re.findall(r"^(report .*)\n", following.stdout, re.MULTILINE), "the line's end"
    )
    seen = {name: name for name in ("module", "package", "alias", "archive")}
    seen |= {"file": "déjà vu", "file here": "déjà vu"}
    assert json.loads(line.removeprefix("report ")) == {
        "arguments": odd,
        "driver": seen,
        "executors": [seen] * 3,
        "classes": ["jars", "packages"],
    }

    (application,) = json.loads(cluster.kindling("ls", "apps", "--json").stdout)["applications"]
    assert (application["live_executors"], application["cores_granted"]) == (3, 3)
    assert application["driver_id"] in cluster.kindling("status", application["id"]).stdout
    assert line in cluster.kindling("logs", application["id"]).check().stdout
    program = cluster.installation.program("kindling")
    executor = cluster.spawn(program, "logs", "-f", f"{application['id']}/2")
    executor.wait_for_output("CoarseGrainedExecutorBackend")

    go.touch()
    assert following.wait(JVM_DEADLINE).returncode == 3
    executor.wait().check()


def test_client_mode_heeds_num_executors_and_a_file_saved_on_windows(make_cluster, spark4):
    cluster = make_cluster(spark4).start()
    defaults = cluster.conf / "spark-defaults.conf"
    text = "spark.app.name = déjà \\\\ vu: a=b\n" + defaults.read_text()
    defaults.write_text(text, encoding="utf-8-sig", newline="\r\n")
    (cluster.root / "idle.py").write_text(
        "import pyspark, time; pyspark.SparkContext(); time.sleep(600)"
    )
    program = cluster.installation.program("kindling")
    client = cluster.spawn(program, "submit", "--num-executors", "2", "idle.py")
    client.wait_for_output("Granted executor", JVM_DEADLINE)

    (application,) = json.loads(cluster.kindling("ls", "--json").stdout)["applications"]
    assert application["name"] == "déjà \\ vu: a=b"
    assert (application["live_executors"], application["cores_granted"]) == (2, 2)
    assert "client mode" in cluster.kindling("logs", application["id"]).stderr
    cluster.kindling("kill", application["id"]).check()
    ended = cluster.kindling("wait", application["id"])
    assert ended.returncode == 1 and "KILLED" in ended.stderr

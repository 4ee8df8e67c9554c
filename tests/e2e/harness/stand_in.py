"""A JAVA_HOME whose bin/java follows a list of steps. stand_in.cc describes them."""

import subprocess
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.installation import built_once

MAIN_CLASS = "StandIn"


@dataclass(frozen=True)
class Start:
    """One line written by the step record=PATH."""

    pid: int
    monotonic_ns: int  # comparable with time.monotonic_ns()
    driver_id: str
    attempt: int

    @staticmethod
    def parse(line: str) -> "Start":
        pid, monotonic_ns, driver_id, attempt = line.split()
        return Start(int(pid), int(monotonic_ns), driver_id, int(attempt))


def starts(path: Path) -> list[Start]:
    """Only whole lines: a reader can see half of a write that crosses a page."""
    return list(map(Start.parse, path.read_text().split("\n")[:-1])) if path.exists() else []


@dataclass(frozen=True)
class StandIn:
    java_home: Path
    jar: Path  # holds no class, but a submission needs one

    @staticmethod
    def build() -> "StandIn":
        source = Path(__file__).with_suffix(".cc")

        def fill(folder: Path) -> None:
            (folder / "bin").mkdir()
            options = ["-std=c++23", "-O1", "-static", "-s", "-Wl,--gc-sections"]
            subprocess.run(["c++", *options, "-o", f"{folder}/bin/java", str(source)], check=True)
            (folder / "release").write_text('JAVA_VERSION="17.0.0"\n')
            with zipfile.ZipFile(folder / "stand-in.jar", "w") as jar:
                manifest = f"Manifest-Version: 1.0\nMain-Class: {MAIN_CLASS}\n"
                jar.writestr("META-INF/MANIFEST.MF", manifest)

        home = built_once("stand-in", [source.read_bytes()], fill)
        return StandIn(home, home / "stand-in.jar")

    def submit_arguments(self, *steps: str) -> list[str]:
        """The end of a submit command line. The submitter or worker must have `java_home`."""
        return ["--deploy-mode", "cluster", "--class", MAIN_CLASS, str(self.jar), *steps]

    def submission(self, *steps: str, properties: Mapping[str, str] = {}) -> dict[str, Any]:
        """The body of a REST request to run these steps as a driver."""
        return {
            "action": "CreateSubmissionRequest",
            "clientSparkVersion": "4.1.2",
            "appResource": self.jar.as_uri(),
            "mainClass": MAIN_CLASS,
            "appArgs": list(steps),
            "environmentVariables": {"JAVA_HOME": str(self.java_home)},
            "sparkProperties": {
                "spark.app.name": "stand-in",
                "spark.driver.memory": "64m",
                **properties,
            },
        }

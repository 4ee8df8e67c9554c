"""Runs clang-tidy for lint.sh on the named files, skipping those that have passed before.

A pass is remembered under a hash of all that clang-tidy reads: its version and settings, the
compiler command and the text of every included file. The checkout's own path is left out, so all
checkouts on a machine share the results. A header is checked through a source that includes it.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "dev"
PASSED = Path(os.environ["KINDLING_CACHE"]) / "clang-tidy"
JOBS = len(os.sched_getaffinity(0))


@dataclass
class Unit:
    source: Path
    command: str
    inputs: list[Path]


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{command[0]} failed")
    return done.stdout


def generate_sources() -> None:
    """Brings the compilation database and generated headers up to date, compiling nothing."""
    if not (BUILD / "build.ninja").exists():
        output_of("cmake", "--preset", "dev")
    output_of("ninja", "-C", BUILD, "build.ninja")
    lines = output_of("ninja", "-C", BUILD, "-t", "targets", "all").splitlines()
    prerequisites = [line.split(":")[0] for line in lines if line.startswith("cmake_object_order")]
    output_of("ninja", "-C", BUILD, *prerequisites)


def write_database(files: list[Path], database: Path) -> dict[Path, str]:
    """Returns each source's command. One that CMake does not build must stand alone."""
    entries = {Path(e["file"]): e for e in json.loads((BUILD / database.name).read_text())}
    for file in files:
        if file.suffix != ".h" and file not in entries:
            command = f"c++ -std=c++23 -c {file.relative_to(ROOT)}"
            entries[file] = {"directory": str(ROOT), "file": str(file), "command": command}
    needs_includers = any(file.suffix == ".h" for file in files)
    entries = {
        source: entry
        for source, entry in entries.items()
        if source in files or (needs_includers and BUILD not in source.parents)
    }
    # Clang would otherwise take the standard library of the distribution's own GCC.
    gcc = Path(output_of("g++", "-print-libgcc-file-name").strip()).resolve().parent
    for entry in entries.values():
        entry["command"] += f" --gcc-install-dir={shlex.quote(str(gcc))}"
    database.write_text(json.dumps(list(entries.values())))
    return {source: entry["command"] for source, entry in entries.items()}


@functools.cache
def resolve(name: str) -> Path:
    return (ROOT / name).resolve()


def scan(files: list[Path], database: Path) -> list[Unit]:
    commands = write_database(files, database)
    report = output_of(
        "clang-scan-deps-22", "-format=experimental-full", f"-compilation-database={database}"
    )
    units = []
    for scanned in json.loads(report)["translation-units"]:
        job = scanned["commands"][0]
        source = resolve(job["input-file"])
        units.append(Unit(source, commands[source], sorted(set(map(resolve, job["file-deps"])))))
    return units


def choose(files: list[Path], units: list[Unit]) -> list[Unit]:
    chosen = [unit for unit in units if unit.source in files]
    for header in (file for file in files if file.suffix == ".h"):
        if any(header in unit.inputs for unit in chosen):
            continue
        includers = [unit for unit in units if header in unit.inputs]
        if not includers:
            sys.exit(f"{header.relative_to(ROOT)}: no source file includes it")
        chosen.append(min(includers, key=lambda unit: len(unit.inputs)))
    return chosen


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def receipt(unit: Unit) -> Path:
    """The file whose existence says that this unit has passed."""
    settings = [ROOT / folder / ".clang-tidy" for folder in unit.source.relative_to(ROOT).parents]
    files = [Path("/usr/bin/clang-tidy-22"), *filter(Path.exists, settings), *unit.inputs]
    lines = [unit.command, *(f"{file} {digest(file)}" for file in files)]
    portable = sorted(line.replace(str(ROOT), "") for line in lines)
    return PASSED / hashlib.sha256("\n".join(portable).encode()).hexdigest()


def check(source: Path, passed: Path, database: Path) -> bool:
    command = ["clang-tidy-22", "--quiet", f"-p={database.parent}", str(source)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
        return False
    passed.touch()
    return True


def main() -> int:
    files = [Path(name).resolve() for name in sys.argv[1:]]
    generate_sources()
    PASSED.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(JOBS) as pool:
        database = Path(folder) / "compile_commands.json"
        receipts = {unit.source: receipt(unit) for unit in choose(files, scan(files, database))}
        stale = [source for source, passed in receipts.items() if not passed.exists()]
        print(f"clang-tidy: {len(stale)} of {len(receipts)} sources to check", flush=True)
        results = list(pool.map(lambda source: check(source, receipts[source], database), stale))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

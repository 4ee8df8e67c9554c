"""The alert rules notice a master that is restarted too fast to be seen down."""

import subprocess

from harness.installation import SOURCE, project_path


def test_a_leader_that_keeps_crashing_is_flapping():
    promtool = project_path("KINDLING_CACHE") / "prometheus/usr/bin/promtool"
    command = [promtool, "test", "rules", SOURCE / "tests/monitoring/crash_loop_test.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

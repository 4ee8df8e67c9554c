"""Searching a log through the native API, with no browser."""

from harness import request
from harness.openapi import Checked


def test_a_search_finds_each_line_once_in_either_direction_across_rotation(make_cluster):
    rolling = "spark.executor.logs.rolling"
    cluster = make_cluster(
        settings={f"{rolling}.maxSize": "3m", f"{rolling}.maxRetainedFiles": "3"}
    )
    cluster.start()
    steps = [step for n in range(450) for step in (f"print=mark {n}", "spew=32000")]
    driver = cluster.submit(*steps, "print=" + "x" * 5000 + "MARK at last" + "y" * 5000)
    cluster.wait_for_driver(driver, "FINISHED")
    api, log = Checked(cluster.rest_port), f"/drivers/{driver}/logs/stdout"
    whole = request(cluster.rest_port, "/api/v1" + log)
    start = int(whole.headers["Kindling-Log-Offset"])
    assert start > 0 and whole.body.count(b"mark ") > 200

    for order in ("oldest", "newest"):
        found, offset = [], ""
        while offset is not None:
            reply = api.call("GET", f"{log}/search?text=Mark+&order={order}{offset}")
            found += reply["matches"]
            offset = None if reply["next_offset"] is None else f"&offset={reply['next_offset']}"
        offsets = [match["offset"] for match in found]
        assert offsets == sorted(set(offsets), reverse=order == "newest")
        assert len(found) == whole.body.count(b"mark ") + 1
        for match in found:
            assert "mark " in match["text"].lower() and len(match["text"]) <= 600
            assert whole.body.startswith(match["text"].encode(), match["offset"] - start)
    assert "1 to 256 bytes" in api.call("GET", f"{log}/search?text=", 400)["error"]["message"]

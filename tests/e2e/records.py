"""Made-up records, for the tests of the archive and the report."""

import json
from datetime import datetime, timezone

START = 1767225600  # 2026-01-01
HOUR = 3600
DAY = 24 * HOUR


def record(time_s, probe="tcp", target="far", **members):
    time = datetime.fromtimestamp(time_s, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    return {
        "schema": 1,
        "probe": probe,
        "id": f"{probe}-{target}-{time_s}",
        "time": time,
        "status": "ok",
        "source": "near",
        "target": target,
        "family": "ipv4",
        **members,
    }


def transfer(time_s, bps=9e7, **members):
    return record(time_s, forward={"throughput_bps": int(bps)}, **members)


def trace(time_s, *hops, **members):
    route = {"hops": [{"address": hop} if hop else {} for hop in hops], "hop_count": len(hops)}
    return record(time_s, "trace", forward=route, **members)


def failure(time_s, code="no-answer", message="far does not answer", **members):
    failed = record(time_s, status="error", error={"code": code, "message": message}, **members)
    del failed["family"]
    return failed


def save(path, records):
    path.write_text("".join(json.dumps(one) + "\n" for one in records))
    return path


def exported(tools, archive, *selection):
    outcome = tools.run("sonde-history", "export", *selection, archive)
    assert outcome.status == 0, outcome
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def imported(tools, folder, records):
    """Adds them to the folder's archive, and returns its path."""
    archive = folder / "sonde.db"
    outcome = tools.run("sonde-history", "import", archive, save(folder / "in.jsonl", records))
    assert outcome.status == 0, outcome
    return archive

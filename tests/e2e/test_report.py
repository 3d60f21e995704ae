"""sonde-report."""

import csv
import math
import os
import random
import re
import subprocess
import time

import pytest

from records import DAY, HOUR, START, failure, imported, trace, transfer

NOW = int(time.time())
MARKUP = "<script>alert(1)</script>"


def history(target, last_day_bps=9e7, days=10, end=NOW, **members):
    for n in range(days * 24):
        time_s = end - n * HOUR
        bps = (last_day_bps if n < 24 else 9e7) * (1 + math.sin(time_s / DAY * math.tau) / 20)
        rtt = {"median_s": 0.04 + n % 7 / 1e4}
        yield transfer(time_s, bps + n % 5 * 1e5, target=target, rtt=rtt, **members)


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def report(tools, site, records, *options):
    outcome = tools.run("sonde-report", *options, imported(tools, site.parent, records), site)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "", "")
    return (site / "index.html").read_text()


def test_the_overview_puts_the_worst_first(tools, site):
    records = [*history("a"), *history("b", 4.5e7), *history("c", end=NOW - 5 * DAY), *history("d")]
    index = report(tools, site, [*records, failure(NOW + 1, target="d")])
    assert re.findall(r'"state">([^<]+)</span><a [^>]+>near → (\w)', index) == [
        ("last test failed", "d"),
        ("no recent data", "c"),
        ("no alarm", "b"),
        ("no alarm", "a"),
    ]
    assert '<small class="worse">-50%' in index


def test_a_path_has_every_plot_and_needs_nothing_else(tools, site):
    records = list(history("far"))
    report(tools, site, records)
    kinds = {path.stem.split("-")[-1] for path in site.glob("*.svg")}
    assert kinds == {"time", "narrow", "forecast", "daily", "histogram", "scatter"}
    for page in site.glob("*.html"):
        for link in re.findall(r'(?:href|src|srcset)="([^"#][^"]*)"', page.read_text()):
            assert (site / link).stat().st_size > 0
    [download] = site.glob("*.csv")
    rows = csv.DictReader(download.read_text().splitlines())
    assert [(row["time"], int(row["throughput_bps"])) for row in rows] == [
        (one["time"], one["forward"]["throughput_bps"]) for one in reversed(records)
    ]


def test_silent_hops_are_no_route_change(tools, site):
    one, two, far = "192.0.2.1", "192.0.2.2", "192.0.2.9"
    routes = [(one, None, far), (None, two, far), (one, two, far), (one, "192.0.2.3", far)]
    report(tools, site, [trace(NOW + n, *hops) for n, hops in enumerate(routes)])
    [page] = site.glob("path-*.html")
    assert [line.split(" \u203a ") for line in re.findall("<br>(.*)</li>", page.read_text())] == [
        [one, "<mark>192.0.2.3</mark>", far],
        [one, two, far],
    ]


def test_names_and_labels_stay_text(tools, site):
    odd = {"labels": {MARKUP: MARKUP}, "options": {"program": MARKUP}, "probe": MARKUP}
    records = [*history(f"../{MARKUP}", days=1, **odd), failure(NOW, message=MARKUP)]
    report(tools, site, records, "--title", MARKUP, f"--alias=far={MARKUP}")
    assert "&lt;script&gt;" in (site / "index.html").read_text()
    assert not [path for path in site.iterdir() if "<script" in path.read_text()]


def test_redaction_reaches_every_file(tools, site):
    secrets = {
        "source": "secret-box",
        "labels": {"secret": "secret"},
        "options": {"program": "scp secret=1 secret", "streams": 4},
        "findings": [{"code": "secret", "message": "secret"}],
    }
    records = [failure(NOW, "secret", "secret is silent", target="secret3", probe="secret-tool")]
    for target in ("secret.example", "2001:db8::5"):
        records += history(target, 1e7, **secrets)
        for n in range(48):
            hops = "203.0.113.7", "203.0.113.8" if n < 24 else "2001:db8::9"
            records.append(trace(NOW - n * HOUR, *hops, target=target, source="secret-box"))
    told = tools.run("sonde-history", "alarms", imported(tools, site.parent, records))
    assert "from 2001:db8::9 to 203.0.113.8" in told.stdout
    report(tools, site, [])
    index = report(tools, site, [], "--redact", "--alias=secret.example=Geneva")
    assert "→ Geneva" in index
    assert "2 with an alarm" in index
    pages = "".join(path.read_text() for path in site.glob("path-*.html"))
    assert re.search(r"hop 2 from address \d to address \d.* Geneva \(sharing address", pages)
    for path in site.iterdir():
        assert not re.search(r"secret|203\.0\.113|db8|/tmp", path.name + path.read_text()), path


def test_a_daily_cycle_is_no_change_but_a_step_is(tools, site):
    def has_change(last_day_bps):
        chance = random.Random(1)
        records = []
        for time_s in range(START, START + 10 * DAY, 600):
            level = last_day_bps if time_s > START + 9 * DAY else 9e7
            cycle = 1 + math.sin(time_s / DAY * math.tau) / 4
            bps = level * cycle * chance.gauss(1, 0.03)
            records.append(transfer(time_s, bps, target=str(last_day_bps)))
        report(tools, site, records, f"--target={last_day_bps}")
        [plot] = site.glob("*-time.svg")
        return "change<" in plot.read_text()

    assert (has_change(9e7), has_change(6e7)) == (False, True)


def test_an_earlier_span_shows_the_alarms_as_they_stood(tools, site):
    records = [(failure if 20 <= n < 40 else transfer)(START + n * HOUR) for n in range(72)]
    tools.run("sonde-history", "alarms", imported(tools, site.parent, records))
    for until, alarms in (("2026-01-01T12:00:00Z", 0), ("2026-01-02T12:00:00Z", 1), ("1s", 0)):
        assert f"{alarms} with an alarm" in report(tools, site, [], "--until", until)


def test_a_new_site_replaces_the_old_and_keeps_foreign_files(tools, site):
    report(tools, site, [transfer(NOW), transfer(NOW, target="gone")])
    (site / ".htaccess").write_text("mine")
    (site / "notes").mkdir()
    assert "gone" not in report(tools, site, [], "--target=far")
    assert len(list(site.glob("path-*.html"))) == 1
    assert (site / ".htaccess").read_text() == "mine"
    assert (site / "notes").is_dir()
    assert list(site.parent.glob("site*")) == [site]


def test_a_folder_of_other_things_is_refused(tools, site):
    site.mkdir()
    (site / "index.html").write_text("mine")
    outcome = tools.run("sonde-report", imported(tools, site.parent, [transfer(NOW)]), site)
    assert (outcome.status, (site / "index.html").read_text()) == (2, "mine")


def test_a_failure_leaves_the_old_site(tools, site, bin_dir, tmp_path):
    old = report(tools, site, [transfer(NOW)])
    (tmp_path / "gnuplot").symlink_to("/bin/false")
    command = [bin_dir / "sonde-report", "--title=new", tmp_path / "sonde.db", site]
    done = subprocess.run(command, env={**os.environ, "PATH": str(tmp_path)}, check=False)
    assert (done.returncode, (site / "index.html").read_text()) == (1, old)
    assert list(tmp_path.glob("site*")) == [site]

"""sonde-report."""

import csv
import math
import os
import random
import re
import subprocess
import time

import pytest

from records import DAY, HOUR, START, failure, imported, record, trace, transfer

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
    archive = imported(tools, site.parent, records) if records else site.parent / "sonde.db"
    outcome = tools.run("sonde-report", *options, archive, site)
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
    assert kinds == {"day", "week", "time", "narrow", "forecast", "daily", "histogram", "scatter"}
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
    finding = dict.fromkeys(("code", "message", "remedy", "address"), MARKUP) | {"hop": 1}
    figures = {"bottleneck_hop": 1, "bottleneck_address": MARKUP}
    records.append(record(NOW, "check", source=f'">{MARKUP}', findings=[finding], forward=figures))
    records += [transfer(NOW - n, options={MARKUP: f"{n}{MARKUP}"}) for n in (1, 2)]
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
    finding = {"code": "secret", "message": "secret", "hop": 2, "address": "203.0.113.8"}
    figures = {"bottleneck_hop": 1, "bottleneck_address": "203.0.113.7"}
    records.append(record(NOW, "check", "secret3", findings=[finding], forward=figures))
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


def pings(times, target="far", **rtt):
    usual = {"min_s": 0.038, "median_s": 0.04, "p95_s": 0.05, "loss_ratio": 0}
    return [record(time_s, "rtt", target, rtt=usual | rtt) for time_s in times]


def judged(tools, site, records, *options):
    assert tools.run("sonde-history", "alarms", imported(tools, site.parent, records)).status == 0
    return report(tools, site, [], *options)


def only_page(site):
    [page] = site.glob("path-*.html")
    return page.read_text()


def plotted(site, period):
    """The named series of the headline's picture: unbroken runs of rows of numbers."""
    [data] = site.glob(f"*-0-{period}.dat")
    blocks = (block.split("\n", 1) for block in data.read_text().split("# series: ")[1:])
    return {
        name: [
            [[*map(float, row.split())] for row in run.splitlines()]
            for run in rows.strip().split("\n\n")
        ]
        for name, rows in blocks
    }


def test_one_bad_box_is_a_row_and_a_column_of_the_grid(tools, site):
    boxes = ["box1", "box2", "box10"]
    records = [
        {**one, "id": source + one["id"]}
        for source in boxes
        for target in boxes
        if source != target
        for one in history(target, 2e7 if "box2" in (source, target) else 9e7, 4, source=source)
    ]
    index = judged(tools, site, records, "--alias=box1=Ana")
    [grid] = re.findall(r'<table class="grid">.*?</table>', index, re.DOTALL)
    assert re.findall(r'"col"><span>(\w+)', grid) == ["Ana", "box2", "box10"]
    assert [re.findall(r'<td(?: class="(\w+)")?>', row) for row in grid.split('"row"')[1:]] == [
        ["", "alarm", "fine"],
        ["alarm", "", "alarm"],
        ["fine", "alarm", ""],
    ]
    for link, title in re.findall(r'href="([^"]+)" title="([^:]+)', grid):
        assert f"<h1>{title}</h1>" in (site / link).read_text()
    assert '<table class="grid' not in report(tools, site, [], "--source=box1")


def test_the_figure_that_alarmed_is_marked_and_a_stale_one_says_so(tools, site):
    def estimate(n):
        rtt = {"median_s": 0.04, "loss_ratio": 0.2 if n < 12 else 0}
        figures = {"available_bps": 5e7, "capacity_bps": 1e8}
        return record(NOW - n * HOUR, "abw", forward=figures, rtt=rtt)

    index = judged(tools, site, [*map(estimate, range(96)), *history("far", end=NOW - 3 * DAY)])
    assert re.findall(r'data-label="([^"]+)"><div><mark>([^<]+)', index) == [
        ("round-trip loss", "20.0%")
    ]
    assert re.findall(r'"([^"]+)"><div class="old">.*?<small>([^<]+)', index) == [
        ("throughput", "stale, 3 days old")
    ]


def test_an_alarm_from_years_ago_stands_below_a_live_one(tools, site):
    old = NOW - 900 * DAY
    records = [*history("a", 1e7, 4, old), *history("b", 6e7, 4)]
    records += history("b", 1e7, 4, old, probe="udp")
    index = judged(tools, site, records)
    assert re.findall(r'"state">([^<]+)</span><a [^>]+>near → (\w)', index) == [
        ("alarm", "b"),
        ("no recent data", "a"),
    ]
    assert "1 with an alarm" in index
    report(tools, site, [], "--target=b")
    assert re.findall(r"(lasting|stopped)</strong>", only_page(site)) == ["lasting", "stopped"]


def test_each_period_has_its_picture_and_an_outlier_flattens_none(tools, site):
    records = pings(range(NOW - 525 * DAY, NOW + 1, 2 * HOUR))
    report(tools, site, records + pings([NOW - HOUR], median_s=1800, p95_s=1800))
    for period, days in (("day", 1), ("week", 7), ("month", 31), ("time", 525)):
        series = plotted(site, period)
        [line] = series["median"]
        assert (line[-1][0] - line[0][0]) / DAY == pytest.approx(days, rel=0.01)
        assert len(line) <= 400
        assert max(row[-1] for run in series["minimum to 95%"] for row in run) == 0.05
        assert [name for name in series if name.startswith("up to")] == ["up to 1800 s"]
    classes = re.findall(r'class="period ([^"]+)"', only_page(site))
    assert classes == ["day", "week", "month", "all"]


def test_a_short_history_is_drawn_once(tools, site):
    report(tools, site, pings([NOW - 60, NOW]))
    assert re.findall(r'class="period ([^"]+)"', only_page(site)) == ["day week month all"]


@pytest.mark.parametrize("step", [300, 2 * HOUR])
def test_a_pause_is_a_gap_but_a_new_schedule_is_none(tools, site, step):
    times = [*range(NOW - 6 * DAY, NOW - 5 * DAY, step), *range(NOW - 4 * DAY, NOW - 2 * DAY, step)]
    report(tools, site, pings([*times, *range(NOW - 2 * DAY, NOW + 1, 3 * HOUR)]))
    before, after = plotted(site, "time")["median"]
    assert before[-1][0] < NOW - 5 * DAY
    assert after[0][0] >= NOW - 4 * DAY


def test_loss_is_drawn_on_the_round_trip(tools, site):
    records = pings(range(NOW - 20 * HOUR, NOW - 2 * HOUR, HOUR))
    records += [*pings([NOW - 2 * HOUR], loss_ratio=0.05), *pings([NOW - HOUR], loss_ratio=0.5)]
    report(tools, site, [*records, failure(NOW, probe="rtt")])
    series = plotted(site, "time")
    assert series["loss up to 10%"] == [[[NOW - 2 * HOUR, 0.04]]]
    assert series["loss over 10%"] == [[[NOW - HOUR, 0.04]]]
    assert series["failed"] == [[[NOW, 0]]]
    assert series["minimum to 95%"][0][0][2:] == [0.038, 0.05]


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ({"hop": 3, "address": "192.0.2.3"}, "policer at hop 3 (core)"),
        ({"after_hop": 2, "by_hop": 5}, "policer after hop 2 and by hop 5"),
        ({"direction": "reverse"}, "policer, reverse"),
        (None, "no findings"),
    ],
)
def test_the_latest_check_gives_its_verdict_and_hop(tools, site, place, words):
    findings = [{"code": "policer", "message": "It drops.", **place}] if place else []
    findings += [{"code": "asymmetric", "message": "Uneven."}] if place else []
    figures = {"throughput_bps": 1e7, "bottleneck_hop": 3, "bottleneck_address": "192.0.2.3"}
    earlier = record(NOW - HOUR, "check", forward=figures, findings=[{"code": "shaper"}])
    latest = record(NOW, "check", forward=figures, findings=findings)
    index = report(tools, site, [earlier, latest], "--alias=192.0.2.3=core")
    assert f"check: {words}<" in index
    assert f"<strong>{words}</strong>" in only_page(site)
    assert "bottleneck is at hop 3 (core)" in only_page(site)


def test_series_have_plain_names(tools, site):
    def ping(gap_s):
        options = {"gap_s": gap_s, "packets": 20}
        return record(NOW, "rtt", id=str(gap_s), options=options, rtt={"median_s": 0.04})

    records = [transfer(NOW - n, options={"streams": n}) for n in (1, 4)]
    report(tools, site, [*records, ping(0.005), ping(0.02)])
    assert set(re.findall(r'<h2 id="[^"]+">([^<]+)', only_page(site))) == {
        "TCP (1 stream)",
        "TCP (4 streams)",
        "ping (gap 5.00 ms)",
        "ping (gap 20.0 ms)",
    }
    assert "IPv4, gap 5.00 ms, 20 packets" in only_page(site)


def test_an_import_without_a_source_is_called_by_its_column(tools, site, tmp_path):
    (tmp_path / "in.csv").write_text("time,download\n2024-01-01T00:00:00Z,5\n")
    arguments = ("import", "--target=isp", tmp_path / "sonde.db", tmp_path / "in.csv")
    assert tools.run("sonde-history", *arguments).status == 0
    index = report(tools, site, [])
    assert ">isp</a>" in index
    assert ">download</h2>" in only_page(site)
    assert not re.search("unnamed|column=", index + only_page(site))


def test_aliases_come_with_the_records_of_other_boxes(tools, site):
    labels = {"source_alias": "Lyon", "rack": "7", "target_alias": "Geneva"}
    records = [*history("far", 2e7, 4, labels=labels)]
    records.append(record(START, "udp", labels={"target_alias": "outdated"}))
    told = tools.run("sonde-history", "alarms", imported(tools, site.parent, records))
    assert told.stdout.startswith("ALARM Lyon -> Geneva, TCP: throughput fell")
    assert "Lyon → Geneva" in report(tools, site, [])
    [page] = (path.read_text() for path in site.glob("path-*.html"))
    assert '"note">rack: 7</p>' in page and "_alias" not in page
    assert "Lyon → CERN" in report(tools, site, [], "--alias=far=CERN")
    assert "Geneva" not in report(tools, site, [], "--redact")

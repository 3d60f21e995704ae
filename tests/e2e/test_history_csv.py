"""Time series in CSV, as people save them."""

import json

import pytest

TIMES = ["2024-03-12T23:30:00.000Z", "2024-03-13T00:00:00.000Z", "2024-03-13T13:05:00.000Z"]
VALUES = [12.5, 1234.25, 7]
ISO = ["2024-03-12 23:30", "2024-03-13 00:00", "2024-03-13 13:05"]
PLAIN = ["12.5", "1234.25", "7"]


def table(times=ISO, values=PLAIN, header="time,rtt", row="{},{}"):
    return "\n".join([header, *map(row.format, times, values)]) + "\n"


@pytest.fixture
def load(tools, tmp_path):
    """Imports the text, and returns the outcome and the archive's records."""

    def run(content, *options, column="rtt"):
        file, archive = tmp_path / "in.csv", tmp_path / "a.db"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        options = (*options, "--column", column) if column else options
        outcome = tools.run("sonde-history", "import", "--target", "far", *options, archive, file)
        lines = tools.run("sonde-history", "export", archive).stdout.splitlines()
        return outcome, [json.loads(line) for line in lines]

    return run


SPELLINGS = {
    "plain": table(),
    "semicolons": table(values=["12,5", "1.234,25", "7"], header="Time;RTT", row="{};{}"),
    "tabs": table(values=["12,5", "1\u00a0234,25", "7"], header="time\trtt", row="{}\t{}"),
    "quoted": table(values=["12.5", "1,234.25", "7"], header='"time","rtt"', row='"{}", "{}"'),
    "blanks": table(TIMES, header="time  rtt", row="{}   {}"),
    "full width": table(values=["\uff11\uff12\uff0e\uff15", "1234.25", "\uff17"]),
    "end before start": table(header="end time,start time,rtt", row="2024-04-01 00:00,{},{}"),
    "exponents": table(values=["1.25E+01", "1.23425e3", "+7"]),
    "crlf and bom": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": table().replace("\n", "\r"),
    "utf-16": table().encode("utf-16"),
    "titles": "sep=,\nRTT report\nExported,2024-04-01\n,\n" + table() + "\n,\nAverage,418\n",
    "units row": table(header="time,rtt\nUTC,ms"),
    "header again": table(ISO[:1]) + table(ISO[1:], PLAIN[1:]),
    "newest first": table(ISO[::-1], PLAIN[::-1]),
    "gaps": table() + "2024-03-14 00:00,\n2024-03-14 01:00,N/A\n",
    "a rate like an epoch": table(header="bps,time,rtt", row="941000000,{},{}"),
    "a note with a newline": table(header="time,note,rtt", row='{},"a;\n""b"",",{}'),
    "epoch": table([1710286200, 1710288000.0, 1710335100]),
    "epoch ms": table([1710286200000, 1710288000000, 1710335100000]),
    "offsets": table(["2024-03-13T00:30+01:00", "2024-03-12 19:00:00 -0500", "20240313T130500Z"]),
    "zone apart": table(
        ["2024-03-13 00:30,+01:00", "2024-03-12 19:00,-0500", "2024-03-13 13:05,UTC"],
        header="time,Time Zone,rtt",
    ),
    "day first": table(["12/03/2024 23:30", "13/03/2024 0:00", "13/03/2024 13:05"]),
    "dotted": table(["12.03.24 23:30", "13.03.24 00:00", "13.03.24 13:05"]),
    "month first": table(["3/12/2024 11:30 PM", "3/13/2024 12:00 AM", "3/13/2024 1:05 pm"]),
    "named": table(["12-Mar-24 23:30", "Wed Mar 13 00:00:00 UTC 2024", "13 MARCH 2024 13:05"]),
    "serial days": table([45363.9791666667, 45364, 45364.5451388889]),
    "zeros from a crash": table().replace("\n2024-03-13 00", "\n\x00\x00\x002024-03-13 00") + "\0",
    "joined with marks": "\ufeff" + table(ISO[:1]) + "\ufeff" + table(ISO[1:], PLAIN[1:]),
    "units again": table(ISO[:1], header="time,rtt\nUTC,ms")
    + table(ISO[1:], PLAIN[1:], header="Site,Geneva\ntime,rtt\nUTC,ms"),
    "inches": '"Slow" link\n' + table(header="time,note,rtt", row='{},5" cable,{}'),
    "kept as text": table(row='="{}",="{}"'),
    "empty cells between tabs": table(header="time\tnote\trtt", row="{}\t\t{}"),
    "bare digits": table([202403122330, 20240313, 20240313130500]),
    "words": table(
        ["Tuesday, March 12th, 2024 at 11:30 p.m.", "12 Mar 2024 24:00", "14:05 UTC+1 13/3/2024"],
        row='"{}",{}',
    ),
    "clock apart": table([time.replace(" ", ",") for time in ISO], header="date,time,rtt"),
    "clock without a colon": table(
        ["20240312,2330", "20240313,0000", "20240313,1305"], header="date,time,rtt"
    ),
    "serial days, clock apart": table(
        ["45363,23:30", "45364,00:00", "45364,13:05"], header="date,time,rtt"
    ),
    "a duration before the clock": table(
        [time.replace(" ", ",00:00:10,") for time in ISO], header="date,took,time,rtt"
    ),
    "no last line end, no note": table(header="time,rtt,note")[:-1],
    "a note beyond the header": table(header="time;rtt", row="{};{};2nd try"),
    "a comment with a unit": table(ISO[:1]) + table(ISO[1:], PLAIN[1:], "# later, still in ms"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_samples(load, name):
    outcome, records = load(SPELLINGS[name])
    assert outcome.status == 0, outcome.stderr
    assert [(one["time"], one["forward"]["value"]) for one in records] == list(zip(TIMES, VALUES))


REFUSALS = {
    "--dates": table(["01/02/2024", "01/03/2024", "01/04/2024"]),
    "--decimal": table(values=["1,234", "987", "2,000"], row='{},"{}"'),
    "--zone": table([f"{time} CST" for time in ISO]),
    "'Asia/Tokyo' is a zone": table(header="time,tz,rtt", row="{},Asia/Tokyo,{}"),
    "--where 'target=b'": "time,target,rtt\n2024-03-12,a,1\n2024-03-12,b,2\n",
    "one of: time, delay": table(header="time,delay"),
    "line 3: '1x2' is not a number": table(values=["1", "1x2", "3"]),
    "line 3: '2024-02-30' is not a date": table(["2024-02-28", "2024-02-30"]),
    "line 2 has more cells": table(values=["12,5"]),
    "no one order": table(["13/02/2024", "02/14/2024"]),
    "never closed": table(values=["1", '"2', "3"]),
    "rounded off": table(["1.71029E+09"]),
    "line 3 is a header with other": table(ISO[:1]) + table(ISO[1:], header="time,up,rtt"),
    "line 4 is a header with other": table(ISO[:2], header="time,rtt (ms)")
    + table(ISO[2:], header="time,rtt (s)"),
    "line 5 is a header with other": table(ISO[:1], header="time,rtt\nUTC,ms")
    + table(ISO[1:], header="time,rtt\nUTC,s"),
    "line 6 is a header with other": table(ISO[:2], header="time,rtt\n,ms")
    + table(ISO[2:], header="time,rtt\n,s"),
    "line 7 is a header with other": table(header="#\n#\n#time,rtt (ms)")
    + table(header="#date,rtt (s)"),
    "line 2 is a row above the header, or with another delimiter": table()
    + table(header="time;rtt", row="{};{}"),
    "line 6 is a row above the header, or with another delimiter": table(
        header="time;rtt", row="{};{}"
    )
    + table([1710386200]),
    "line 1 is a row above the header": "2024-03-11 10:00,5\n" + table(),
    "line 3 has more cells": table(values=["1;2", "3;1;2"], header="time;rtt;up", row="{};{}"),
    "line 4 has more cells": table(header="time,rtt,up", row="{},{},1")[:-1]
    + table(header="time,up,rtt", row="{},1,{}"),
    "line 5 is cut off": table(header="time,rtt,up", row="{},{},1") + "2024-03-14 00:00,12",
    "'2024031223.0' may be a date": table(["2024031223.0", "2024031300.0"]),
    "'2026022823' may be a date": table([2026022823, 2026022900]),
    "line 2: a quote is never closed": table(
        values=['"5 in,1', '"ok",2', "ok,3"], header="time,note,rtt"
    ),
    "line 3: a quote is never closed": table(values=["ok,1", '",2', '",3'], header="time,note,rtt"),
    "--time-format %Y%m%d%H ": table([2024031223, 2024031300]),
    "--time-format %y%m%d%H%M ": table([2403122330, 2403130000]),
    "no such day": table(["13/02/2024", "30/02/2024"]),
    "line 2 has a zero byte": table(values=["1\0\0\0"]),
    "line 1 is not UTF-8": table(header="time,rtt (\u00b5s)").encode("latin1"),
    "--encoding UTF-16LE": table().encode("utf-16-le"),
    "is empty": "",
    "no row with a time": "rtt\n1\n2\n",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_doubt_or_a_fault_is_named_and_adds_nothing(load, message):
    outcome, records = load(REFUSALS[message])
    assert (outcome.status, records) == (1, [])
    assert message in outcome.stderr


@pytest.mark.parametrize(
    ("refusal", "setting", "time", "value"),
    [
        ("--dates", ("--dates", "month-first"), "2024-01-02T00:00", 12.5),
        ("--decimal", ("--decimal", "point"), "2024-03-12T23:30", 1234),
        ("--decimal", ("--decimal", "comma"), "2024-03-12T23:30", 1.234),
        ("--time-format %Y%m%d%H ", ("--time-format", "%Y%m%d%H"), "2024-03-12T23:00", 12.5),
        ("--time-format %Y%m%d%H ", ("--time-format", "%s"), "2034-02-20T06:53", 12.5),
        ("--encoding UTF-16LE", ("--encoding", "UTF-16LE"), "2024-03-12T23:30", 12.5),
        ("--zone", ("--zone", "UTC"), "2024-03-12T23:30", 12.5),
        ("--where 'target=b'", ("--where", "target=b"), "2024-03-12T00:00", 2),
    ],
)
def test_the_named_option_settles_it(load, refusal, setting, time, value):
    first = load(REFUSALS[refusal], *setting)[1][0]
    assert (first["time"][:16], first["forward"]["value"]) == (time, value)


@pytest.mark.parametrize("form", ["{day:02}/03/2024 {hour}:00", "03/{day:02}/2024 {hour}:00"])
def test_the_passing_of_midnight_shows_which_is_the_day(load, form):
    times = [form.format(day=day, hour=hour) for day in (4, 5) for hour in range(24)]
    assert load(table(times, range(48)))[1][-1]["time"] == "2024-03-05T23:00:00.000Z"


def test_an_hour_in_a_column_of_its_own(load):
    records = load(table(["2024-03-12,9", "2024-03-12,10"], [5, 5], "date,hour,rtt"))[1]
    assert [one["time"][11:16] for one in records] == ["09:00", "10:00"]


def test_units_losses_and_a_second_import(load):
    text = table(values=["12.5", "-1", "0.2 s"], header="time,RTT (ms)")
    _, records = load(text)
    assert [one.get("rtt") for one in records] == [{"median_s": 0.0125}, None, {"median_s": 0.2}]
    assert records[1]["error"]["code"] == "no-answer"
    outcome, again = load(text, column=None)
    assert (outcome.stdout, again) == ("0 added, 3 there already\n", records)


def test_a_rate_needs_its_unit(load):
    assert "--unit" in load(table(), "--metric", "available_bps")[0].stderr
    _, records = load(table(), "--metric", "available_bps", "--unit", "Mbit/s")
    assert records[0]["forward"] == {"available_bps": 12_500_000}


@pytest.mark.parametrize(
    ("name", "options", "figures"),
    [
        ("rate", ("--unit", "B/s"), {"throughput_bps": 100}),
        ("rate (MB/s)", (), {"throughput_bps": 100_000_000}),
        ("rate [KiB/s]", (), {"throughput_bps": 102_400}),
        ("rate_kBps", (), {"throughput_bps": 100_000}),
        ("rx_bytes_per_sec", (), {"throughput_bps": 100}),
        ("Bytes per second", (), {"throughput_bps": 100}),
        ("rate_mbit_s", (), {"throughput_bps": 12_500_000}),
        ("rate (Mb/s)", (), {"throughput_bps": 12_500_000}),
        ("packets_per_s", (), {"value": 12.5}),
        ("rx bytes", (), {"value": 12.5}),
    ],
)
def test_bytes_are_not_bits_and_a_rate_is_no_time(load, name, options, figures):
    assert load(table(header=f"time,{name}"), *options, column=None)[1][0]["forward"] == figures


def test_a_long_blank_is_named_or_counted_as_an_outage(tools, tmp_path):
    values = ["" if 200 <= hour < 234 else 20 + hour % 3 for hour in range(300)]
    (tmp_path / "in").write_text(table(range(1709251200, 1710331200, 3600), values))
    told = tools.run("sonde-history", "alarms", tmp_path / "in")
    assert (told.stdout, "blank for 34 hours from 2024-03-09 08:00" in told.stderr) == ("", True)
    assert tools.run("sonde-history", "alarms", "--blank=gap", tmp_path / "in").stderr == ""
    lost = tools.run("sonde-history", "alarms", "--blank=lost", "--format=jsonl", tmp_path / "in")
    events = [json.loads(line) for line in lost.stdout.splitlines()]
    assert [(one["event"], one["metric"]) for one in events] == [
        ("raised", "reachability"),
        ("cleared", "reachability"),
    ]


def test_changes_counts_the_data_rows_of_the_file(tools, tmp_path):
    values = [-1 if row % 9 == 0 else 20 + 10 * (row >= 50) + row % 3 / 10 for row in range(100)]
    times = [1710286200 + row // 2 * 60 for row in range(100)]
    (tmp_path / "in.csv").write_text("Title\n" + table(times, values, row="{},{}\n"))
    change = tools.run("sonde-history", "changes", "--format", "jsonl", tmp_path / "in.csv").record
    assert change == {
        "column": "rtt",
        "row": 50,
        "time": "2024-03-12T23:55:00.000Z",
        "before": 20.1,
        "after": 30.1,
        "spread_before": 0.1,
        "spread_after": 0.1,
    }


def test_a_row_whose_cells_may_have_shifted_is_named(load):
    rows = ["1,12.5,3", "1234.25,3", "1,7,3"]
    outcome, _ = load(table(values=rows, header="time,up,rtt,down"))
    assert "1 row had fewer cells than the header, from line 3" in outcome.stderr

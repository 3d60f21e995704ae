"""--debug explains decisions on standard error, and changes nothing else."""

import re

from records import HOUR, START


def topics(text):
    return set(re.findall(r"^debug: +(\w+)", text, re.MULTILINE))


def test_a_check_and_its_server_explain_every_part(tools):
    server = tools.serve("--debug")
    outcome = tools.probe("check", f"127.0.0.1:{server.port}", "--debug")
    assert outcome.record["status"] == "ok"
    assert topics(outcome.stderr) >= {"check", "trace", "mtu", "abw", "tcp"}
    assert "debug: tcp: forward limit is " in outcome.stderr
    for finding in outcome.record["findings"]:
        assert f"added: {finding['message']}" in outcome.stderr
    assert re.search(r"debug: server: admitted 127\.0\.0\.1.*: abw", server.log)


def test_a_finding_comes_with_its_evidence(tools):
    outcome = tools.probe("host", "--debug", "--rtt", "1s", "--rate", "1000G")
    assert outcome.record["findings"]
    for finding in outcome.record["findings"]:
        assert f"debug: finding {finding['code']} (" in outcome.stderr
        assert f"added: {finding['message']}" in outcome.stderr


def test_history_explains_the_layout_and_the_alarm(tools, tmp_path):
    file = tmp_path / "in.csv"
    rows = [f"{START + row * HOUR};{50 if 100 <= row < 120 else 100}" for row in range(140)]
    file.write_text("\n".join(["time;speed", *rows]))
    plain = tools.run("sonde-history", "alarms", "--watch", "rate", file)
    outcome = tools.run("sonde-history", "alarms", "--debug", "--watch", "rate", file)
    assert (outcome.status, outcome.stdout) == (plain.status, plain.stdout)
    assert topics(plain.stderr) == set()
    assert re.search(r"csv: split at ';'.* column 1 'time'.* column 2 'speed'", outcome.stderr)
    assert re.search(r"alarm: the step rule .*: 50 since sample 100, where 100", outcome.stderr)
    assert "alarm: cleared at sample" in outcome.stderr


def test_it_is_not_taken_for_another_option_or_from_another_program(tools, tmp_path):
    assert tools.run("sonde-keygen", "-o", tmp_path / "key", "--debug").status == 0
    assert (tmp_path / "key").exists()
    assert tools.run("sonde-exec", "--debug", "test", "--debug", "=", "--debug").status == 0

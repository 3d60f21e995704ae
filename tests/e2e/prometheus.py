"""A real Prometheus on a lab host, and the text that it scrapes."""

import json
import re
import subprocess
from urllib.parse import urlencode

from peers import need

FETCH = """
import sys, urllib.request
body = sys.stdin.buffer.read() or None
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
sys.stdout.buffer.write(direct.open(sys.argv[1], body).read() or b"{}")
"""


def fetch(host, port, path, body="", **query):
    """The JSON that a server on the host answers, or None."""
    url = f"http://127.0.0.1:{port}{path}?{urlencode(query)}"
    done = host.run(["python3", "-c", FETCH, url], stdin=body)
    return None if done.returncode else json.loads(done.stdout)


def start_server(host, *command):
    host.start(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def start_exporter(host, folder):
    """Serves the folder's *.prom on port 9100."""
    start_server(
        host,
        need("prometheus-node-exporter"),
        f"--web.listen-address={host.ipv4}:9100",
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={folder}",
    )


def start_prometheus(host, folder, scraped, **settings):
    """Scrapes those hosts' exporters. Returns a function from PromQL to its result, or None."""
    targets = [f"{one.ipv4}:9100" for one in scraped]
    config = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": targets}]}],
        **settings,
    }
    (folder / "config").write_text(json.dumps(config))
    start_server(
        host,
        need("prometheus"),
        "--web.listen-address=127.0.0.1:9090",
        f"--config.file={folder}/config",
        f"--storage.tsdb.path={folder}/data",
    )

    def query(expression):
        answer = fetch(host, 9090, "/api/v1/query", query=expression)
        return answer and answer["data"]["result"]

    return query


def samples(text, name, *labels):
    """{those labels' values: value} of one metric."""
    found = {}
    for inside, value in re.findall(rf"^{name}{{(.*)}} (\S+)$", text, re.MULTILINE):
        pairs = dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', inside))
        key = tuple(pairs[label] for label in labels)
        assert key not in found
        found[key] = float(value)
    return found

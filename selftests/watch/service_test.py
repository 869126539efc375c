#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native suite=watch
"""ktrace watch as a service: behind node_exporter and Prometheus, and while VMs come and go."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from pathlib import Path

sys.dont_write_bytecode = True

from host import (SOURCE, Vm, folder_size, index, run_cases, start, stop, wait_for,  # noqa: E402
                  watch)

BIN = Path(os.environ["PROMETHEUS_BIN"])


def two_free_addresses():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]


def ask(address, query):
    """The answer's values, by VM."""
    url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            rows = json.load(reply)["data"]["result"]
    except OSError:
        return {}
    return {row["metric"].get("vm"): float(row["value"][1]) for row in rows}


def prometheus_gives_each_vms_quantiles():
    os.mkdir("textfiles")
    service = watch("--metrics", "textfiles/ktrace.prom", "--trigger", "request>1s", "--where",
                    "queue == 7")
    odd = 'a "b\\ \u00e9'
    Vm("quick").do("requests 0 90", "requests 101000 10")
    Vm(odd).do(*["request 1100000 7"] * 2)
    took = max(line["duration"] for line in stop(service)) / 1e9
    with open("textfiles/ktrace.prom") as metrics:
        subprocess.run([BIN / "promtool", "check", "metrics"], stdin=metrics, check=True)

    exporter, server = two_free_addresses()
    Path("config.yml").write_text(json.dumps({"scrape_configs": [
        {"job_name": "node", "scrape_interval": "1s",
         "static_configs": [{"targets": [exporter]}]}]}))
    start(BIN / "prometheus-node-exporter", f"--web.listen-address={exporter}",
          "--collector.disable-defaults", "--collector.textfile",
          "--collector.textfile.directory=textfiles", "--log.level=error")
    start(BIN / "prometheus", f"--web.listen-address={server}", "--config.file=config.yml",
          "--storage.tsdb.path=data", "--log.level=error")
    counts = wait_for(lambda: ask(server, "ktrace_request_duration_seconds_count"))
    assert counts == {"quick": 100, odd: 2}, counts
    assert ask(server, "node_textfile_scrape_error") == {None: 0}
    median, p95 = (ask(server, f"histogram_quantile({q}, ktrace_request_duration_seconds_bucket)")
                   for q in (0.5, 0.95))
    assert median["quick"] < 0.001 and 0.1 < p95["quick"] <= 0.5, (median, p95)
    assert 1 < median[odd] <= 2 * took, (median, took)
    assert ask(server, 'ktrace_incidents_total{kind="slow"}') == {"quick": 0, odd: 2}


def promtool_accepts_the_alerts():
    rules = SOURCE / "tools/integration/prometheus/ktrace-alerts.yml"
    subprocess.run([BIN / "promtool", "check", "rules", rules], check=True, capture_output=True)
    stop(watch("--metrics", "m.prom"))
    for name in re.findall(r"ktrace_\w+", rules.read_text()):
        assert f"# TYPE {name.removesuffix('_bucket')} " in Path("m.prom").read_text(), name


def usage(service):
    """Its own memory in KiB, and its descriptors."""
    status = Path(f"/proc/{service.pid}/status").read_text()
    descriptors = os.listdir(f"/proc/{service.pid}/fd")
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]), len(descriptors)


def every_incident_is_there_once_after_kills():
    options = "--trigger", "fault", "--after", "100ms"
    service = watch(*options)
    for number in range(40):
        Vm(f"vm{number}").do("requests 0 50", f"fault {number}", "exit 0")
        time.sleep(number % 4 / 10)
        if number % 3 == 0:
            service.kill()
            service.wait()
            Vm(f"unwatched{number}").do(f"fault {100 + number}", "exit 0")
            service = watch(*options)
    found = sorted(line["args"]["id"] for line in stop(service))
    assert found == [*range(40), *range(100, 140, 3)], found


def memory_descriptors_and_disk_stay_flat():
    service = watch("--trigger", "fault", "--after", "0s", "--max-size", "1M",
                    "--metrics", "m.prom")
    idle, samples = usage(service)[1], []
    for turn in range(8):
        for number in range(25 * turn, 25 * turn + 25):
            Vm(f"vm{number}").do("noise 4000", "requests 0 20000", f"fault {number}", "exit 0")
        wait_for(lambda: any(line["args"]["id"] == number for line in index()))
        wait_for(lambda: usage(service)[1] <= idle + 1)
        samples.append(usage(service)[0])
    print(f"# KiB after each 25 VMs: {samples}")
    assert max(samples[6:]) - max(samples[:6]) < 4096 and max(samples) < 128 << 10, samples
    assert len(stop(service)) < 200 and folder_size() <= 1 << 20
    assert Path("m.prom").read_text().count("\nktrace_events_total{") <= 64


run_cases(prometheus_gives_each_vms_quantiles, promtool_accepts_the_alerts,
          every_incident_is_there_once_after_kills, memory_descriptors_and_disk_stay_flat)

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 icount suite=nested timeout=1800
"""top, watch and record's triggers on Debian's own QEMU, with a Linux guest and four readers."""

import json
import os
import signal
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[1] / "disk"))

import planting  # noqa: E402
from host import BUILD, index, run_cases, start, start_saying, stop, wait_for, watch  # noqa: E402

PROBES = Path("/sys/kernel/tracing/uprobe_events")
SECTOR = planting.SLOW_SECTOR + 800


def start_load(disk, planted=""):
    bench.vm.start(f"diskload -j 4 -n 120 -r 0:{planting.SLOW_SECTOR // 2} /dev/{disk.guest} "
                   f"{planted} >/dev/null")


def load(disk, planted=""):
    start_load(disk, planted)
    bench.vm.wait()


def wait_for_probes():
    """The VMM's are set at its first exit, and its back end's soon after. This one comes last."""
    bench.vm.run("true")
    wait_for(lambda: PROBES.read_text().count("/virtqueue_poll ") == 2)


def slowest_of(path):
    return json.loads(planting.run("ktrace", "report", "--format", "json", path))["slowest"][0]


def check_slow_read(request, disk):
    assert (request["instance"], request["args"]["sector"]) == ("shop", SECTOR), request
    assert request["cause"]["kind"] == "disk", request
    assert request["cause"]["device"] == planting.kernel_name(disk.host), request


def top_has_the_vms_exits_vcpu_time_and_requests():
    def rows():
        lines = Path("frames").read_text().split("\n")[:-1]
        return [row for line in lines for row in json.loads(line)["vms"]]

    with open("frames", "w") as frames:
        top = start(BUILD / "ktrace", "top", "--format", "json", "-i", "200ms", stdout=frames)
    wait_for_probes()
    load(bench.disks["threads"], f"60:read:{SECTOR}:4096")
    wait_for(lambda: sum(row["requests"] for row in rows()) >= 120)
    top.terminate()
    assert top.wait() == 0 and not PROBES.read_text()
    assert {(row["instance"], row["pid"]) for row in rows()} == {("shop", bench.vm.pid)}, rows()
    assert sum(row["requests"] for row in rows()) == 120, rows()
    row = max(rows(), key=lambda row: row["slowest"][0]["duration"] if row["slowest"] else 0)
    print(f"# {json.dumps(row)}")
    assert row["exits"] and row["vcpu_time"]["guest"] and row["vcpu_time"]["halted"], row
    assert row["slowest"][0]["duration"] > 50e6 and row["slowest"][0]["cause"]["kind"] == "disk"


def record_stops_at_a_slow_read():
    disk = bench.disks["io_uring"]
    recorder = start_saying("Ctrl-C", "record", "--vmm", bench.vm.pid, "-o", "window",
                            "--trigger", "request>50ms")
    load(disk)
    assert recorder.poll() is None, Path("said").read_text()
    load(disk, f"60:read:{SECTOR}:4096")
    wait_for(lambda: recorder.poll() is not None)
    print("# " + Path("said").read_text().replace("\n", "\n# "))
    assert recorder.returncode == 0 and "triggered" in Path("said").read_text()
    check_slow_read(slowest_of("window"), disk)


def watch_saves_each_slow_read_with_its_verdict():
    service = watch("--trigger", "request>50ms", "--trigger", "death", "--metrics", "m.prom",
                    "--before", "100ms", kernel=True)
    wait_for_probes()
    for count, aio in enumerate(("threads", "io_uring")):
        disk = bench.disks[aio]
        load(disk, f"60:read:{SECTOR}:4096")
        line, = wait_for(lambda: index()[count:])
        print(f"# {line}")
        check_slow_read(line, disk)
        assert f"in the host's disk {planting.kernel_name(disk.host)}" in line["verdict"]
        check_slow_read(slowest_of(f"out/{line['file']}"), disk)

    disk = bench.disks["vhost-user"]
    due = disk.reads() + 40
    start_load(disk, "-p 2000")
    wait_for(lambda: disk.reads() >= due)
    bench.stop_back_end(disk)
    bench.vm.wait()
    line, = wait_for(lambda: index()[2:])
    print(f"# {line}")
    assert f"({bench.back_end}), which was stopped" in line["verdict"]
    for request in line, slowest_of(f"out/{line['file']}"):
        assert (request["instance"], request["cause"]["kind"]) == ("shop", "stopped"), request
        assert request["cause"]["thread"]["pid"] == bench.back_end, request

    bench.vm.process.kill()
    bench.vm.process.wait()
    wait_for(lambda: index()[3:])
    death, = stop(service)[3:]
    assert (death["instance"], death["signal"]) == ("shop", signal.SIGKILL), death
    metrics = Path("m.prom").read_text()
    assert 'ktrace_request_duration_seconds_count{vm="shop"} 360\n' in metrics, metrics
    assert 'ktrace_exits_total{vm="shop",' in metrics, metrics
    assert not PROBES.read_text() and not os.listdir("/sys/kernel/tracing/instances")


with planting.bench() as bench:
    run_cases(top_has_the_vms_exits_vcpu_time_and_requests, record_stops_at_a_slow_read,
              watch_saves_each_slow_read_with_its_verdict)

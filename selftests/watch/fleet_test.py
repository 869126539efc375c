#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 icount suite=nested memory=4G timeout=2400
"""A host of fifty unchanged QEMUs, each with a Linux guest, which all read from one disk."""

import contextlib
import json
import os
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[1] / "disk"))

import planting  # noqa: E402
import copies  # noqa: E402
from host import BUILD, index, run_cases, start, start_saying, stop, wait_for, watch  # noqa: E402

NAMES = [f"vm{number}" for number in range(50)]
NR_READS = 40
# Neighbours, so that the host merges some of them.
SLOW_SECTORS = {name: planting.SLOW_SECTOR + 8 * number for number, name in enumerate(NAMES)}
PROBES = Path("/sys/kernel/tracing/uprobe_events")


def drive(aio):
    return ["-drive", f"file={disk},if=none,id=a,format=raw,cache=none,aio={aio},readonly=on",
            "-object", "iothread,id=a", "-device", "virtio-blk-pci,drive=a,iothread=a"]


def run_in_all(command_of):
    for name, vm in vms.items():
        vm.start(command_of(name))
    for vm in vms.values():
        vm.wait()


def load(slow=()):
    """Each VM of slow has one read that the host's disk delays."""
    def command_of(name):
        planted = f"20:read:{SLOW_SECTORS[name]}:4096" if name in slow else ""
        return (f"diskload -q -j 2 -n {NR_READS} -p 50000 -s {NAMES.index(name)} "
                f"-r 0:{planting.SLOW_SECTOR // 2} /dev/vda {planted}")

    run_in_all(command_of)


def wait_for_probes():
    run_in_all(lambda name: "true")
    wait_for(lambda: "/virtqueue_poll " in PROBES.read_text())


def report(*words):
    return json.loads(planting.run("ktrace", "report", "--format", "json", *words))


@contextlib.contextmanager
def recording(*words):
    recorder = start_saying("Ctrl-C", "record", "-o", "trace", *words)
    yield
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0, Path("said").read_text()


def holders_of(request):
    causes = [stage["cause"] for stage in request["stages"]]
    return [cause["holder"] for cause in causes if "holder" in cause]


def a_recording_of_the_host_names_each_vm():
    with recording("--vm"):
        load()
    rows = {row["instance"]: row for row in report("trace")["instances"]}
    assert sorted(rows) == sorted(NAMES), sorted(rows)
    assert report("--instance", "vm17", "trace")["instances"] == [rows["vm17"]]


def a_recording_of_one_vm_names_the_others_only_as_holders():
    with recording("--vmm", vms["vm17"].pid):
        load(slow=["vm3", "vm17"])
    document = report("--slowest", str(NR_READS), "trace")
    row, = document["instances"]
    assert (row["instance"], row["count"]) == ("vm17", NR_READS), row
    slow, = (request for request in document["slowest"]
             if request["args"]["sector"] >= planting.SLOW_SECTOR)
    assert (slow["args"]["sector"], slow["cause"]["kind"]) == (SLOW_SECTORS["vm17"], "disk"), slow
    holders = [holder for request in document["slowest"] for holder in holders_of(request)]
    assert all(holder.get("instance") == names.get(holder["pid"]) for holder in holders), holders
    assert {holder.get("instance") for holder in holders} - {None, "vm17"}, holders


def top_counts_each_vms_requests():
    def count():
        counts = Counter()
        for line in Path("frames").read_text().split("\n")[:-1]:
            counts.update({row["instance"]: row["requests"] for row in json.loads(line)["vms"]})
        return counts

    with open("frames", "w") as frames:
        top = start(BUILD / "ktrace", "top", "--format", "json", stdout=frames)
    wait_for_probes()
    load()
    wait_for(lambda: count().total() >= NR_READS * len(NAMES))
    top.terminate()
    assert top.wait() == 0 and count() == dict.fromkeys(NAMES, NR_READS), count()


def a_slow_disk_gives_every_vm_an_incident_whose_file_bears_out_the_index():
    service = watch("--trigger", "request>50ms", "--where", f"sector >= {planting.SLOW_SECTOR}",
                    "--before", "400ms", "--metrics", "m.prom", kernel=True)
    wait_for_probes()
    load(slow=NAMES)
    wait_for(lambda: len(index()) >= len(NAMES))
    lines = stop(service)
    assert {line["instance"]: line["args"]["sector"] for line in lines} == SLOW_SECTORS, lines
    for line in lines:
        document = report(f"out/{line['file']}")
        request, = (found for found in document["slowest"] if found["args"] == line["args"])
        assert [row["instance"] for row in document["instances"]] == [line["instance"]], line
        for cause in line["cause"], request["cause"]:
            assert cause.get("device") == planting.kernel_name(disk), (line, request["cause"])
    metrics = Path("m.prom").read_text()
    for name in NAMES:
        assert f'ktrace_request_duration_seconds_count{{vm="{name}"}} {NR_READS}\n' in metrics
    assert "\nktrace_watch_lost_kernel_events_total 0\n" in metrics


def an_incident_and_a_window_name_the_vm_that_held_the_cpu():
    """A real-time vCPU that spins shares its CPU with another VM's iothread."""
    victim, noisy = vms["vm1"], vms["vm2"]
    service = watch("--trigger", "request>50ms", kernel=True)
    wait_for_probes()
    os.rename("said", "service")
    recorder = start_saying("Ctrl-C", "record", "--vmm", victim.pid, "--trigger", "request>50ms",
                            "-o", "window")
    vcpu = noisy.thread("CPU 0/KVM")
    for thread in victim.thread("IO a"), vcpu:
        os.sched_setaffinity(thread, {1})
    os.sched_setscheduler(vcpu, os.SCHED_FIFO, os.sched_param(1))
    victim.start("diskload -q -n 100 -p 10000 -r 0:1000 /dev/vda")
    noisy.run("usleep 200000; i=0; while [ $((i += 1)) -lt 10000 ]; do :; done")
    victim.wait()
    line = max((line for line in stop(service) if line["instance"] == "vm1"),
               key=lambda line: line["duration"])
    print(f"# {line}")
    wait_for(lambda: recorder.poll() == 0)
    for answer in line, *(report(path)["slowest"][0] for path in (f"out/{line['file']}", "window")):
        assert answer["cause"]["kind"] == "cpu_wait", answer["verdict"]
        assert f'CPU 0/KVM ({vcpu}) of vm "vm2"' in answer["verdict"], answer["verdict"]


with contextlib.ExitStack() as stack:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    disk = planting.slow_device("fleet")
    stack.callback(planting.run, "dmsetup", "remove", "--noudevsync", "--retry", "fleet")
    with copies.Original(folder, drive("threads")) as original:
        original.save()
    vms = {name: stack.enter_context(copies.Copy(folder, drive(aio), name))
           for name, aio in zip(NAMES, ["threads", "io_uring"] * len(NAMES))}
    names = {vm.pid: name for name, vm in vms.items()}
    run_cases(a_recording_of_the_host_names_each_vm,
              a_recording_of_one_vm_names_the_others_only_as_holders,
              top_counts_each_vms_requests,
              a_slow_disk_gives_every_vm_an_incident_whose_file_bears_out_the_index,
              an_incident_and_a_window_name_the_vm_that_held_the_cpu)

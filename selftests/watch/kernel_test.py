#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 suite=watch
"""ktrace watch as root: with the kernel's events, with the module, and on a full disk."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from host import BUILD, Vm, dump, index, run_cases, start, stop, wait_for, watch  # noqa: E402


def an_incident_has_its_kernel_events_and_a_cause():
    del os.environ["KTRACE_DIR"]
    service = watch("--trigger", "request>300ms", kernel=True)
    vm, other = Vm("sleepy"), Vm("other")
    other.do("requests 0 5")
    vm.do("requests 0 5", "request 500000")
    line, = wait_for(index)
    assert line["cause"]["kind"] == "sleeping", line
    events = dump(f"out/{line['file']}")
    assert any(event["name"] == "sched_switch" for event in events), events
    assert not any(event.get("instance") == "other" for event in events)
    stop(service)
    assert not os.listdir("/sys/kernel/tracing/instances")


def each_end_is_known_after_the_parent_has_collected_it():
    del os.environ["KTRACE_DIR"]
    service = watch("--trigger", "death", "--metrics", "m.prom", kernel=True)
    vms = [Vm(name) for name in ("crashes", "exits", "is ended")]
    plain = start(BUILD / "ktrace-sample-vmm", "--until-input", "--interval", 20,
                  stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                  env={**os.environ, "KTRACE_DIR": os.path.abspath("rings"),
                       "KTRACE_INSTANCE": "plain"})
    wait_for(lambda: 'ktrace_exits_total{vm="plain"' in Path("m.prom").read_text())
    service.send_signal(signal.SIGSTOP)
    vms[0].do("crash")
    vms[1].do("exit 0")
    vms[2].process.terminate()
    plain.send_signal(signal.SIGUSR2)
    for process in plain, *(vm.process for vm in vms):
        process.wait()
    service.send_signal(signal.SIGCONT)
    wait_for(lambda: index()[3:])
    ends = {line["instance"]: (line.get("signal"), line.get("status")) for line in stop(service)}
    assert ends == {"crashes": (signal.SIGSEGV, None), "exits": (None, 0),
                    "is ended": (signal.SIGTERM, None), "plain": (signal.SIGUSR2, None)}, ends


def a_kill_leaves_nothing_in_tracefs():
    watch(kernel=True).kill()
    wait_for(lambda: not os.listdir("/sys/kernel/tracing/instances"))


@contextlib.contextmanager
def small_disk():
    os.mkdir("out")
    subprocess.run("mount -t tmpfs -o size=64k none out".split(), check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", "out"], check=True)


def fill_disk():
    subprocess.run("cat /dev/zero >out/filler", shell=True, capture_output=True)


@small_disk()
def a_full_disk_is_survived():
    service = watch("--trigger", "fault", "--after", "0s")
    vm = Vm("vm")
    vm.do("fault 1")
    wait_for(index)
    fill_disk()
    vm.do("fault 2")
    wait_for(lambda: "No space left" in Path("said").read_text())
    os.remove("out/filler")
    vm.do("fault 3")
    assert [line["args"]["id"] for line in stop(service)] == [1, 3], index()


@small_disk()
def metrics_wait_for_room_on_a_disk_that_is_full_at_the_start():
    fill_disk()
    service = watch("--metrics", "out/m.prom")
    os.remove("out/filler")
    stop(service)
    assert Path("said").read_text().count("warning: cannot write the metrics") == 1
    assert Path("out/m.prom").read_text()


@small_disk()
def a_full_disk_costs_old_incidents_only_for_one_that_is_saved():
    service = watch("--trigger", "fault", "--after", "0s", "--before", "100s")
    vm = Vm("vm")
    vm.do(*[f"fault {number}" for number in range(6)])
    wait_for(lambda: index()[5:])
    fill_disk()
    vm.do("noise 20000", "fault 6")
    kept = [line["args"]["id"] for line in stop(service)]
    assert kept[-2:] == [5, 6] and index()[-1]["cut"], index()
    assert [event["name"] for event in dump(f"out/{index()[-1]['file']}")][-2:] == [
        "fault", "trigger"]


run_cases(a_full_disk_is_survived, metrics_wait_for_room_on_a_disk_that_is_full_at_the_start,
          a_full_disk_costs_old_incidents_only_for_one_that_is_saved,
          an_incident_has_its_kernel_events_and_a_cause,
          each_end_is_known_after_the_parent_has_collected_it, a_kill_leaves_nothing_in_tracefs)

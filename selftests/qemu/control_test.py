#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native suite=qemu
# ktrace-test: 6.12 icount suite=qemu timeout=1800
"""-trace, the monitors and ktrace's own commands, on a QEMU that is built on ktrace."""

import json
import os
import sys
from itertools import product
from pathlib import Path
from unittest import mock

sys.dont_write_bytecode = True

from monitor import command_line, running  # noqa: E402
from support import BUILD, RELEASES, run, run_cases, same  # noqa: E402

HAS_MODULE = os.path.exists("/dev/ktrace") and "KTRACE_TEST_KO" in os.environ

# QEMU calls these only if trace_event_get_state(), or its _backends() twin, says that they are on.
GUARDED = ("monitor_qmp_cmd_in_band", "handle_qmp_command")


def ktrace(*words):
    return run(BUILD / "ktrace", *words).stdout


def dump(*words):
    return [json.loads(line) for line in ktrace("dump", "--format", "json", *words).splitlines()]


def rings():
    """Without the module, a folder holds them."""
    return mock.patch.dict(os.environ, {} if HAS_MODULE else {"KTRACE_DIR": os.getcwd() + "/rings"})


def commands_in(*words):
    """The QMP commands that were traced."""
    return [json.loads(event["args"]["id"]) for event in dump(*words)
            if event["name"] == GUARDED[0]]


def states(monitor, name, **vcpu):
    return [row["state"] for row in monitor.qmp("trace-event-get-state", name=name, **vcpu)]


def check_state(monitor, on):
    """Both monitors must say it, and the guarded sites must follow it."""
    for name in GUARDED:
        same(states(monitor, name), ["enabled" if on else "disabled"])
        same(monitor.hmp(f"info trace-events {name}"), f"{name} : state {int(on)}")
    before = len(dump("-p", monitor.pid))
    monitor.qmp("query-name")
    fired = [event["name"] for event in dump("-p", monitor.pid)[before:]]
    same(sorted(fired), sorted(GUARDED) if on else [])


def an_event_has_one_state_whoever_sets_it(release):
    with rings(), running(release, "-trace", GUARDED[0], "-trace", "handle_qmp_*d") as monitor:
        def by_ktrace(name, on):
            ktrace("enable" if on else "disable", "-p", monitor.pid, name)

        def by_qmp(name, on):
            monitor.qmp("trace-event-set-state", name=name, enable=on)

        def by_hmp(name, on):
            same(monitor.hmp(f"trace-event {name} {'on' if on else 'off'}"), "")

        on = True
        check_state(monitor, on)
        for switch in (by_ktrace, by_qmp, by_hmp) * 2:
            on = not on
            for name in GUARDED:
                switch(name, on)
            check_state(monitor, on)
    same("warning" in Path("stderr").read_text(), False)


def patterns_and_mistakes_mean_what_they_mean_to_qemu(release):
    Path("events").write_text("# all but some\n*\n-qmp_*\nno_such_event\n")
    with rings(), running(release, "-trace", "events=events") as monitor:
        rows = monitor.qmp("trace-event-get-state", name="*")
        assert len(rows) > 1000
        same({row["name"] for row in rows if row["state"] == "disabled"},
             {row["name"] for row in rows if row["name"].startswith("qmp_")})
        # This matches the category hw/block, but the name of no event.
        monitor.qmp("trace-event-set-state", name="hw?block*", enable=False)
        same(states(monitor, "virtio_blk_handle_read"), ["enabled"])
        same(monitor.reply("trace-event-set-state", name="nil", enable=True)["error"]["desc"],
             'unknown event "nil"')
    assert "events:4: warning: trace event 'no_such_event' does not exist" in \
        Path("stderr").read_text()


def a_daemon_is_listed_under_its_own_pid_and_name(release):
    with rings(), running(release, "-daemonize", "-name", "guest=shop", "-trace",
                          f"{GUARDED[0]},file=daemon.ktrace") as monitor:
        ktrace("enable", "-p", monitor.pid, GUARDED[1])
        check_state(monitor, True)
    events = dump("daemon.ktrace")
    same({(event["pid"], event["instance"], event["category"]) for event in events},
         {(monitor.pid, "shop", "monitor")})
    same(commands_in("daemon.ktrace")[-1], "query-name")


def the_trace_file_follows_the_monitor(release):
    with running(release, "-trace", f"{GUARDED[0]},file=first") as monitor:
        same(monitor.hmp("trace-file"), "The trace file first is on.")
        monitor.qmp("query-name")
        same(monitor.hmp("trace-file flush"), "")
        assert "query-name" in commands_in("first")
        same(monitor.hmp("trace-file off"), "")
        same(monitor.hmp("trace-file"), "The trace file first is off.")
        monitor.qmp("query-status")
        same(monitor.hmp("trace-file on"), "")

        Path("disk").write_text("precious")
        assert "disk: it exists, and is not a trace" in monitor.hmp("trace-file set disk")
        assert "takes on, off, flush or set FILE" in monitor.hmp("trace-file set")
        same(monitor.hmp("trace-file set second"), "")
        monitor.qmp("query-version")
    assert not {"query-status", "query-version"} & set(commands_in("first"))
    same(commands_in("second"), ["query-version"])

    refused = run(*command_line(release, "-trace", "file=disk"), status=1)
    assert "disk: it exists, and is not a trace" in refused.stderr
    same(Path("disk").read_text(), "precious")


def events_that_nothing_records_get_a_warning(release):
    with mock.patch.dict(os.environ, KTRACE_DEVICE="/none"), running(release, "-trace", "qmp_*"):
        pass
    assert "nothing records the events of -trace" in Path("stderr").read_text()


def an_event_is_switched_for_one_vcpu(release):
    name = "guest_cpu_reset"
    with rings(), running(release, "-M", "pc", "-smp", "3", "-trace", "guest_cpu_enter") as monitor:
        same([event["vcpu"] for event in dump("-p", monitor.pid)], [0, 1, 2])
        monitor.qmp("trace-event-set-state", name=name, enable=True, vcpu=1)
        ktrace("enable", "-p", monitor.pid, "--vcpu", 2, name)
        same([states(monitor, name, vcpu=index) for index in range(3)],
             [["disabled"], ["enabled"], ["enabled"]])
        monitor.qmp("system_reset")
        monitor.qmp("query-status")
        same({event["vcpu"] for event in dump("-p", monitor.pid) if event["name"] == name}, {1, 2})


run_cases([*product([an_event_has_one_state_whoever_sets_it,
                     patterns_and_mistakes_mean_what_they_mean_to_qemu,
                     a_daemon_is_listed_under_its_own_pid_and_name,
                     the_trace_file_follows_the_monitor,
                     events_that_nothing_records_get_a_warning], RELEASES),
           (an_event_is_switched_for_one_vcpu, "7.2")])

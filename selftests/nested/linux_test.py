#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 icount suite=nested timeout=1200
"""What a nested Linux guest promises to other tests, above all that it does not hang."""

import sys

sys.dont_write_bytecode = True

import nested  # noqa: E402


def takes_30000_reads(vm):
    assert vm.run("diskload -q -j 4 -n 30000 /dev/vda", 900) == "# 30000 requests done\n"
    completed = int(vm.run("cat /sys/block/vda/stat").split()[0])
    assert completed > 29000, f"only {completed} reads reached the disk; few can be merged"


def makes_the_requests_that_were_asked_for(vm):
    command = "diskload -j 2 -n 12 -w 30 -f 20 -r 64:128 /dev/vda 3:read:2048:65536"
    first, second = (nested.parse_requests(vm.run(command)) for _ in range(2))
    asked = [(r.direction, r.sector, r.size) for r in first]
    assert asked == [(r.direction, r.sector, r.size) for r in second], "the seed decides"
    assert asked.pop(3) == ("read", 2048, 65536)
    assert {direction for direction, _, _ in asked} == {"read", "write", "flush"}, asked
    assert all(64 <= sector < 128 for direction, sector, _ in asked if direction != "flush")
    assert len({r.pid for r in first}) == 2 and all(r.duration > 0 for r in first)


def runs_the_hosts_programs_and_hands_files_back(vm):
    vm.run("ktrace --version >version")
    assert (vm.share / "version").read_text().startswith("ktrace ")


def error_of(vm, command, seconds):
    try:
        return vm.run(command, seconds)
    except nested.NestedError as error:
        return str(error)


def reports_a_failure_and_a_hang(vm):
    assert error_of(vm, "echo why; exit 3", 300).endswith("status 3:\nwhy\n")
    assert "did not answer in 1 s" in error_of(vm, "sleep 1000", 1)


CASES = (makes_the_requests_that_were_asked_for, runs_the_hosts_programs_and_hands_files_back,
         takes_30000_reads, reports_a_failure_and_a_hang)

print(f"1..{len(CASES)}", flush=True)
with nested.Machine(nested.disk(nested.loop_device(64 << 20)), host_files=True) as machine:
    for number, case in enumerate(CASES, 1):
        began = nested.real_seconds()
        case(machine)
        print(f"# {nested.real_seconds() - began} s\nok {number} {case.__name__}", flush=True)

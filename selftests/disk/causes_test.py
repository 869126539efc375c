#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 icount suite=nested timeout=2400
"""Scores the report's answers on Debian's own QEMU, with each cause planted at seeded places."""

import sys

sys.dont_write_bytecode = True

import planting  # noqa: E402


def names_the_request_and_its_cause_19_times_in_20(bench):
    plan = [(cause, aio) for cause in planting.CAUSES for aio in ("threads", "io_uring")] * 2
    planting.score([bench.trial(cause, aio, seed) for seed, (cause, aio) in enumerate(plan, 100)])


def blames_nobody_when_nothing_is_slow(bench):
    for seed, aio in enumerate(("threads", "io_uring", "vhost-user"), 200):
        trial = bench.trial(None, aio, seed)
        print(f"# {trial}")
        assert trial.answer["ordinary"] and trial.cause == "unknown", trial


def gives_no_cause_that_the_trace_does_not_show(bench):
    """Without the host's block events and system calls, nothing tells where the slow read was."""
    for seed, aio in enumerate(("threads", "io_uring"), 300):
        trial = bench.trial("disk", aio, seed)
        answer = bench.report("-e", "-block:*,-syscalls:*")["slowest"][0]
        assert answer["args"] == trial.answer["args"], answer
        assert answer["cause"]["kind"] == "unknown" and not answer["ordinary"], answer["cause"]
        assert "ktrace record --vmm" in answer["verdict"]


def the_kernels_events_alone_give_rounds_and_admit_what_those_hide(bench):
    bench.trial("disk", "io_uring", 400)
    answer = bench.report("-e", "-qemu:*")["slowest"][0]
    assert answer["kind"] == "doorbell" and answer["of"] > 20, answer
    assert "in flight" in answer["verdict"], answer["verdict"]
    assert answer["cause"]["kind"] in ("unknown", "disk"), answer["cause"]


with planting.bench() as running:
    planting.run_cases(running, (names_the_request_and_its_cause_19_times_in_20,
                                 blames_nobody_when_nothing_is_slow,
                                 gives_no_cause_that_the_trace_does_not_show,
                                 the_kernels_events_alone_give_rounds_and_admit_what_those_hide))

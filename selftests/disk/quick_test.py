#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 icount timeout=1200
"""record --vmm and the report on Debian's own QEMU: each cause once. causes_test.py has more."""

import sys
from pathlib import Path

sys.dont_write_bytecode = True

import planting  # noqa: E402


def blames_nobody_when_nothing_is_slow(bench):
    trial = bench.trial(None, "threads", 1)
    assert trial.cause == "unknown" and not trial.answer["cause"]["duration"], trial
    assert trial.answer["of"] == 300, trial.answer["of"]
    assert (trial.answer["instance"], trial.answer["kind"]) == ("shop", "virtio-blk")


def says_where_the_events_come_from_and_leaves_no_probe(bench):
    for role in "the VMM", "a back end":
        assert f'{role} of vm "shop", is followed by uprobes on' in bench.said, bench.said
    assert not Path("/sys/kernel/tracing/uprobe_events").read_text()


def names_each_planted_cause(bench):
    planting.score([bench.trial(cause, ("threads", "io_uring")[seed % 2], seed)
                    for seed, cause in enumerate(planting.CAUSES)])


with planting.bench() as running:
    planting.run_cases(running, (blames_nobody_when_nothing_is_slow,
                                 says_where_the_events_come_from_and_leaves_no_probe,
                                 names_each_planted_cause))

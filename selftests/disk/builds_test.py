#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 icount suite=qemu timeout=2400
"""record --vmm on a QEMU 10 that has both ktrace's sites and USDT probes."""

import os
import sys
import tempfile

sys.dont_write_bytecode = True

import planting  # noqa: E402

BUILD = os.environ["LD_LIBRARY_PATH"] = os.environ["KTRACE_TEST_BUILD"]
CAUSES = [cause for cause in planting.CAUSES if cause != "stopped"]


def score(bench, first_seed):
    planting.score([bench.trial(cause, ("threads", "io_uring")[seed % 2], seed)
                    for seed, cause in enumerate(CAUSES, first_seed)])


def follows_it_by_its_sites(bench):
    score(bench, 400)
    assert "followed by its ktrace sites" in bench.said, bench.said


def follows_it_by_its_usdt_probes_where_the_sites_are_out_of_reach(bench):
    os.environ["KTRACE_DIR"] = tempfile.mkdtemp()
    score(bench, 501)
    assert "followed by its USDT probes" in bench.said, bench.said


with planting.bench(qemu=[f"{BUILD}/qemu/10/qemu-system-x86_64"], has_back_end=False) as running:
    planting.run_cases(running, (follows_it_by_its_sites,
                                 follows_it_by_its_usdt_probes_where_the_sites_are_out_of_reach))

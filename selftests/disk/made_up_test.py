#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Disk requests in small made-up traces, for what the emulated machine cannot show."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

KTRACE = Path(os.environ["KTRACE_TEST_BUILD"], "ktrace")


class Log:
    """QEMU's log, with times in microseconds."""

    def __init__(self):
        self.lines = []

    def add(self, time, text):
        self.lines.append((time, f"7@{1 + time // 10**6}.{time % 10**6:06}:{text}\n"))

    def take(self, time, pointer, sector, sectors=8):
        self.add(time, f"virtqueue_pop vq 0x10 elem {pointer:#x} in_num 2 out_num 1")
        self.add(time + 1, f"virtio_blk_handle_read vdev 0x20 req {pointer:#x} sector {sector} "
                 f"nsectors {sectors}")

    def enter(self, time, sector, sectors=8):
        self.add(time, f"blk_co_preadv blk 0x30 bs 0x40 offset {sector * 512} "
                 f"bytes {sectors * 512} flags 0x0")

    def submit(self, time, job):
        self.add(time, f"thread_pool_submit pool 0x50 req {job:#x} opaque 0x60")

    def finish(self, time, job, *pointers):
        self.add(time, f"thread_pool_complete pool 0x50 req {job:#x} opaque 0x60 ret 0")
        for pointer in pointers:
            self.add(time + 1, f"virtio_blk_req_complete vdev 0x20 req {pointer:#x} status 0")

    def report(self, kernel=""):
        """kernel is the host's ftrace text, on the same clock."""
        with tempfile.TemporaryDirectory() as folder:
            lines = sorted(self.lines, key=lambda pair: pair[0])
            Path(folder, "log").write_text("".join(line for _, line in lines))
            Path(folder, "kernel").write_text(kernel)
            more = ["--realtime-offset=0", "--clock-offset=ftrace=0", "kernel"] if kernel else []
            return json.loads(subprocess.check_output(
                [KTRACE, "report", "--format", "json", "--slowest", "10", "log", *more],
                stderr=subprocess.DEVNULL, cwd=folder))


def stages(request):
    return {stage["to"]: stage["duration"] // 1000 for stage in request["stages"]}


def a_throttled_request_keeps_its_own_job_while_another_waits():
    log = Log()
    for time, pointer, sector in (0, 0xa0, 80), (50000, 0xb0, 160):
        log.take(time, pointer, sector)
        log.enter(time + 2, sector)
    log.submit(50003, 0x100)
    log.finish(50100, 0x100, 0xa0)
    log.submit(70002, 0x100)
    log.finish(70100, 0x100, 0xb0)
    first, second = log.report()["slowest"]
    assert (first["args"]["sector"], stages(first)["thread_pool_submit"]) == (80, 50001), first
    assert (second["args"]["sector"], stages(second)["thread_pool_submit"]) == (160, 20000), second
    assert "the 2nd slowest" in second["headline"]


def merged_requests_share_their_io():
    log = Log()
    log.take(0, 0xa0, 8)
    log.take(10, 0xb0, 0)
    log.enter(20, 0, 16)
    log.submit(21, 0x100)
    log.finish(520, 0x100, 0xb0, 0xa0)
    found = log.report()["slowest"]
    assert [(r["args"]["sector"], r["args"]["bytes"]) for r in found] == [(8, 4096), (0, 4096)]
    assert [r["args"]["queue"] for r in found] == [0x10, 0x10]
    assert [stages(r)["virtio_blk_req_complete"] for r in found] == [500, 500], found


def a_log_alone_gives_no_cause_and_a_hung_request_is_named():
    log = Log()
    log.take(0, 0xc0, 4000)
    log.enter(2, 4000)
    log.submit(3, 0x200)
    for number in range(9):
        time = 1000 + 100000 * number
        log.take(time, 0xa0, 8 * number)
        log.enter(time + 2, 8 * number)
        log.submit(time + 3, 0x100)
        log.finish(time + (60000 if number == 5 else 200), 0x100, 0xa0)
    report = log.report()
    slowest = report["slowest"][0]
    assert (slowest["args"]["sector"], slowest["cause"]["kind"]) == (40, "unknown"), slowest
    assert "ktrace record --vmm" in slowest["verdict"]
    assert any("1st read, of sector 4000. It had taken 801 ms, and reached thread_pool_submit" in n
               for n in report["notes"]), report["notes"]


def slow_bio(worker_runs_at, runs_after=("hog", 50)):
    """The last of five bios takes 60 ms, and a hog keeps a kernel worker waiting meanwhile."""
    log, kernel = Log(), []

    def add(time, task, cpu, text):
        kernel.append((time, f"{task:>22} [{cpu:03}] ..... {1 + time / 1e6:.6f}: {text}\n"))

    def switch(time, old, new, state):
        add(time, f"{old[0]}-{old[1]}", 1,
            f"sched_switch: prev_comm={old[0]} prev_pid={old[1]} prev_prio=120 prev_state={state} "
            f"==> next_comm={new[0]} next_pid={new[1]} next_prio=120")

    switch(0, ("swapper/1", 0), ("hog", 50), "R")
    for number, length in enumerate((100, 100, 100, 100, 60000)):
        time, sector = 1000 * (number + 1), 8 * number
        log.take(time, 0xa0, sector)
        log.enter(time + 2, sector)
        log.submit(time + 3, 0x100)
        add(time + 10, "qemu-7", 0, f"block_bio_queue: 7,0 R {sector} + 8 [qemu]")
        add(time + 10 + length, "<idle>-0", 0, f"block_rq_complete: 7,0 R () {sector} + 8 [0]")
        log.finish(time + 20 + length, 0x100, 0xa0)
    add(5011, "qemu-7", 0, "sched_waking: comm=kworker/u8:1 pid=60 prio=120 target_cpu=001")
    switch(worker_runs_at, runs_after, ("kworker/u8:1", 60), "R")
    return log.report("".join(line for _, line in sorted(kernel)))["slowest"][0]["cause"]


def a_bio_that_waits_for_a_starved_kernel_worker_is_not_the_disks_fault():
    cause = slow_bio(worker_runs_at=64990)
    assert (cause["kind"], cause["thread"]["tid"], cause["holder"]["comm"]) == (
        "cpu_wait", 60, "hog"), cause
    cause = slow_bio(worker_runs_at=55000)
    assert (cause["kind"], cause["device"]) == ("disk", "7:0"), cause


def a_worker_is_not_blamed_where_switches_are_missing():
    cause = slow_bio(worker_runs_at=64990, runs_after=("unseen", 51))
    assert (cause["kind"], cause["device"]) == ("disk", "7:0"), cause


def first_stage_after(*doorbells):
    """The first doorbell wakes the VMM, which runs only after all have rung."""
    log, lines = Log(), []
    for number, address in enumerate(doorbells):
        lines.append((100 * number, f"kvm_mmio: mmio write len 2 gpa {address:#x} val 0x0"))
    lines.insert(1, (1, "sched_waking: comm=qemu pid=7 prio=120 target_cpu=001"))
    log.take(5000, 0xa0, 8)
    log.submit(5003, 0x100)
    log.finish(5100, 0x100, 0xa0)
    kernel = "".join(f"vcpu-8 [000] ..... {1 + time / 1e6:.6f}: {text}\n" for time, text in lines)
    return log.report(kernel)["slowest"][0]["stages"][0]["from"]


def a_new_queue_gets_no_doorbell_that_may_be_another_queues():
    assert first_stage_after(0xfe003000, 0xfe003000) == "kvm_mmio"
    assert first_stage_after(0xfe003000, 0xfe003004) != "kvm_mmio"


CASES = (a_throttled_request_keeps_its_own_job_while_another_waits, merged_requests_share_their_io,
         a_log_alone_gives_no_cause_and_a_hung_request_is_named,
         a_bio_that_waits_for_a_starved_kernel_worker_is_not_the_disks_fault,
         a_worker_is_not_blamed_where_switches_are_missing,
         a_new_queue_gets_no_doorbell_that_may_be_another_queues)

print(f"1..{len(CASES)}", flush=True)
for number, case in enumerate(CASES, 1):
    case()
    print(f"ok {number} {case.__name__}", flush=True)

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Disk requests in small made-up traces, for what the emulated machine cannot show."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

KTRACE = Path(os.environ["KTRACE_TEST_BUILD"], "ktrace")
QEMU, VCPU, HOG, IDLE = "qemu-7", "vcpu-8", "hog-50", "<idle>-0"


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

    def quick_reads(self, count=4):
        """One at each of the first milliseconds."""
        for number in range(1, count + 1):
            self.take(1000 * number, 0xa0, 8 * number)
            self.submit(1000 * number + 3, 0x100)
            self.finish(1000 * number + 100, 0x100, 0xa0)

    def report(self, kernel=""):
        with tempfile.TemporaryDirectory() as folder:
            lines = sorted(self.lines, key=lambda pair: pair[0])
            Path(folder, "log").write_text("".join(line for _, line in lines))
            Path(folder, "kernel").write_text(str(kernel))
            more = ["--realtime-offset=0", "--clock-offset=ftrace=0", "kernel"] if kernel else []
            return json.loads(subprocess.check_output(
                [KTRACE, "report", "--format", "json", "--slowest", "10", "log", *more],
                stderr=subprocess.DEVNULL, cwd=folder))


class Kernel:
    """The host's ftrace text, on the log's clock. A task is its name, a dash and its tid."""

    def __init__(self):
        self.lines = []

    def add(self, time, task, cpu, text):
        process = 7 if task in (VCPU, "backup-9") else task.rsplit("-", 1)[1]
        self.lines.append((time, f"{task:>22} ({process:>7}) [{cpu:03}] ..... "
                           f"{1 + time / 1e6:.6f}: {text}\n"))

    def switch(self, time, cpu, old, state, new):
        (old_name, old_tid), (new_name, new_tid) = old.rsplit("-", 1), new.rsplit("-", 1)
        self.add(time, old, cpu,
                 f"sched_switch: prev_comm={old_name} prev_pid={old_tid} prev_prio=120 "
                 f"prev_state={state} ==> next_comm={new_name} next_pid={new_tid} next_prio=120")

    def wake(self, time, waker, task, cpu):
        name, tid = task.rsplit("-", 1)
        for event in "sched_waking", "sched_wakeup":
            self.add(time, waker, 3, f"{event}: comm={name} pid={tid} prio=120 target_cpu={cpu:03}")

    def ring(self, time, address=0xfe003000):
        self.add(time, VCPU, 3, f"kvm_mmio: mmio write len 2 gpa {address:#x} val 0x0")

    def __str__(self):
        return "".join(line for _, line in sorted(self.lines, key=lambda pair: pair[0]))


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


def a_log_without_times_gives_no_all_clear():
    log = Log()
    log.quick_reads()
    log.lines = [(time, line.split(":", 1)[1]) for time, line in log.lines]
    assert "cannot be judged" in log.report()["slowest"][0]["verdict"]


def slow_bio(worker_runs_at, runs_after=HOG):
    """The last of five bios takes 60 ms, and a hog keeps a kernel worker waiting meanwhile."""
    log, kernel = Log(), Kernel()
    kernel.switch(0, 1, IDLE, "R", HOG)
    for number, length in enumerate((100, 100, 100, 100, 60000)):
        time, sector = 1000 * (number + 1), 8 * number
        log.take(time, 0xa0, sector)
        log.enter(time + 2, sector)
        log.submit(time + 3, 0x100)
        kernel.add(time + 10, QEMU, 0, f"block_bio_queue: 7,0 R {sector} + 8 [qemu]")
        kernel.add(time + 10 + length, IDLE, 0, f"block_rq_complete: 7,0 R () {sector} + 8 [0]")
        log.finish(time + 20 + length, 0x100, 0xa0)
    kernel.wake(5011, QEMU, "kworker/u8:1-60", 1)
    kernel.switch(worker_runs_at, 1, runs_after, "R", "kworker/u8:1-60")
    return log.report(kernel)["slowest"][0]["cause"]


def a_bio_that_waits_for_a_starved_kernel_worker_is_not_the_disks_fault():
    cause = slow_bio(worker_runs_at=64990)
    assert (cause["kind"], cause["thread"]["tid"], cause["holder"]["comm"]) == (
        "cpu_wait", 60, "hog"), cause
    cause = slow_bio(worker_runs_at=55000)
    assert (cause["kind"], cause["device"]) == ("disk", "7:0"), cause


def a_worker_is_not_blamed_where_switches_are_missing():
    cause = slow_bio(worker_runs_at=64990, runs_after="unseen-51")
    assert (cause["kind"], cause["device"]) == ("disk", "7:0"), cause


def first_stage_after(*doorbells):
    """The first doorbell wakes the VMM, which runs only after all have rung."""
    log, kernel = Log(), Kernel()
    for number, address in enumerate(doorbells):
        kernel.ring(100 * number, address)
    kernel.wake(1, VCPU, QEMU, 1)
    log.take(5000, 0xa0, 8)
    log.submit(5003, 0x100)
    log.finish(5100, 0x100, 0xa0)
    return log.report(kernel)["slowest"][0]["stages"][0]["from"]


def a_new_queue_gets_no_doorbell_that_may_be_another_queues():
    assert first_stage_after(0xfe003000, 0xfe003000) == "kvm_mmio"
    assert first_stage_after(0xfe003000, 0xfe003004) != "kvm_mmio"


def with_a_slow_submission():
    """The fifth read is submitted only 80 ms after it has entered the block layer."""
    log, kernel = Log(), Kernel()
    log.quick_reads()
    log.take(5000, 0xa0, 800)
    log.enter(5002, 800)
    log.submit(85000, 0x100)
    log.finish(85100, 0x100, 0xa0)
    kernel.switch(0, 0, IDLE, "R", QEMU)
    kernel.switch(90000, 0, QEMU, "S", IDLE)
    return log, kernel


def a_starved_thread_that_then_meets_a_lock_is_not_throttling():
    log, kernel = with_a_slow_submission()
    kernel.switch(5010, 0, QEMU, "R", HOG)
    kernel.switch(84900, 0, HOG, "S", QEMU)
    kernel.switch(84910, 0, QEMU, "S", IDLE)
    kernel.wake(84915, "worker-9", QEMU, 0)
    kernel.switch(84920, 0, IDLE, "R", QEMU)
    cause = log.report(kernel)["slowest"][0]["cause"]
    assert (cause["kind"], cause["holder"]["comm"]) == ("cpu_wait", "hog"), cause


def the_holder_is_found_on_the_cpu_where_the_thread_was_queued():
    for state, other in ("S", "bystander-51"), ("S", IDLE), ("R", IDLE):
        log, kernel = with_a_slow_submission()
        kernel.switch(0, 1, IDLE, "R", HOG)
        kernel.switch(5010, 0, QEMU, state, other)
        if state == "S":
            kernel.wake(5020, "worker-9", QEMU, 1)
            kernel.switch(84900, 0, other, "S", QEMU)
        else:
            kernel.switch(84900, 1, HOG, "S", QEMU)
        cause = log.report(kernel)["slowest"][0]["cause"]
        assert (cause["kind"], cause["holder"]["comm"]) == ("cpu_wait", "hog"), (state, cause)


def a_loss_of_kernel_events_costs_the_cause_and_not_the_request():
    log, kernel = with_a_slow_submission()
    kernel.switch(5010, 0, QEMU, "S", IDLE)
    kernel.switch(40000, 1, IDLE, "R", HOG)
    kernel.wake(84900, IDLE, QEMU, 0)
    kernel.switch(84910, 0, IDLE, "R", QEMU)
    assert log.report(kernel)["slowest"][0]["cause"]["kind"] == "held"
    kernel.lines.append((39999, "CPU:1 [LOST 5 EVENTS]\n"))
    slowest = log.report(kernel)["slowest"][0]
    assert (slowest["args"]["sector"], slowest["cause"]["kind"]) == (800, "unknown"), slowest


def a_doorbell_that_a_stopped_thread_never_answers_is_no_all_clear():
    for state, untimed in ("T", 300_000_000), ("S", None):
        log, kernel = Log(), Kernel()
        log.quick_reads()
        kernel.switch(0, 0, QEMU, "S", IDLE)
        for time in range(900, 4000, 1000):
            kernel.ring(time)
            kernel.wake(time + 1, VCPU, QEMU, 0)
            kernel.switch(time + 10, 0, IDLE, "R", QEMU)
            kernel.switch(time + 500, 0, QEMU, state if time == 3900 else "S", IDLE)
        kernel.ring(5000)
        kernel.switch(305000, 1, IDLE, "R", HOG)
        slowest = log.report(kernel)["slowest"][0]
        assert slowest.get("untimed") == untimed, slowest
        assert ("another had already taken 300 ms" in slowest["verdict"]) == bool(untimed)


def a_bio_of_another_thread_is_not_that_of_a_system_call():
    for submitter, kind in (QEMU, "disk"), ("backup-9", "sleeping"):
        log, kernel = Log(), Kernel()
        log.quick_reads()
        log.take(5000, 0xa0, 800)
        log.submit(5003, 0x100)
        log.finish(85100, 0x100, 0xa0)
        kernel.switch(0, 0, IDLE, "R", QEMU)
        kernel.add(5010, QEMU, 0, f"sys_enter_pread64: pos={800 * 512}")
        kernel.add(5020, submitter, 0, "block_bio_queue: 8,16 R 999000 + 8 [qemu]")
        kernel.switch(5030, 0, QEMU, "D", IDLE)
        kernel.add(85000, IDLE, 0, "block_rq_complete: 8,16 R () 999000 + 8 [0]")
        kernel.wake(85001, IDLE, QEMU, 0)
        kernel.switch(85002, 0, IDLE, "R", QEMU)
        kernel.add(85010, QEMU, 0, "sys_exit_pread64: ret=4096")
        cause = log.report(kernel)["slowest"][0]["cause"]
        assert cause["kind"] == kind, cause


def with_a_late_interrupt(exit_reason, state):
    """Two reads end in one batch, and the vCPU sleeps for 70 ms before it gets their interrupt."""
    log, kernel = Log(), Kernel()
    log.quick_reads()
    log.take(5000, 0xa0, 800)
    log.take(15000, 0xb0, 1600)
    log.submit(15003, 0x100)
    log.finish(15100, 0x100, 0xa0, 0xb0)
    kernel.switch(0, 3, IDLE, "R", VCPU)
    kernel.add(10, VCPU, 3, "kvm_inj_virq: IRQ 0xec")
    kernel.add(20, VCPU, 3, "kvm_entry: vcpu 0, rip 0x1")
    kernel.add(14000, VCPU, 3, f"kvm_exit: vcpu 0 reason {exit_reason} rip 0x1")
    kernel.add(14005, VCPU, 3, "kvm_inj_virq: IRQ 0xec")
    kernel.switch(14010, 3, VCPU, state, IDLE)
    kernel.add(15110, QEMU, 0, "kvm_msi_set_irq: vec=34")
    kernel.add(15111, QEMU, 0, "kvm_apic_accept_irq: apicid=0 vec=34")
    kernel.wake(85000, IDLE, VCPU, 3)
    kernel.switch(85010, 3, IDLE, "R", VCPU)
    kernel.add(85100, VCPU, 3, "kvm_inj_virq: IRQ 0x22")
    return log.report(kernel)["slowest"]


def all_of_a_batch_wait_for_its_interrupt():
    found = [(r["args"]["sector"], r["total"], r["cause"]["kind"])
             for r in with_a_late_interrupt("hlt", "S")[:2]]
    assert found == [(800, 80_100_000, "guest"), (1600, 70_100_000, "guest")], found


def a_vcpu_that_the_host_blocks_is_not_in_the_guest():
    cause = with_a_late_interrupt("npf", "D")[0]["cause"]
    assert (cause["kind"], cause["thread"]["tid"]) == ("sleeping", 8), cause


CASES = (a_throttled_request_keeps_its_own_job_while_another_waits, merged_requests_share_their_io,
         a_log_alone_gives_no_cause_and_a_hung_request_is_named,
         a_log_without_times_gives_no_all_clear,
         a_bio_that_waits_for_a_starved_kernel_worker_is_not_the_disks_fault,
         a_worker_is_not_blamed_where_switches_are_missing,
         a_new_queue_gets_no_doorbell_that_may_be_another_queues,
         a_starved_thread_that_then_meets_a_lock_is_not_throttling,
         the_holder_is_found_on_the_cpu_where_the_thread_was_queued,
         a_loss_of_kernel_events_costs_the_cause_and_not_the_request,
         a_doorbell_that_a_stopped_thread_never_answers_is_no_all_clear,
         a_bio_of_another_thread_is_not_that_of_a_system_call,
         all_of_a_batch_wait_for_its_interrupt, a_vcpu_that_the_host_blocks_is_not_in_the_guest)

print(f"1..{len(CASES)}", flush=True)
for number, case in enumerate(CASES, 1):
    case()
    print(f"ok {number} {case.__name__}", flush=True)

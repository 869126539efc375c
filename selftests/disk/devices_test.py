#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 icount suite=nested timeout=2400
"""Every request is found as the guest made it, on several devices, queues and vCPUs at once."""

import collections
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

import planting  # noqa: E402
import nested  # noqa: E402

# A narrow range makes neighbours for QEMU to merge, and equal requests in flight together.
LOAD = "diskload -j 32 -n 256 -r 0:2048"


def qcow2_in_a_slow_file_system():
    """An image whose second half lies in the slow half of the host's disk."""
    planting.load_module("ext4")
    device, folder = planting.slow_device("files"), Path(tempfile.mkdtemp())
    planting.run("mkfs.ext4", "-q", "-O", "^has_journal,^resize_inode,sparse_super2", "-E",
                 "nodiscard,num_backup_sb=0,packed_meta_blocks=1", "-b", "4096", device)
    planting.run("mount", "-o", "noatime", device, folder)
    planting.run("qemu-img", "create", "-qf", "qcow2", "-o", "preallocation=falloc",
                 folder / "image", "48M")
    for place in "0 1M", "44M 64K":
        planting.run("qemu-io", "-n", "-c", f"write {place}", folder / "image")
    return folder / "image", device


def made_and_found(bench, *loads):
    with bench.recording():
        bench.vm.run("".join(f"{load} >made{n} & " for n, load in enumerate(loads)) + "wait")
    made = nested.parse_requests(bench.vm.run("cat made*; rm made*"))
    return made, bench.report("--slowest", "1000")["slowest"]


def check_all(made, found, kinds):
    """Each was found once, and took no longer than it did for the guest."""
    longest = collections.defaultdict(int)
    for request in made:
        key = request.direction, request.sector
        longest[key] = max(longest[key], request.duration)
    keys = [(r["args"]["direction"], r["args"].get("sector", 0)) for r in found]
    expected = collections.Counter((r.direction, r.sector) for r in made if r.direction != "flush")
    got = collections.Counter(key for key in keys if key[0] != "flush")
    assert got == expected, f"missing {expected - got}, extra {got - expected}"
    assert ("flush", 0) in keys or ("flush", 0) not in longest
    assert {r["kind"] for r in found} == kinds
    for key, request in zip(keys, found):
        assert request["total"] <= longest[key], (request, longest[key])
        assert request["args"].get("bytes", 4096) == 4096, request["args"]


def finds_reads_writes_and_flushes_of_two_disks_with_32_in_flight_on_each(bench):
    made, found = made_and_found(bench, f"{LOAD} -w 20 -f 5 /dev/vda", f"{LOAD} /dev/vdb")
    check_all(made, found, {"virtio-blk"})


def finds_those_of_virtio_scsi_and_of_a_back_end(bench):
    made, found = made_and_found(bench, f"{LOAD} -w 20 -f 5 /dev/sda", f"{LOAD} -s 2 /dev/vdc")
    check_all(made, found, {"virtio-blk", "virtio-scsi"})


def follows_a_read_through_qcow2_native_aio_and_a_file_system(bench):
    sector = 44 * planting.MIB // 512
    made, found = made_and_found(bench, f"{LOAD} /dev/vdd 100:read:{sector}:4096")
    check_all(made, found, {"virtio-blk"})
    assert found[0]["args"]["sector"] == sector, found[0]
    assert found[0]["cause"].get("device") == planting.kernel_name(FILES), found[0]


def runs_from_the_guests_issue_and_names_its_process(bench):
    tracing = "/sys/kernel/tracing"
    bench.vm.run(f"cd {tracing}; echo x86-tsc >trace_clock; echo 0 >tracing_on; "
                 "echo block_rq_issue block_rq_complete >set_event")
    with bench.recording():
        bench.vm.run(f"echo 1 >{tracing}/tracing_on; diskload -j 4 -n 40 -r 0:2048 /dev/vda "
                     f"20:read:{planting.SLOW_SECTOR}:4096 >made; echo 0 >{tracing}/tracing_on")
    planted = nested.parse_requests(bench.vm.run("cat made; rm made"))[20]
    inside = bench.vm.work / "guest.txt"
    inside.write_text(bench.vm.run(f"cat {tracing}/trace"))
    answer = bench.report("--guest-trace", str(inside))["slowest"][0]
    assert (answer["args"]["guest_pid"], answer["args"]["guest_comm"]) == (planted.pid, "diskload")
    assert (answer["stages"][0]["from"], answer["stages"][-1]["to"]) == (
        "block_rq_issue", "block_rq_complete"), answer["stages"]
    assert 0.9 * planted.duration < answer["total"] <= planted.duration


IMAGE, FILES = qcow2_in_a_slow_file_system()
OPTIONS = ["-drive", f"file={IMAGE},if=none,id=d,format=qcow2,cache=none,aio=native",
           "-device", "virtio-blk-pci,drive=d", "-device", "virtio-scsi-pci", "-drive",
           f"file={nested.loop_device(16 * planting.MIB)},if=none,id=s,format=raw,cache=none",
           "-device", "scsi-hd,drive=s"]
with planting.bench(OPTIONS, cpus=2) as running:
    running.vm.run("until [ -e /dev/sda ]; do sleep 1; done; "
                   "for disk in /sys/block/?d?; do echo 2 >$disk/queue/nomerges; done")
    planting.run_cases(running, (
        finds_reads_writes_and_flushes_of_two_disks_with_32_in_flight_on_each,
        finds_those_of_virtio_scsi_and_of_a_back_end,
        follows_a_read_through_qcow2_native_aio_and_a_file_system,
        runs_from_the_guests_issue_and_names_its_process))

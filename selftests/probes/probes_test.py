#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.1 6.12
"""record --probe on a program that knows nothing of ktrace, and what --vmm refuses."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

PROBED = Path(os.environ["KTRACE_TEST_BUILD"], "selftests/probes/progs/probed")
DEFINED = Path("/sys/kernel/tracing/uprobe_events")
os.environ["PATH"] = os.environ["KTRACE_TEST_BUILD"] + ":" + os.environ["PATH"]


@contextlib.contextmanager
def program(*command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as it:
        serve(it)
        yield it


def serve(process):
    """Returns whether the USDT probe's semaphore was raised."""
    process.stdin.write(b"x")
    return process.stdout.read(1) == b"+"


@contextlib.contextmanager
def recording(*options):
    with subprocess.Popen(["ktrace", "record", "--force", *options], stderr=subprocess.PIPE,
                          text=True) as recorder:
        line = recorder.stderr.readline()
        assert "Ctrl-C" in line, line
        yield recorder
        recorder.send_signal(signal.SIGINT)
        recorder.stderr.read()


def events():
    lines = subprocess.check_output(["ktrace", "dump", "--format", "json", "trace.ktrace"])
    return [(e["category"], e["name"], e["args"]) for e in map(json.loads, lines.splitlines())]


def refusal(*options):
    result = subprocess.run(["ktrace", "record", *options], stderr=subprocess.PIPE, text=True)
    assert result.returncode and not DEFINED.read_text()
    return result.stderr


def a_command_gives_its_usdt_probe_its_arguments_and_its_result():
    subprocess.run(["ktrace", "record", "-q", "--force", "--probe", "shop:order",
                    "--probe", "serve(queue:s32,_,disk:string)", "--probe", "serve%return",
                    "--", PROBED], input=b"x", stdout=subprocess.DEVNULL, check=True)
    call, order, back = events()
    assert call == ("probe", "serve", {"queue": -3, "disk": "vda"}), call
    assert order[:2] == ("shop", "order")
    assert [order[2][f"arg{n}"] for n in (1, 2, 4)] == [-3, 8, 42], order
    assert back == ("probe", "serve", {"result": 8 - 3 + ord("v")}), back
    assert not DEFINED.read_text()


def a_program_in_another_root_whose_file_has_gone_is_probed_alone():
    hidden = Path(tempfile.mkdtemp())
    shutil.copy(PROBED, "twin")
    script = f"mount --bind . {hidden}; exec {hidden}/twin"
    with program("unshare", "-m", "sh", "-c", script) as probed, program("./twin") as other:
        os.unlink("twin")
        with recording("-p", str(probed.pid), "--probe", "order(queue,sector,disk:string)"):
            assert serve(probed)
            serve(other)
        assert not serve(probed)
    assert events() == [("shop", "order", {"queue": -3, "sector": 16, "disk": "vda"})], events()


def a_killed_recorder_leaves_no_probe_and_spares_those_of_others():
    theirs = f"p:theirs/start {PROBED}:0x0000000000001000"
    with open(os.open(DEFINED, os.O_WRONLY | os.O_APPEND), "w") as file:
        file.write(theirs)
    with program(PROBED) as probed, recording("-p", str(probed.pid), "--probe", "order") as it:
        assert serve(probed)
        it.kill()
        while ":ktrace_" in DEFINED.read_text():
            time.sleep(0.05)
        assert not serve(probed)
    assert DEFINED.read_text().strip() == theirs
    DEFINED.write_text("")


def mistakes_are_named():
    assert "no USDT probe or function" in refusal("--probe", "srve", "--", PROBED)
    assert "more arguments" in refusal("--probe", "order(a,b,c,d,e)", "--", PROBED)
    assert "kernel refuses" in refusal("--probe", "serve(a:s33)", "--", PROBED)
    assert "needs a command" in refusal("--probe", "serve")
    assert "runs no KVM" in refusal("--vmm", str(os.getpid()))
    assert "no process" in refusal("--vmm", "4000000")


CASES = (a_command_gives_its_usdt_probe_its_arguments_and_its_result,
         a_program_in_another_root_whose_file_has_gone_is_probed_alone,
         a_killed_recorder_leaves_no_probe_and_spares_those_of_others, mistakes_are_named)

os.chdir(tempfile.mkdtemp())
print(f"1..{len(CASES)}", flush=True)
for number, case in enumerate(CASES, 1):
    case()
    print(f"ok {number} {case.__name__}", flush=True)

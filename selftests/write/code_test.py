#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Holds the hot path to its instruction counts, which no machine's load can disturb."""

import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KTRACE_TEST_BUILD", ROOT / "build"))
FLAGS = ["-O2", "-fcf-protection=none", "-D_GNU_SOURCE", "-Iinclude", "-Iinclude/uapi", "-Ilib"]

SITES = """
#include <ktrace.h>
KTRACE_CATEGORY(Never, KTRACE_NEVER);
#ifdef __cplusplus
extern "C" {
#endif
void bare(uint64_t a, uint64_t b) {}
void site(uint64_t a, uint64_t b) { KTRACE_EVENT(misc, "site", a, b); }
void never(uint64_t a, uint64_t b) { KTRACE_SCOPE(Never, "ghost", a); KTRACE_PRINT(Never, ""); }
#ifdef __cplusplus
}
#endif
"""

# From the entry to the first ret. That includes the block switch's 10 instructions, or in
# ktrace_emitv one turn of the loop over a string.
BUDGETS = {"ktrace_emit2": 54, "ktrace_emit3": 57, "ktrace_begin0": 60, "ktrace_begin1": 61,
           "ktrace_end0": 51, "ktrace_emitv": 95}
MUSL_BUDGETS = {"ktrace_emit2": 43, "ktrace_begin0": 48, "ktrace_end0": 38}
HOOK_BUDGETS = {"__fentry__": 104, "__return__": 71}

# What really runs, the site's own instructions included: see sites/steps.c.
STEPS = {"two": 51, "five": 109, "print": 78, "string": 109, "strings": 140, "bytes": 134,
         "scope": 105, "valued": 225}
CALL_STEPS = {"-pg": 189, "-pg -mfentry -minstrument-return=call": 179}

# Those are gcc 12's counts. Debian 13's gcc needs a few more.
if int(subprocess.check_output(["gcc", "-dumpversion"]).split(b".")[0]) > 12:
    MUSL_BUDGETS |= {"ktrace_emit2": 44, "ktrace_begin0": 49}
    STEPS["scope"] = 115


def compile_object(compiler, source, folder):
    path = Path(folder, "x.o")
    subprocess.run([*compiler.split(), *FLAGS, "-fPIC", "-c", "-o", path, source], check=True,
                   cwd=ROOT)
    return path


def straight_path(path, function):
    text = subprocess.check_output(["objdump", f"--disassemble={function}", "--no-show-raw-insn",
                                    path], text=True)
    code = [line for line in re.findall(r"^ +[0-9a-f]+:\t(.*)", text, re.M) if "nop" not in line]
    return code[:[line.split()[0] for line in code].index("ret")]


def size(path, function):
    symbols = subprocess.check_output(["nm", "-S", path], text=True)
    return sum(int(size, 16) for size in re.findall(rf" (\w+) [tT] {function}\b", symbols))


def steps(folder, *inputs):
    """None where there is no fast path. A site next to the counted ones has a rate cap."""
    program, env = Path(folder, "steps"), {**os.environ, "KTRACE_DIR": f"{folder}/store"}
    subprocess.run(["gcc", *FLAGS, "-o", program, "selftests/write/sites/steps.c", *inputs],
                   check=True, cwd=ROOT)
    subprocess.run([BUILD / "ktrace", "enable", "--rate", "1/s", "capped"], check=True, env=env,
                   capture_output=True)
    run = subprocess.run([program], env=env, stdout=subprocess.PIPE, text=True)
    if run.returncode == 77:
        return None
    run.check_returncode()
    return {name: int(count) for name, count in map(str.split, run.stdout.splitlines())}


def checks(folder):
    source = Path(folder, "sites.c")
    source.write_text(SITES)
    for compiler in "gcc", "clang", "g++ -xc++", "clang++ -std=c++17 -xc++":
        path = compile_object(compiler, source, folder)
        name = compiler.split()[0]
        yield f"{name}: instructions in a disabled site", len(straight_path(path, "site")), 3
        yield f"{name}: bytes of a two-value site", size(path, "site") - size(path, "bare"), 64
        yield f"{name}: bytes of compiled-out sites", size(path, "never") - size(path, "bare"), 0
        yield f"{name}: names of compiled-out sites", path.read_bytes().count(b"ghost"), 0
    for compiler in "gcc", "clang":
        path = compile_object(f"{compiler} -masm=intel", source, folder)
        yield f"{compiler}: the same in Intel syntax", len(straight_path(path, "site")), 3
    path = compile_object("gcc -fvisibility=hidden", "lib/write/emit.c", folder)
    for function, budget in BUDGETS.items():
        code = straight_path(path, function)
        yield f"instructions in {function}", len(code), budget
        dear = [line for line in code if re.match(r"lock|xchg|call|syscall|.fence|i?div", line)]
        yield f"locks, calls and fences in {function}", len(dear), 0
    counts = steps(folder, path, BUILD / "libktrace.a")
    for case, budget in STEPS.items():
        yield f"instructions run for the case '{case}'", counts and counts[case], budget
    for hooks, budget in CALL_STEPS.items():
        counts = steps(folder, *hooks.split(), BUILD / "libktrace-func.a")
        yield f"instructions run for a call with {hooks}", counts and counts["call"], budget
    path = compile_object("musl-gcc -fvisibility=hidden -idirafter /usr/include -idirafter "
                          "/usr/include/x86_64-linux-gnu", "lib/write/emit.c", folder)
    for function, budget in MUSL_BUDGETS.items():
        yield f"musl: instructions in {function}", len(straight_path(path, function)), budget
    path = compile_object("gcc", "lib/func/x86_64/mcount.S", folder)
    for function, budget in HOOK_BUDGETS.items():
        yield f"instructions in {function}", len(straight_path(path, function)), budget


def main():
    if platform.machine() != "x86_64":
        print("1..1\nok 1 # SKIP the counts are x86-64's")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        results = list(checks(folder))
    print(f"1..{len(results)}")
    for number, (what, found, most) in enumerate(results, 1):
        if found is None:
            print(f"ok {number} {what} # SKIP the fast path needs rseq and a trusted TSC")
        else:
            print(f"{'ok' if found <= most else 'not ok'} {number} {what}: {found}, at most {most}")
    return any((found or 0) > most for _, found, most in results)


if __name__ == "__main__":
    sys.exit(main())

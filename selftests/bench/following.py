#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""following.py BUILD: the report on a million disk reads, beside ktrace-dump of the same file.

The file is a real recording of a nested Linux guest with 32 reads in flight, repeated in time.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from recording import run
from results import heading, output, require, row

SELFTESTS = Path(__file__).resolve().parents[1]
READS = 5000
COPIES = 200


def record() -> None:
    """This part runs in the guest."""
    sys.path.append(str(SELFTESTS / "disk"))
    import planting

    with planting.bench(has_back_end=False) as bench:
        bench.trace = Path("/run/guest/share/short.ktrace")
        with bench.recording():
            bench.vm.run(f"diskload -j 32 -n {READS} -r 0:{planting.SLOW_SECTOR // 2} "
                         f"/dev/{bench.disks['io_uring'].guest} >timings")


def main(build: Path) -> None:
    heading(f"Following {READS * COPIES:,} disk reads")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        output(sys.executable, "-B", SELFTESTS / "guest/guest.py", "--build", build, "--icount",
               "--mended", "--keep", folder, "--", sys.executable, "-B", os.path.abspath(__file__))
        trace = Path(folder, "long.ktrace")
        with trace.open("wb") as file:
            subprocess.run([build / "selftests/bench/repeat", f"{folder}/short.ktrace",
                            str(COPIES)], stdout=file, check=True)
        dump = run(build / "ktrace", "dump", trace, quiet=True)
        report = run(build / "ktrace", "report", "--format", "json", trace)
    found = json.loads(report.out)["slowest"][0]["of"]
    require(found >= READS * COPIES, f"the report found only {found} reads")
    row("ktrace report", report.cpu / dump.cpu, "x ktrace-dump", at_most=3)
    row("ktrace report: memory", report.mib, "MiB", at_most=256)


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]).resolve())
    else:
        record()

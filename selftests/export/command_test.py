#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""What ktrace export does with older outputs, bad input, failures and large traces."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

from traces import BUILD, FORMATS, Trace, ktrace, main, run, same
from viewers import PROTOC, read_chrome, read_perfetto


def sample(count=1, path="in.ktrace"):
    trace = Trace()
    for n in range(count):
        trace.span(10 * n, 10 * n + 5, f"span{n % 1000}", {"n": n})
    return trace.save(path)


def export(format, out, *rest, **more):
    return ktrace("export", "--format", format, "-o", out, *rest, **more)


def contents():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_an_older_output_is_kept_unless_forced():
    sample(1, "one"), sample(2, "two")
    for format in FORMATS:
        os.mkdir(format)
        export(format, f"{format}/out", "one")
        first = sorted(value for name, value in contents().items()
                       if value and name.startswith(f"{format}/"))
        assert b"out.old" in export(format, f"{format}/out", "two").stderr
        same(sorted(value for name, value in contents().items()
                    if value and name.startswith(f"{format}/") and ".old" in name), first)
        before = contents()
        same(export(format, f"{format}/out", "--force", "one").stderr, b"")
        assert contents() != before and contents().keys() == before.keys()


def test_force_spares_a_file_that_was_put_into_an_older_export():
    sample()
    for format in "ctf", "uftrace":
        export(format, format, "in.ktrace")
        Path(format, "notes.txt").write_text("mine")
        before = contents()
        export(format, format, "--force", "in.ktrace", status=1)
        same(contents(), before)


def test_other_things_are_never_replaced():
    os.makedirs("home/work")
    Path("home/metadata").write_text("mine")
    Path("home/work/notes").write_text("mine")
    sample()
    before = contents()
    for format, out, status, cause in [
            ("ctf", "home", 1, "holds other things"), ("uftrace", "home/work", 1, "holds other"),
            ("ctf", ".", 1, "working directory"), ("ctf", "home/metadata", 1, "not a folder"),
            ("chrome", "home", 1, "not a regular file"), ("ctf", "-", 1, "a folder"),
            ("simpletrace", "-", 1, "two files"), ("chrome", "no/out", 1, "No such file"),
            ("chrome", "./in.ktrace", 2, "both an input and the output"),
            ("perfeto", "out", 2, "perfetto")]:
        assert cause in export(format, out, "--force", "in.ktrace", status=status).stderr.decode()
        same(contents(), before)


def test_links_empty_folders_and_pipes():
    sample()
    Path("target").touch()
    os.symlink("target", "link")
    export("chrome", "link", "in.ktrace")
    same(export("chrome", "-", "-", input=Path("in.ktrace").read_bytes()).stdout,
         Path("target").read_bytes())
    os.mkdir("empty")
    export("ctf", "empty/", "in.ktrace")
    export("ctf", "new/", "in.ktrace")
    export("perfetto", "/dev/null", "in.ktrace")
    same(sorted(contents()), ["empty", "empty/metadata", "empty/stream", "in.ktrace", "link", "new",
                              "new/metadata", "new/stream", "target"])
    assert Path("link").is_symlink()


def test_bad_input_is_named_and_changes_nothing():
    Path("empty").touch()
    Path("foreign").write_bytes(b"\x89PNG" + bytes(200))
    Path("out").write_text("older")
    before = contents()
    for name in "empty", "foreign", "missing":
        assert name.encode() in export("chrome", "out", "--force", name, status=1).stderr
        same(contents(), before)


def test_a_cut_trace_exports_what_it_has():
    whole = Path(sample(100)).read_bytes()
    Path("cut").write_bytes(whole[:-4])
    assert b"warning: cut" in export("chrome", "out", "cut").stderr
    same(len(read_chrome("out").slices), 100)


def test_no_events_make_a_valid_output_and_a_warning():
    sample()
    for format in FORMATS:
        done = export(format, format, "--since", "+1s", "in.ktrace")
        assert b"in.ktrace: no events match" in done.stderr
    same(read_chrome("chrome").slices + read_perfetto("perfetto").slices, [])
    same(run("babeltrace2", "ctf").stdout, b"")


def test_loss_is_said_whatever_the_format():
    Trace().span(0, 5, "io").add(9, "lost", "", 41).add(10, "lost", "", 1).save()
    for format in FORMATS:
        assert b"42 events were lost" in export(format, format, "in.ktrace").stderr


def test_time_goes_on_across_a_reboot():
    Trace().span(9000, 9500, "before", old_boot=True).span(10, 30, "after", tid=21).save()
    assert b"spans a reboot" in export("chrome", "out", "in.ktrace").stderr
    same(read_chrome("out").drawn(), [("t11", 9000, 9500, "before"), ("t21", 9500, 9520, "after")])


def test_a_full_disk_leaves_the_older_output_and_nothing_else():
    sample(1, "small"), sample(1000)
    for format in FORMATS:
        export(format, format, "small")
    before = contents()
    for format in FORMATS:
        done = export(format, format, "--force", "in.ktrace", status=1,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
        assert f"cannot write {format}: File too large" in done.stderr.decode()
        same(contents(), before)


def interrupt(format, out, is_under_way, **more):
    """Ends an export that is waiting for the rest of its input."""
    with subprocess.Popen([BUILD / "ktrace", "export", "--format", format, "-o", out, "-"],
                          stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, **more) as process:
        process.stdin.write(Path("in.ktrace").read_bytes()[:-4])
        process.stdin.flush()
        deadline = time.monotonic() + 120
        while not is_under_way():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.005)
        process.terminate()
        same(process.wait(), -signal.SIGTERM)


def test_an_interrupted_export_leaves_nothing_that_passes_for_whole():
    sample(20_000)
    for format in "chrome", "uftrace", "simpletrace":
        interrupt(format, "out", lambda: len(os.listdir()) > 1)
        same(os.listdir(), ["in.ktrace"])
    with open("piped", "wb") as file:
        interrupt("perfetto", "-", lambda: os.path.getsize("piped"), stdout=file)
    run(*PROTOC, input=Path("piped").read_bytes(), status=1)


def peak_kib(format, path):
    """A forked Python's own size would count, so time(1) starts the export."""
    done = run("/usr/bin/time", "-f", "%M", BUILD / "ktrace", "export", "--format", format,
               "--force", "-o", format, path)
    return int(done.stderr.split()[-1])


def record(path, *arguments):
    ktrace("record", "--buffer", "128M", "-o", path, "--", BUILD / "selftests/export/progs/calls",
           *arguments)


def test_memory_does_not_grow_with_the_trace():
    for count in 10_000, 60_000:
        record("raw", str(count))
        # A reader holds all that one poll of the recorder found, which depends on the load.
        ktrace("merge", "-o", str(count), "raw")
    for format in FORMATS:
        small, large = peak_kib(format, "10000"), peak_kib(format, "60000")
        # 500,000 more events: 8 bytes for each would show.
        assert large < small + 4096, (format, small, large)


def test_what_never_ends_is_drawn_once_in_bounded_memory():
    record("leaks", "300000", "leak")
    assert peak_kib("chrome", "leaks") < 256 << 10
    text = Path("chrome").read_bytes()
    same([text.count(part) for part in (b'"unfinished":true', b'"ph":"s"', b'"ph":"C"')],
         [300_000] * 3)


def test_disk_requests_are_chosen_by_their_values():
    trace = Trace().disk_read(0, 100, 8).disk_read(200, 400, 16).disk_read(500, 800, 24)
    trace.add(210, "flow_begin", "submit", 7).add(220, "flow_end", "done", 7).save()
    for format in "perfetto", "chrome", "sqlite", "csv":
        for sector, is_empty in (17, True), (16, False):
            said = ktrace("export", "--format", format, "--force", "-o", format, "--where",
                          f"sector == {sector} && bytes == 512", "in.ktrace").stderr
            same(b"is empty" in said, is_empty)
    for picture in read_perfetto("perfetto"), read_chrome("chrome"):
        same([(began, ended, args["sector"]) for _, began, ended, name, args
              in picture.requests + picture.slices if name == "read"], [(200, 400, 16)])
        same(picture.marks, [])


main(globals())

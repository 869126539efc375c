#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The report's page, used as a reader would use it. One browser serves all cases."""

import json
import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "export"))

from browser import Browser  # noqa: E402
from traces import GUEST, KERNEL, Trace, ktrace, main, same  # noqa: E402

US, MS = 1000, 1000_000
HOSTILE = "</script><img src=x onerror=hit=1><b>^0@STRINGS@"
TIMELINE = ".timeline canvas"
CHOSEN = '.picker [aria-pressed="true"]'


def show(trace, *options, **more):
    ktrace("report", "--force", "-o", "page.html", *options, trace.save())
    browser.open("page.html", **more)


def has(text, *parts):
    for part in parts:
        assert part in text, f"no {part!r} in {text[:2000]!r}"


def rows(selector):
    return browser.value(f"all('{selector} tbody tr').map(row => "
                         "[...row.cells].map(cell => cell.textContent))")


def lanes():
    """What the timeline writes beside its lanes, and on them."""
    return browser.value("""(() => {
        const canvas = one('.timeline canvas'), pen = canvas.getContext('2d'), written = [];
        pen.fillText = text => written.push(text);
        canvas.dispatchEvent(new Event('redraw'));
        delete pen.fillText;
        canvas.dispatchEvent(new Event('redraw'));
        return written;
    })()""")


def walk(key, steps):
    """The details of each item that a key leads to on the timeline."""
    seen = []
    for _ in range(steps):
        browser.press(key)
        seen.append(browser.text(".timeline .details"))
    return seen


def switch(trace, ts, old, state, new):
    trace.add(ts, "instant", "sched_switch", 0, {"prev_pid": old, "prev_state": state,
                                                 "next_pid": new},
              tid=old, category="sched", source=KERNEL)


def flows(lengths, trace=None, tid=11, **more):
    """A request each 100 ms, which spends its time in µs between "taken" and "done"."""
    trace = trace or Trace()
    for i, length in enumerate(lengths):
        at = i * 100 * MS + tid
        trace.add(at, "flow_begin", "read", i + 1, {"sector": i}, tid=tid, **more)
        trace.add(at + 10 * US, "flow_step", "taken", i + 1, tid=tid + 1, **more)
        trace.add(at + length * US, "flow_end", "done", i + 1, tid=tid + 1, **more)
    return trace


def usual_and_slow():
    return flows([{7: 40000, 21: 9000}.get(i, 100 + i) for i in range(30)])


def disk_reads(slow=5):
    """Reads by a guest's task, through a vCPU (11), QEMU's threads (12, 13) and the disk 8:0."""
    trace = Trace()
    for i in range(9):
        at, wait = i * 100 * MS, (50 * MS if i == slow else 100 * US)
        bio = {"dev": 8 << 20, "sector": 64 * i, "nr_sector": 8, "rwbs": "R"}
        host = {"source": KERNEL, "category": "block"}
        guest = {"source": GUEST, "category": "block", "comm": "fio", "instance": "shop"}

        def qemu(time, name, **args):
            trace.add(at + time, "instant", name, 0, args, tid=12, category="qemu", instance="shop")

        switch(trace, at + 1 * US, 0, 0, 11)
        trace.kvm(at + 2 * US, "kvm_entry")
        trace.add(at + 3 * US, "instant", "block_rq_issue", 0, bio, tid=17, vcpu=0, **guest)
        switch(trace, at + 9 * US, 0, 0, 12)
        qemu(10 * US, "virtqueue_pop", vq=16, elem=160, in_num=2, out_num=1)
        qemu(11 * US, "virtio_blk_handle_read", vdev=32, req=160, sector=64 * i, nsectors=8)
        qemu(12 * US, "blk_co_preadv", blk=48, bs=64, offset=64 * 512 * i, bytes=4096)
        qemu(14 * US, "thread_pool_submit", pool=80, req=256)
        switch(trace, at + 15 * US, 12, 1, 13)
        trace.add(at + 20 * US, "instant", "block_bio_queue", 0, bio, tid=13, **host)
        switch(trace, at + 21 * US, 13, 2, 0)
        at += wait
        trace.add(at + 20 * US, "instant", "block_bio_complete", 0, bio, tid=0, **host)
        switch(trace, at + 25 * US, 0, 0, 12)
        qemu(30 * US, "thread_pool_complete", pool=80, req=256, ret=0)
        qemu(31 * US, "virtio_blk_req_complete", vdev=32, req=160, status=0)
        switch(trace, at + 35 * US, 12, 1, 0)
        trace.add(at + 40 * US, "instant", "block_rq_complete", 0, bio, tid=17, vcpu=0, **guest)
        trace.kvm(at + 50 * US, "kvm_exit", {"exit_reason": 1, "reason_name": "hlt"})
        switch(trace, at + 51 * US, 11, 1, 0)
    return trace


def many_functions():
    """600 wrappers have a greater total than the function that does the work."""
    trace = Trace()
    for i in range(600):
        trace.call(i, 81_601_200 - i, f"wrapper{i}")
    trace.call(600, 81_600_600, "HotSpot")
    for i in range(2400):
        trace.call(90 * MS + 1000 * i, 90 * MS + 1000 * i + 500, f"small{i}", tid=12)
    trace.call(95 * MS, 95 * MS + 50, "TinyNeedle", tid=12)
    return trace.call(96 * MS, None, "hung", tid=12)


def test_every_column_sorts_to_its_true_top_and_tables_are_searched():
    show(many_functions())
    browser.click("#functions th button", "Self")
    same(rows("#functions")[0][:4], ["func:HotSpot", "1", "81.6 ms", "81.6 ms"])
    browser.click("#functions th button", "Unfinished")
    same(rows("#functions")[0][0], "func:hung")
    browser.type("#functions input", "HOTspot")
    same([row[0] for row in rows("#functions")], ["func:HotSpot"])
    has(browser.text("#functions"), "1 of 1,001 match", "2,002 more need --top 0")


def test_the_flame_graph_finds_small_frames_and_keeps_the_focus():
    trace = Trace().call(0, 10_000 * MS, "main").call(10, 9_000 * MS, "Work")
    show(trace.call(20, 70, "TinyNeedle").call(9_500 * MS, 9_500 * MS + 30, "TinyNeedle"))
    same(browser.texts(".flame button"), ["all", "main", "Work"])
    browser.type("#flame input", "tinyneedle")
    same(browser.text("#flame .found"), "2 frames, 80 ns (0.0%)")
    same(browser.value("all('.flame .match').map(node => node.offsetWidth >= 4)"), [True, True])
    browser.press("Enter")
    same(browser.texts(".flame button"), ["all", "main", "Work", "TinyNeedle"])
    browser.type("#flame input", "absent")
    same(browser.text("#flame .found"), "No match")

    browser.focus(".flame button", "Work")
    has(browser.text("#tip"), "Work\n9.00 s (90.0%)")
    browser.press("Enter")
    same(browser.value("document.activeElement.textContent"), "Work")
    browser.reload()
    same(browser.value("one('.flame button', 'Work').style.width"), "100%")


def test_long_names_keep_their_method_and_are_stored_once():
    types = ", ".join(["std::map<std::basic_string<char, std::allocator<char> >, int>"] * 8)
    names = [f"vmm::Queue<{types}>::step{i}({types}) const" for i in range(12)]
    names += [f"vmm::Queue<{types}>::operator<<({kind})" for kind in ("int", "long")]
    trace = Trace()
    for i in range(12000):
        trace.call(i * US + 10, i * US + 900, names[i % 14])
    for i in range(10):
        trace.span(i * 1200 * US, (i + 1) * 1200 * US - 1, "batch")
    show(trace)
    assert os.path.getsize("page.html") < 1000_000, os.path.getsize("page.html")
    shown = [row[0] for row in rows("#functions")]
    same(len(set(shown)), 14)
    assert "func:vmm::Queue<…>::step11(…) const" in shown, shown
    has(" ".join(shown), "::operator<<(int)", "::operator<<(long)")
    has(browser.text(".flame button"), "step11")
    has(browser.text(".verdict"), "passed in vmm::Queue<…>::step0(…) const")
    browser.click("#functions td button", "step11")
    same(browser.value("document.activeElement.textContent"), "func:" + names[11])


def test_a_crowded_timeline_keeps_the_request_and_marks_gap_and_loss():
    trace = flows([100, 100, 100, 40000])
    for i in range(5000):
        trace.add(300 * MS + 20 * US + i * US, "instant", "noise", tid=13)
    trace.add(330 * MS, "instant", "alone", tid=13)
    trace.add(320 * MS, "lost", "lost", 17, tid=13)
    show(trace)
    written = lanes()
    has(written, "t11 (11)", "t12 (12)", "t13 (13)", "largest gap, 40.0 ms", "17 lost")
    has(browser.text(".timeline .legend"), "largest gap", "lost records", "culprit")
    has(browser.text(".timeline .omitted"), "Left out where they crowd: 4,", " other events")

    browser.focus(TIMELINE)
    has(walk("ArrowDown", 1)[0], "taken → done: 40.0 ms (median 90.0 µs)")
    browser.press("ArrowDown", "ArrowLeft", "ArrowLeft")
    has(browser.text(".timeline .details"), "read sector=3: at 0 µs")
    same(walk("ArrowRight", 2), ["taken: at 10 µs", "done: at 40,000 µs"])
    has("\n".join(walk("ArrowDown", 2)), "largest gap: 40.0 ms, between taken and done",
        "lost 17 records: at 20,000 µs")
    browser.click(TIMELINE, at="[210 + (width - 210) * 32 / 44, height - 14]")
    same(browser.text(".timeline .details"), "alone: at 30,000 µs")


def test_a_requests_own_events_outlast_those_of_other_threads():
    trace = Trace().span(0, 10 * US, "serve").span(MS, 5 * MS, "serve")
    for i in range(1500):
        trace.add(MS + 1 + i * US, "instant", "mine").add(MS + i * US, "instant", "theirs", tid=12)
    show(trace)
    kept = browser.value("readReport().slowest[0].timeline.tracks.flatMap(track => track.events)")
    same(sum(name == "mine" for _, name, _, _ in kept), 1500)
    theirs = sum(name == "theirs" for _, name, _, _ in kept)
    has(browser.text(".timeline .omitted"), f": {1500 - theirs:,} other events")


def test_a_long_table_of_stages_is_folded_around_the_culprit():
    trace = Trace()
    for request in range(5):
        at = request * 100 * MS
        trace.add(at, "flow_begin", "read", request + 1)
        for step in range(60):
            at += 30 * MS if (request, step) == (2, 40) else (100 - step) * US
            trace.add(at, "flow_end" if step == 59 else "flow_step", f"s{step}", request + 1)
    show(trace)
    folded = rows(".stages")
    same([row[0] for row in folded], [
        "read → s0", "s0 → s1", "s1 → s2", "⋯ 35 stages", "s37 → s38", "s38 → s39", "s39 → s40",
        "s40 → s41", "s41 → s42", "⋯ 16 stages", "s58 → s59", "total"])
    *times, total = [int(row[1].replace(",", "")) for row in folded]
    same(sum(times), total)
    browser.focus("#slowest button", "Show all 60 stages")
    browser.press("Enter")
    same(len(rows(".stages")), 61)
    same(browser.value("document.activeElement.textContent"), "Show fewer")


def test_links_reload_and_back_keep_the_request_and_the_zoom():
    show(usual_and_slow(), place="#request=22")
    same(browser.text(CHOSEN), "read #229.00 mscause unknown")
    has(browser.text(".verdict strong"), "The 22nd blk:read")
    browser.click(".timeline button", "Zoom in")
    zoomed = browser.text(".view")
    has(zoomed, "4.95 ms in view")
    browser.wait_for("location.hash.includes('until=')")
    browser.reload()
    same((browser.text(CHOSEN + " .what"), browser.text(".view")), ("read #22", zoomed))

    before = browser.value("Number(place.get('from'))")
    browser.drag(TIMELINE, -100)
    assert browser.value("Number(place.get('from'))") > before + 400 * US
    same(browser.text(".timeline .details"), "")

    browser.focus(".picker button", "read #8")
    browser.press("Enter")
    has(browser.value("document.activeElement.textContent"), "read #8")
    has(browser.text(".view"), "44.0 ms in view")
    browser.value("history.back()")
    browser.wait_for("one('.verdict', 'The 22nd')")
    same(browser.text(".view"), zoomed)
    browser.click("nav a", "Flows")
    browser.reload()
    same((browser.text(CHOSEN + " .what"), browser.text(".view")), ("read #22", zoomed))

    browser.open("page.html", "#request=999&from=x&until=1e999&frame=-1")
    has(browser.value("one('#slowest').innerText"), "that this page does not have", "The 8th")


def test_the_scatter_opens_a_followed_request_and_names_any_other():
    show(usual_and_slow(), "--slowest", "2")
    has(browser.text("#scatter"), "30 requests")
    first, second = browser.value("all('.ring').map(node => [node.offsetLeft, node.offsetTop])")
    assert first[0] < second[0] and first[1] < second[1], (first, second)
    browser.click(".ring ~ .ring")
    has(browser.text(".verdict strong"), "The 22nd blk:read")
    same(browser.value("all('.ring').map(node => node.ariaPressed)"), ["false", "true"])
    browser.click("#scatter canvas", at="[56 + (width - 68) * 0.02 / 1.04, 126]")
    same(browser.text("#scatter .details"), "read #1: 100 µs, 0 ns into the trace. "
         "It was not followed; --slowest N follows more.")
    browser.press("ArrowRight")
    has(browser.text("#scatter .details"), "read #2: 101 µs, 100 ms into the trace")


def test_the_scatter_of_many_requests_is_small_and_keeps_each_outlier():
    trace = Trace()
    for i in range(8000):
        trace.span(i * MS, i * MS + (900 if i % 2000 == 77 else 10) * US, "read")
    show(trace, "--slowest", "1")
    points = browser.value("readReport().scatter.points")
    assert len(points) <= 516, len(points)
    same(sum(point[2] for point in points), 8000)
    same([point[4] for point in points if point[1] == 900 * US], [78, 2078, 4078, 6078])


def test_a_disk_request_is_shown_from_the_guest_to_the_disk():
    show(disk_reads())
    same(browser.text(CHOSEN), "read #650.0 msin the host's disk")
    written = lanes()
    groups = ["Request", "Guest: fio (17)", "t12 (12)", "t13 (13)", "Disk 8:0"]
    same([text for text in written if text in groups], groups)
    has(written, "50.0 ms, in the host's disk 8:0", "7.00 µs")
    has(browser.text(".view"), "not to scale")
    browser.click(".timeline button", "Stretch")
    has(browser.text(".view"), "55.0 ms in view. ")
    assert "7.00 µs" not in lanes()
    has(browser.text(".stages .culprit"), "block_bio_queue → block_bio_complete", "disk 8:0")
    same(rows("#causes")[0][:2], ["in the host's disk", "50.0 ms 99.9%"])
    has(rows("#causes")[0][-1], "100 µs")


def test_colors_have_one_meaning_and_follow_the_scheme():
    show(disk_reads())
    has(browser.text("#slowest .legend"), "culprit", "running", "median request")
    inks = """(() => {
        const canvas = one('.timeline canvas');
        const { data } = canvas.getContext('2d').getImageData(0, 22, 60, 30);
        return data.find((value, i) => i % 4 === 0 && data[i + 3] > 150 && i > 60 * 4 * 8);
    })()"""
    try:
        for scheme in "dark", "light":
            browser.set_scheme(scheme)
            browser.wait_for(f"{inks} {'> 200' if scheme == 'dark' else '< 60'}")
            meanings = {}
            for meaning, color in browser.value(
                    "Object.entries(MEANINGS).map(([key, meaning]) => [meaning, "
                    "getComputedStyle(document.body).getPropertyValue(`--${key}`)])"):
                assert color, meaning
                same(meanings.setdefault(color, meaning), meaning)
    finally:
        browser.set_scheme("light")


def test_a_phone_shows_the_gap_and_the_timeline_and_a_tap_gives_details():
    trace = usual_and_slow()
    trace.add(700 * MS + 20 * US, "instant", "open", 0, {"path": "/images/" + "x" * 60}, tid=12)
    show(trace, width=390)
    same(browser.value("document.documentElement.scrollWidth"), 390)
    same(browser.value("""all('.events td, .stages td').filter(cell =>
        cell.getBoundingClientRect().right > 390 || cell.scrollWidth > cell.clientWidth + 1)
        .map(cell => cell.textContent)"""), [])
    assert browser.value("one('.events td', '/images/').clientWidth") > 300
    has(lanes(), "t12 (12)", "largest gap, 40.0 ms")
    browser.tap(TIMELINE, at="[width / 2, 60]")
    browser.wait_for("one('.timeline .details', 'taken → done: 40.0 ms')")
    browser.tap(".stages .culprit .bar")
    browser.wait_for("one('#tip:not([hidden])', 'unknown: 40.0 ms')")


def test_a_cut_trace_and_an_empty_one_say_so_at_the_top():
    whole = Path(usual_and_slow().save()).read_bytes()
    Path("cut.ktrace").write_bytes(whole[:-8])
    ktrace("report", "-o", "cut.html", "cut.ktrace")
    browser.open("cut.html")
    has(browser.text("#summary"), "cut short")
    assert "none lost" not in browser.text("#summary")
    has(browser.text("section:first-of-type li"), "the trace is incomplete")
    show(Trace())
    has(browser.text("section:first-of-type"), "The trace holds no events")


def test_each_vm_has_a_row_and_names_stay_text():
    trace = flows([100, 110, 120], instance="shop")
    flows([100, 7000, 120], trace, tid=21, instance=HOSTILE)
    trace.add(5, "counter", HOSTILE, 0, {"value": -3}, instance="shop")
    show(trace, "--by", "sector")
    same([row[:5] for row in rows("#instances")],
         [[HOSTILE, "3", "120 µs", "7.00 ms", "7.00 ms"],
          ["shop", "3", "110 µs", "120 µs", "120 µs"]])
    same(browser.text(CHOSEN + " .what"), HOSTILE + ": read #4")
    same(rows("#groups")[0][:3], ["blk:read", "1", "2"])
    same(rows("#counters"), [["blk:" + HOSTILE, "1", *["-3"] * 5]])
    same(browser.value("all('main img, main b').length + Number('hit' in window)"), 0)


def test_the_comparison_with_a_baseline_leads():
    flows([100 + i % 7 for i in range(200)]).save("good.ktrace")
    bad = flows([900 + i % 7 for i in range(200)])
    show(bad, "--baseline", "good.ktrace")
    said = json.loads(ktrace("report", "--format", "json", "--baseline", "good.ktrace",
                             "in.ktrace").stdout)["baseline"]
    same(browser.value("all('section').map(node => node.id)")[:2], ["notes", "baseline"])
    has(browser.text("#baseline .verdict"), said["verdict"], "good.ktrace")
    changed = rows("#baseline")
    same(len(changed), sum(change["change"] != "same" for change in said["changes"]))
    has([row[1:3] + row[4:7] for row in changed],
        ["slower", "+160 ms", "request", "200 → 200", "103 µs → 903 µs"])
    show(bad, "--baseline", bad.save("again.ktrace"))
    same((rows("#baseline"), len(browser.texts("#baseline .calm"))), ([], 1))


if __name__ == "__main__":
    browser = Browser()
    try:
        main(globals())
    finally:
        browser.close()

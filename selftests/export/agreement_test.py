#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""On random traces, all views agree with each other and with a plain model."""

import json
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from traces import ASYNC, KERNEL, NESTED, START, Trace, ktrace, main, same
from viewers import pictures

SEEDS = range(8)
THREADS = [11, 12, 21]
STEP = 10


@dataclass(eq=False)
class Span:
    name: str
    tid: int
    began: int
    ended: int = 0
    children: int = 0
    nests: bool = False

    @property
    def is_call(self):
        return self.name.startswith("f")


def random_spans(chance):
    """Yields (ts, "begin", "end" or "lost", tid, span)."""
    calls, others = defaultdict(list), []
    for ts in range(0, 1500 * STEP, STEP):
        tid, dice = chance.choice(THREADS), chance.random()
        own = [span for span in others if span.tid // 10 == tid // 10]
        if dice < 0.25:
            calls[tid].append(Span(f"f{chance.randrange(4)}", tid, ts))
            yield ts, "begin", tid, calls[tid][-1]
        elif dice < 0.53 and calls[tid]:
            name = chance.choice(calls[tid] if dice < 0.27 else calls[tid][-1:]).name
            while (span := calls[tid].pop()).name != name:
                pass
            yield ts, "end", tid, span
        elif 0.53 <= dice < 0.73:
            others.append(Span(f"s{chance.randrange(60)}", tid, ts))
            yield ts, "begin", tid, others[-1]
        elif 0.73 <= dice < 0.995 and own:
            span = chance.choice(own[-2:])
            others.remove(span)
            yield ts, "end", tid if dice < 0.76 else span.tid, span
        elif dice >= 0.995:
            yield ts, "lost", tid, None


def paired_by_name(events):
    """A return says only its function, so it ends the last such call since its process's loss."""
    calls = defaultdict(list)
    for ts, kind, tid, span in events:
        if kind == "lost":
            for other in THREADS:
                if other // 10 == tid // 10:
                    calls[other].clear()
        elif span.is_call and kind == "begin":
            calls[tid].append(span)
        elif span.is_call and span.name in [call.name for call in calls[tid]]:
            name = span.name
            while (span := calls[tid].pop()).name != name:
                pass
        yield ts, kind, tid, span


class Model:
    """The nesting rule of report.md."""

    def __init__(self, events):
        self.stacks, self.overlapping = defaultdict(list), {"s0"}
        self.open, self.finished = [], []
        for ts, kind, tid, span in events:
            if kind == "begin":
                self.open.append(span)
                span.nests = span.name not in self.overlapping
                self.stacks[tid] += [span] * span.nests
            elif kind == "lost":
                for call in [s for s in self.open if s.is_call and s.tid // 10 == tid // 10][::-1]:
                    self.clear_above(call)
                    self.pop(call, call.children)
                    self.open.remove(call)
            elif span in self.open:
                self.end(ts, tid, span)

    def pop(self, span, time):
        stack = self.stacks[span.tid]
        at = stack.index(span)
        if at:
            stack[at - 1].children += time
        del stack[at]

    def leave(self, span):
        self.pop(span, span.children)
        span.nests, span.children = False, 0

    def clear_above(self, span):
        while (top := self.stacks[span.tid][-1]) is not span:
            self.leave(top)
            if top.is_call:
                self.open.remove(top)

    def end(self, ts, tid, span):
        stack = self.stacks[span.tid]
        above = stack[stack.index(span) + 1:] if span.nests and not span.is_call else []
        rivals = [other for other in above if other.is_call or other.name == span.name]
        if tid != span.tid or (rivals and not rivals[0].is_call):
            self.overlapping.add(span.name)
        if span.nests and (tid != span.tid or rivals):
            self.leave(span)
        if span.nests:
            self.clear_above(span)
            self.pop(span, ts - span.began)
        span.ended = ts
        self.open.remove(span)
        self.finished.append(span)


def report(*options):
    return json.loads(ktrace("report", "--format", "json", *options, "in.ktrace").stdout)


def check_spans(seed):
    chance, trace = random.Random(seed), Trace()
    events = list(paired_by_name(random_spans(chance)))
    for ts, kind, tid, span in events:
        if not span:
            trace.add(ts, kind, "", 3, tid=tid)
        elif span.is_call:
            trace.add(ts, kind, span.name, tid=tid, category="func", flags=NESTED)
        else:
            trace.add(ts, kind, span.name, span.began + 1, tid=tid,
                      flags=ASYNC * (span.name == "s0"))
    since, until = 0, 15000
    if seed % 2:
        since, until = chance.randrange(5000), chance.randrange(9000, 15000)
    window = ["--since", f"{START + since}ns", "--until", f"{START + until}ns"]
    model = Model(event for event in events if since <= event[0] <= until)
    counts, selves = Counter(), Counter()
    for span in model.finished:
        counts[span.name] += 1
        selves[span.name] += span.ended - span.began - span.children

    for picture in pictures(trace, *window):
        whole = [item for item in picture.slices if not {"unfinished", "unbegun"} & item[4].keys()]
        same(sorted((*item[1:4], "begin_tid" not in item[4]) for item in whole),
             sorted((span.began, span.ended, span.name, span.nests) for span in model.finished))

    document = report(*window)
    rows = [row for row in document["spans"] + document["functions"] if row["count"]]
    same({row["name"]: (row["count"], row["self"]) for row in rows},
         {name: (counts[name], selves[name]) for name in counts})

    folded = Counter()
    for line in Path(trace.export("folded", *window)).read_text().splitlines():
        folded[re.split("[; ]", line)[-2]] += int(line.split()[-1])
    assert sum(folded.values()) <= len(THREADS) * document["duration"]
    same({name: ns for name, ns in folded.items() if name[0] == "f"},
         {name: ns for name, ns in selves.items() if name[0] == "f"})

    lines = ktrace("dump", "--open", "--format", "json", *window, "in.ktrace").stdout.splitlines()
    same(sorted(json.loads(line)["ts"] - START for line in lines),
         [span.began for span in model.open])

    tree = ktrace("dump", "--format", "tree", *window, "in.ktrace").stdout.decode()
    timed = Counter(re.findall(r"^ *(\d+) ns .*\| +(?:} /\* )?(?:blk:)?(\w+)", tree, re.M))
    same(Counter((str(span.ended - span.began), span.name) for span in model.finished
                 if span.ended - span.began < 1000) - timed, Counter())


def check_flows(seed):
    """Each event of a flow is on a thread of its own, whose clock may be off by a little."""
    chance, trace, wanted = random.Random(seed), Trace(), []
    for began in range(10_000, 1_000_000, 10_000):
        times = sorted(began + chance.randrange(chance.choice([300, 5000])) for _ in range(3))
        times = [ts // 3 * 3 + n + 3 * chance.randrange(100) for n, ts in enumerate(times)]
        for n, phase in enumerate(["begin", "step", "end"]):
            trace.add(times[n], f"flow_{phase}", phase, 7, tid=11 + n)
        wanted.append(sorted(times))
    for picture in pictures(trace):
        same(sorted(picture.flows.values()), wanted)
    same([(row["count"], row["unfinished"]) for row in report()["flows"]], [(len(wanted), 0)])


def check_vcpus(seed):
    chance, trace = random.Random(seed), Trace()
    for ts in range(0, 500 * STEP, STEP):
        name = chance.choice(["kvm_entry", "kvm_exit"] * 4 + ["kvm_userspace_exit", "lost"])
        if name == "lost":
            trace.add(ts, "lost", "", 3, source=KERNEL, tid=0)
        else:
            trace.kvm(ts, name, {"reason_name": chance.choice(["io", "hlt"])}, chance.randrange(2))
    for picture in pictures(trace):
        drawn = Counter()
        for track, began, ended, name in picture.drawn():
            drawn[track, name.split(":")[0]] += ended - began
        same(dict(drawn), {(f"vCPU {row['vcpu']}", layer): row[layer] for row in report()["vcpus"]
                           for layer in ("guest", "kvm", "vmm", "halted") if row[layer]})


def for_all_seeds(check):
    for seed in SEEDS:
        try:
            check(seed)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {str(error)[:2000]}") from None


def test_spans_that_overlap_are_lost_and_are_cut():
    for_all_seeds(check_spans)


def test_flows_across_skewed_clocks():
    for_all_seeds(check_flows)


def test_vcpus_whose_events_are_missing():
    for_all_seeds(check_vcpus)


main(globals())

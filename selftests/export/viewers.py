# SPDX-License-Identifier: MIT
"""Reads perfetto (through protoc) and chrome (as strict JSON) into one picture, as viewers do."""

import ast
import json
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

from traces import START, Trace, run

HERE = Path(__file__).resolve().parent
PROTOC = ["protoc", f"-I{HERE}", "--decode=Trace", "track_events.proto"]
NO_PID = 5_000_000

Message = dict[Any, Any]
Row = tuple[Any, ...]


class Picture:
    def __init__(self) -> None:
        self.processes: dict[int, str] = {}
        self.tracks: dict[Any, Row] = {}  # by any key: (pid, name)
        self.slices: list[Row] = []  # (track, began, ended, name, args)
        self.requests: list[Row] = []  # and their stages, likewise
        self.marks: list[Row] = []  # (track, ts, name, args)
        self.counts: dict[Row, list[Row]] = defaultdict(list)
        self.flows: dict[int, list[int]] = defaultdict(list)

    def settle(self) -> Self:
        self.slices.sort(key=lambda item: (item[1], -item[2]))
        stacks: dict[Any, list[int]] = defaultdict(list)
        for track, began, ended, name, _ in self.slices:
            stack = stacks[track]
            while stack and stack[-1] <= began:
                stack.pop()
            assert not stack or ended <= stack[-1], f"{name} at {began} does not nest"
            stack.append(ended)
        return self

    def drawn(self) -> list[Row]:
        return [(self.tracks[track][1], *rest) for track, *rest, _ in self.slices]

    def marked(self) -> list[Row]:
        return [(self.tracks[track][1], *rest) for track, *rest in self.marks]


def parse_message(lines: Iterator[str]) -> Message:
    value: Any
    message: Message = {"packet": [], "argument": []}
    for line in lines:
        if line == "}":
            break
        key, _, value = line.partition(" ")
        key = key.rstrip(":")
        assert not key.isdigit(), f"field {key} is unknown"
        if value == "{":
            value = parse_message(lines)
        elif key == "ftrace":
            continue
        elif value[0] == '"':
            value = ast.literal_eval("b" + value).decode()
        else:
            value = "NaN" if value == "nan" else json.loads(value)
        if key in ("packet", "argument"):
            message[key].append(value)
        else:
            message[key] = value
    return message


def describe_track(picture: Picture, track: Message, owners: dict[int, int]) -> None:
    if "process" in track:
        owners[track["uuid"]] = track["process"]["pid"]
        if "name" in track["process"]:
            # Perfetto keeps the first.
            picture.processes.setdefault(track["process"]["pid"], track["process"]["name"])
    else:
        pid = owners[track["parent"]] if "parent" in track else NO_PID
        picture.tracks[track["uuid"]] = (pid, track.get("thread", track).get("name"))


def read_arguments(event: Message, tables: Message) -> Message:
    arguments = {}
    for argument in event["argument"]:
        (kind, value), = ((key, value) for key, value in argument.items()
                          if key not in ("name", "packet", "argument"))
        name = tables["argument", argument["name"]]
        assert name not in arguments
        arguments[name] = hex(value) if kind == "pointer" else value
    return arguments


def read_packets(path: str, picture: Picture) -> Iterator[tuple[int, Message, Any, Message]]:
    lines = run(*PROTOC, input=Path(path).read_bytes()).stdout.decode().splitlines()
    packets = parse_message(map(str.strip, lines))["packet"]
    tables: Message = {}
    owners: dict[int, int] = {}
    assert packets[0]["flags"] == 1 and all(packet["sequence"] == 1 for packet in packets)
    for packet in packets:
        for table, entry in packet.get("tables", {}).items():
            for item in entry if isinstance(entry, list) else [entry]:
                tables[table, item["iid"]] = item["text"]
        if "track" in packet:
            describe_track(picture, packet["track"], owners)
        if "event" in packet:
            event = packet["event"]
            assert event["track"] in picture.tracks and packet["flags"] == 2
            name = tables["name", event["name"]] if "name" in event else None
            yield packet["timestamp"] - START, event, name, read_arguments(event, tables)


def read_perfetto(path: str) -> Picture:
    picture = Picture()
    stacks: dict[int, list[Row]] = defaultdict(list)
    ended: set[int | None] = set()
    for ts, event, name, args in sorted(read_packets(path, picture), key=lambda item: item[0]):
        track = event["track"]
        if event["type"] == 1:
            stacks[track].append((ts, name, args))
        elif event["type"] == 2:
            began, name, args = stacks[track].pop()
            is_request = " requests" in (picture.tracks[track][1] or "")
            rows = picture.requests if is_request else picture.slices
            rows.append((track, began, ts, name, args))
        elif event["type"] == 3:
            picture.marks.append((track, ts, name, args))
        else:
            pid, title = picture.tracks[track]
            picture.counts[pid, title].append((ts, event.get("count", event.get("real_count"))))
        flow = event.get("flow", event.get("flow_end"))
        if flow:
            assert flow not in ended
            picture.flows[flow].append(ts)
            ended |= {event.get("flow_end")}
    assert not any(stacks.values())
    return picture.settle()


def distinct(pairs: list[tuple[str, Any]]) -> Message:
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def load_json(data: bytes) -> Any:
    return json.loads(data.decode(), parse_float=Decimal, parse_constant=refuse,
                      object_pairs_hook=distinct)


def read_chrome(path: str) -> Picture:
    picture, document = Picture(), load_json(Path(path).read_bytes())
    origin = int(document["otherData"]["origin_ns"]) - START
    for event in document["traceEvents"]:
        # Tracy needs these numbers, and would take async events for the thread's own.
        assert type(event["pid"]) is int and type(event["tid"]) is int and event["ph"] in "XiCMstf"
        track, phase, name = (event["pid"], event["tid"]), event["ph"], event["name"]
        args = {key: float(value) if isinstance(value, Decimal) else value
                for key, value in event.get("args", {}).items()}
        ts = origin + int(event.get("ts", 0) * 1000)
        if phase == "M" and name == "process_name":
            picture.processes[event["pid"]] = args["name"]
        elif phase == "M" and name == "thread_name":
            picture.tracks[track] = (event["pid"], args["name"])
        elif phase == "X" and "flow" not in args:
            picture.slices.append((track, ts, ts + int(event["dur"] * 1000), name, args))
        elif phase in "Xi":
            picture.marks.append((track, ts, name, args))
        elif phase == "C":
            (key, value), = args.items()
            assert type(value) in (int, float)
            picture.counts[event["pid"], f"{name}:{key}"].append((ts, value))
        elif phase != "M":
            assert picture.marks[-1][:2] == (track, ts) and name == event["cat"] == "flow"
            assert (phase == "s") == (event["id"] not in picture.flows)
            picture.flows[event["id"]].append(ts)
    return picture.settle()


def read_as_tracy(path: str) -> list[Row]:
    """(began, ended, name). It cuts each number to whole ns, and pairs ends by their order."""
    document = json.loads(Path(path).read_bytes())
    origin = int(document["otherData"]["origin_ns"]) - START
    edges, slices = [], []
    for event in document["traceEvents"]:
        if event["ph"] == "X":
            began = origin + int(event["ts"] * 1000)
            edges += [(began, event["tid"], event["name"]),
                      (began + int(event["dur"] * 1000), event["tid"], None)]
    stacks: dict[int, list[Row]] = defaultdict(list)
    for ts, tid, name in sorted(edges, key=lambda edge: edge[0]):
        if name:
            stacks[tid].append((ts, name))
        else:
            began, name = stacks[tid].pop()
            slices.append((began, ts, name))
    return sorted(slices)


def pictures(trace: Trace, *options: str) -> list[Picture]:
    return [read_perfetto(trace.export("perfetto", *options)),
            read_chrome(trace.export("chrome", *options))]

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Prints the ring records of a whole, uncompressed trace file, with no library.

It sorts them by their raw time, shows each field as a number, and checks nothing.
"""

import struct
import sys
from collections.abc import Iterator

SCHEMA, PIECE = 3, 64
MASK = 2**64 - 1


def items(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    at = 16
    while at < len(data):
        _, _, _, stored = struct.unpack_from("<IHHI", data, at)
        item, at = at + 40, at + 40 + stored
        while item < at:
            tag, head, tail = struct.unpack_from("<HHI", data, item)
            start = item + 8 + head
            yield tag, data[item + 8:start], data[start:start + tail]
            item = start + (tail + 7) // 8 * 8


def difference(source: Iterator[int]) -> int:
    number = 0
    for index, byte in enumerate(source):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            break
    return number >> 1 ^ -(number & 1)


def packed_records(tail: bytes, time: int) -> Iterator[list[int]]:
    slots: dict[int, list[int]] = {}
    source = iter(tail)
    for tag in source:
        if tag & 0x80:
            header = int.from_bytes(bytes(next(source) for _ in range(8)), "little")
            last = [header] + [0] * ((header & 0x1FF) - 1)
        else:
            last = slots[tag]
        time = time + difference(source) & MASK
        slots[tag & 0x7F] = [last[0], time] + [w + difference(source) & MASK for w in last[2:]]
        yield slots[tag & 0x7F]


def raw_records(tail: bytes) -> Iterator[list[int]]:
    words = [word for (word,) in struct.iter_unpack("<Q", tail)]
    while words:
        size = words[0] & 0x1FF
        yield words[:size]
        del words[:size]


def main() -> None:
    schemas: dict[tuple[int, int], tuple[str, list[str], int]] = {}
    lines = []
    with open(sys.argv[1], "rb") as file:
        data = file.read()
    for tag, head, tail in items(data):
        if tag == SCHEMA:
            kind, count = tail[2], tail[3]
            texts = [text.decode(errors="replace") for text in tail[32:].split(b"\0")]
            producer, event = struct.unpack_from("<II", head)
            schemas[producer, event] = texts[1], texts[4:4 + count], 3 if kind >= 4 else 2
        elif tag == PIECE:
            producer, _, _, packed, _, _, _, _, time = struct.unpack_from("<IIhHHHQQQ", head)
            for record in packed_records(tail, time) if packed else raw_records(tail):
                key = producer, record[0] >> 10 & 0xFFFF
                name, fields, first = schemas.get(key, ("end", [], 3))
                values = (f"{field}={word}" for field, word in zip(fields, record[first:]))
                lines.append((record[1], " ".join([name or "end", *values])))
    for _, line in sorted(lines, key=lambda pair: pair[0]):
        print(line)


if __name__ == "__main__":
    main()

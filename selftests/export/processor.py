# SPDX-License-Identifier: MIT
"""Asks Perfetto's own trace processor, from tools/setup/perfetto.sh, about a file."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from traces import run

HERE = Path(__file__).resolve().parent
# The methods of its protocol, and the fields of its messages.
APPEND, FINALIZE, QUERY = 1, 2, 3
STREAM_MESSAGE = 1
SEQUENCE, METHOD = 1, 2
APPEND_DATA, QUERY_ARGUMENTS, APPEND_RESULT, QUERY_RESULT = 101, 103, 201, 203
ARGUMENTS_SQL = 1
RESULT_COLUMN, RESULT_ERROR, RESULT_BATCH = 1, 2, 3
BATCH_TYPES, BATCH_INTEGERS, BATCH_STRINGS = 1, 2, 5
CELL_NULL, CELL_INTEGER, CELL_STRING = 1, 2, 4

PROBLEMS = "SELECT name, value FROM stats WHERE value > 0 AND severity != 'info'"
Rows = list[tuple[Any, ...]]


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def varints(data: Iterator[int]) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield number - (number >> 63 << 64)
            number = shift = 0


def parse(message: bytes) -> dict[int, list[Any]]:
    fields, data = defaultdict[int, list[Any]](list), iter(message)
    numbers = varints(data)
    for tag, value in zip(numbers, numbers):
        fields[tag >> 3].append(bytes(next(data) for _ in range(value)) if tag & 7 else value)
    return fields


def cells(batch: dict[int, list[Any]]) -> Iterator[Any]:
    integers = varints(iter(b"".join(batch[BATCH_INTEGERS])))
    strings = iter(b"".join(batch[BATCH_STRINGS]).decode().split("\0"))
    for kind in b"".join(batch[BATCH_TYPES]):
        assert kind in (CELL_NULL, CELL_INTEGER, CELL_STRING), kind
        yield None if kind == CELL_NULL else next(integers if kind == CELL_INTEGER else strings)


def ask(path: str, *queries: str) -> list[Rows]:
    """Each query's rows. It fails if the import has met any error or loss."""
    calls = [field(METHOD, APPEND) + field(APPEND_DATA, Path(path).read_bytes()),
             field(METHOD, FINALIZE)]
    calls += [field(METHOD, QUERY) + field(QUERY_ARGUMENTS, field(ARGUMENTS_SQL, sql.encode()))
              for sql in (PROBLEMS, *queries)]
    folder = run(HERE.parents[1] / "tools/setup/perfetto.sh").stdout.decode().splitlines()[-1]
    replies = run("node", HERE / "processor.js", folder, input=b"".join(
        field(STREAM_MESSAGE, field(SEQUENCE, n) + call) for n, call in enumerate(calls))).stdout
    answers: list[Rows] = []
    for reply in map(parse, parse(replies)[STREAM_MESSAGE]):
        for result in map(parse, reply[APPEND_RESULT] + reply[QUERY_RESULT]):
            assert not any(result[RESULT_ERROR]), result[RESULT_ERROR]
            if result[RESULT_COLUMN]:
                width = len(result[RESULT_COLUMN])
                answers.append([])
            for batch in result[RESULT_BATCH]:
                answers[-1] += zip(*[cells(parse(batch))] * width)
    assert len(answers) == 1 + len(queries) and not answers[0], answers[0]
    return answers[1:]

# SPDX-License-Identifier: MIT
"""C string literals, read and written."""

import re

from .model import Invalid

TOKEN = re.compile(r'\s*(?:"(?P<string>(?:[^"\\]|\\.)*)"|(?P<macro>\w+)|(?P<comma>,)|#.*|$)')
PRI_MACRO = re.compile(r"(?:\w+_)?PRI([diouxX])(\w*)")
NARROW_SIZE = re.compile(r"(?:LEAST)?(?:8|16|32)|FAST8")

# QEMU's other macros, by how their names end. lib/read/import/declaration_format.c has them too.
QEMU_MACROS = {
    "FMT_plx": "%016lx", "FMT_lx": "%016lx", "FMT_ptr": "%016lx", "FMT_ld": "%ld", "FMT_lu": "%lu",
    "ADDR_FMT": "%lx", "FMT_PCIBUS": "lx", "FMT_pid": "%d",
}
ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))")
SIMPLE_ESCAPES = dict(zip(b"abefnrtv\\'\"?", b"\a\b\033\f\n\r\t\v\\'\"?"))

# Three octal digits end an escape whatever follows, and no ? is left to start a trigraph.
SPELLINGS = [chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}" for byte in range(256)]
for _character in '\\"?':
    SPELLINGS[ord(_character)] = "\\" + _character


def _unescape(match: re.Match[bytes]) -> bytes:
    octal, hexadecimal, short, long, simple = match.groups()
    try:
        if short or long:
            return chr(int(short or long, 16)).encode()
        if simple:
            return bytes([SIMPLE_ESCAPES[simple[0]]])
        return bytes([int(octal, 8) if octal else int(hexadecimal, 16)])
    except (KeyError, ValueError, OverflowError):
        raise Invalid(f"bad escape {match[0].decode(errors='replace')} in the format") from None


def _string_value(body: str) -> str:
    if "\\" not in body:
        return body
    data = ESCAPE.sub(_unescape, body.encode("utf-8", "surrogateescape"))
    return data.decode("utf-8", "surrogateescape")


def _macro_value(name: str) -> str:
    """As it is defined for a 64-bit target on a 64-bit machine."""
    for ending, value in QEMU_MACROS.items():
        if name.endswith(ending):
            return value
    match = PRI_MACRO.fullmatch(name)
    if not match:
        raise Invalid(f"unknown macro '{name}' in the format; write its value there, in quotes")
    return ("" if NARROW_SIZE.fullmatch(match[2]) else "l") + match[1]


def parse_formats(text: str) -> tuple[list[str], int]:
    """The values of comma-separated runs of literals and macros, and where the last ends."""
    formats: list[list[str]] = [[]]
    at = 0
    while True:
        token = TOKEN.match(text, at)
        if not token:
            rest = text[at:].strip()
            raise Invalid("the format lacks its closing quote" if rest.startswith('"') else
                          f"unexpected '{rest[:40]}' where a quoted format should be")
        if token.lastgroup is None:
            break
        if token.lastgroup == "comma":
            formats.append([])
        elif token.lastgroup == "macro":
            formats[-1].append(_macro_value(token["macro"]))
        else:
            formats[-1].append(_string_value(token["string"]))
        at = token.end()
    if len(formats) > 1 and not all(formats):
        raise Invalid("a comma stands where a format should be")
    return ["".join(parts) for parts in formats if parts], at


def c_string(text: str) -> str:
    """A literal in plain ASCII."""
    data = text.encode("utf-8", "surrogateescape")
    return '"' + data.decode("latin-1").translate(SPELLINGS) + '"'

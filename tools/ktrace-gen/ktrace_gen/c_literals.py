# SPDX-License-Identifier: MIT
"""C string literals, read and written."""

import re

from .model import Invalid

TOKEN = re.compile(r'\s*(?:"(?P<string>(?:[^"\\]|\\.)*)"|(?P<macro>\w+)|(?P<comma>,)|#.*|$)')
PRI_MACRO = re.compile(r"PRI([diouxX])(?:(?:LEAST)?(?:8|16|32)|FAST8|"
                       r"((?:LEAST)?64|FAST(?:16|32|64)|MAX|PTR))")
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
    """As glibc defines it on a 64-bit machine."""
    match = PRI_MACRO.fullmatch(name)
    if not match:
        raise Invalid(f"unknown macro '{name}' in the format: only <inttypes.h>'s PRI macros work")
    return ("l" if match[2] else "") + match[1]


def parse_formats(text: str) -> tuple[list[str], int]:
    """The values of comma-separated runs of literals and PRI macros, and where the last ends."""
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

# SPDX-License-Identifier: MIT
"""A QEMU that runs no guest code, and its monitor."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support import qemu_path

SECONDS = 300


class Monitor:
    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(SECONDS)
        self.stream = connection.makefile("rw")
        self.stream.readline()
        self.qmp("qmp_capabilities")
        self.pid = int(Path("pid").read_text())

    def reply(self, command: str, **arguments: object) -> Any:
        """The request's ID is its command."""
        print(json.dumps({"execute": command, "arguments": arguments, "id": command}),
              file=self.stream, flush=True)
        while "id" not in (reply := json.loads(self.stream.readline())):
            pass
        return reply

    def qmp(self, command: str, **arguments: object) -> Any:
        reply = self.reply(command, **arguments)
        assert "return" in reply, reply
        return reply["return"]

    def hmp(self, line: str) -> str:
        return str(self.qmp("human-monitor-command", **{"command-line": line})).strip()


def command_line(release: str, *options: str) -> list[str]:
    return [qemu_path(release), "-accel", "qtest", "-nodefaults", "-display", "none", "-S",
            "-pidfile", "pid", *(options if "-M" in options else ("-M", "none", *options))]


@contextlib.contextmanager
def running(release: str, *options: str) -> Iterator[Monitor]:
    """At the end QEMU has quit. What it printed is in the file stderr."""
    ours, theirs = socket.socketpair()
    with ours, open("stderr", "wb") as errors:
        with theirs:
            process = subprocess.Popen(
                [*command_line(release, *options), "-mon", "qmp,mode=control",
                 "-chardev", f"socket,id=qmp,fd={theirs.fileno()}"],
                pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL, stderr=errors)
        try:
            monitor = Monitor(ours)
            # A daemon is no child of ours, so only a pidfd can wait for it.
            pidfd = os.pidfd_open(monitor.pid)
            try:
                yield monitor
            finally:
                signal.pidfd_send_signal(pidfd, signal.SIGTERM)
                select.select([pidfd], [], [], SECONDS)
                os.close(pidfd)
        finally:
            process.kill()
            process.wait()

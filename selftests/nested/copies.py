# SPDX-License-Identifier: MIT
"""Many nested guests for the price of one boot.

    with copies.Original(folder, options) as original:
        original.save()
    with copies.Copy(folder, options, "web") as vm:
        vm.run("diskload /dev/vda")

Each copy is a QEMU of its own, which resumes the saved Linux in a private mapping of its memory.
Its options must give it the same devices, though what is behind them may differ.
"""

import json
import shutil
import socket
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nested

MEMORY = "256M"
SKIP_MEMORY = [{"capability": "x-ignore-shared", "state": True}]


class Machine(nested.Machine):
    """One with a monitor, and with its memory in a file of that folder."""

    def __init__(self, folder: Path, options: Sequence[str], name: str, share: str) -> None:
        memory = f"memory-backend-file,id=ram,size={MEMORY},mem-path={folder}/memory,share={share}"
        super().__init__([*options, "-object", memory, "-machine", "memory-backend=ram"],
                         name=name, memory=MEMORY)
        self.folder = folder

    def boot_options(self) -> list[str]:
        return [*super().boot_options(), "-qmp", f"unix:{self.work}/qmp,server=on,wait=off"]

    def qmp(self, command: str, **arguments: object) -> Any:
        with socket.socket(socket.AF_UNIX) as connection:
            while connection.connect_ex(str(self.work / "qmp")):
                if self.process.poll() is not None:
                    raise self.error(f"ended with status {self.process.returncode}")
                time.sleep(0.05)
            with connection.makefile("rw") as stream:
                for request in ({"execute": "qmp_capabilities"},
                                {"execute": command, "arguments": arguments, "id": 1}):
                    print(json.dumps(request), file=stream, flush=True)
                reply = next(reply for reply in map(json.loads, stream) if "id" in reply)
        if "error" in reply:
            raise self.error(f"refused {command}: {reply['error']}")
        return reply["return"]

    def migrate(self, command: str, uri: str) -> None:
        self.qmp("migrate-set-capabilities", capabilities=SKIP_MEMORY)
        self.qmp(command, uri=uri)
        while (status := self.qmp("query-migrate").get("status")) != "completed":
            if status == "failed":
                raise self.error("could not be migrated")
            time.sleep(0.05)


class Original(Machine):
    def __init__(self, folder: Path, options: Sequence[str]) -> None:
        super().__init__(folder, options, "original", "on")

    def make_initramfs(self) -> Path:
        return Path(shutil.copy(super().make_initramfs(), self.folder / "initramfs"))

    def save(self) -> None:
        self.migrate("migrate", f"exec:cat >{self.folder}/state")


class Copy(Machine):
    def __init__(self, folder: Path, options: Sequence[str], name: str) -> None:
        super().__init__(folder, [*options, "-incoming", "defer"], name, "off")

    def make_initramfs(self) -> Path:
        return self.folder / "initramfs"

    def wait_until_ready(self) -> None:
        self.migrate("migrate-incoming", f"exec:cat {self.folder}/state")
        self.run("true")

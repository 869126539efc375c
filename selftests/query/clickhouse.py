# SPDX-License-Identifier: MIT
"""Runs the ClickHouse servers of tools/setup/clickhouse.sh on loopback, as shards of 'fleet'."""

import os
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

SETUP = Path(__file__).resolve().parents[2] / "tools/setup/clickhouse.sh"
PASSWORD = "not for printing"
CONFIG = """<yandex>
<logger><level>warning</level><console>1</console></logger>
<listen_host>127.0.0.1</listen_host><http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
<path>{folder}/</path><users_config>users.xml</users_config><timezone>UTC</timezone>
<mark_cache_size>67108864</mark_cache_size>
<remote_servers><fleet>{shards}</fleet></remote_servers>
</yandex>"""
SHARD = ("<shard><replica><host>127.0.0.1</host><port>{}</port>"
         f"<password>{PASSWORD}</password></replica></shard>")
USERS = f"""<yandex>
<profiles><default/></profiles><quotas><default/></quotas>
<users><default><password>{PASSWORD}</password><networks><ip>127.0.0.1</ip></networks>
<profile>default</profile><quota>default</quota></default></users>
</yandex>"""


class Server:
    def __init__(self, root: Path, folder: Path, http: int, tcp: int, shards: str) -> None:
        self.root = root
        self.folder = folder
        self.url = f"http://127.0.0.1:{http}"
        (folder / "users.xml").write_text(USERS)
        (folder / "config.xml").write_text(
            CONFIG.format(http=http, tcp=tcp, folder=folder, shards=shards))

    def ask(self, sql: str) -> list[list[str]]:
        request = urllib.request.Request(
            self.url, sql.encode(), {"X-ClickHouse-User": "default", "X-ClickHouse-Key": PASSWORD})
        with urllib.request.urlopen(request) as reply:
            return [line.split("\t") for line in reply.read().decode().splitlines()]

    def start(self) -> None:
        libraries = ":".join(f"{self.root}/{path}" for path in [
            "lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu", "usr/lib",
            "usr/lib/x86_64-linux-gnu/clickhouse", "usr/lib/clickhouse"])
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [self.root / "lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "--library-path",
                 libraries, self.root / "usr/sbin/clickhouse-server",
                 f"--config-file={self.folder}/config.xml"], cwd=self.folder, stdout=log,
                stderr=log, env={"TZDIR": f"{self.root}/usr/share/zoneinfo", "TZ": "UTC"})
        while self.process.poll() is None:
            try:
                self.ask("SELECT 1")
                return
            except urllib.error.HTTPError:
                raise
            except OSError:
                time.sleep(0.1)
        raise RuntimeError((self.folder / "log").read_text())

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                 for _ in range(count)]
    return ports


@contextmanager
def cluster(count: int) -> Iterator[list[Server]]:
    root = Path(subprocess.check_output([SETUP], text=True).splitlines()[-1])
    os.environ["no_proxy"] = "127.0.0.1"
    os.environ["KTRACE_CLICKHOUSE_PASSWORD"] = PASSWORD
    ports = free_ports(2 * count)
    shards = "".join(map(SHARD.format, ports[count:]))
    with ExitStack() as stack:
        servers = [Server(root, Path(stack.enter_context(tempfile.TemporaryDirectory())), http, tcp,
                          shards) for http, tcp in zip(ports[:count], ports[count:])]
        for server in servers:
            stack.callback(server.kill)
            server.start()
        yield servers

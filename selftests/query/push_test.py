#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native suite=clickhouse timeout=600
"""ktrace push, against two real servers."""

import http.server
import itertools
import os
import re
import ssl
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "export"))
sys.path.append(str(Path(__file__).resolve().parents[1] / "watch"))

import host  # noqa: E402
from clickhouse import PASSWORD, cluster  # noqa: E402
from traces import BUILD, NASTY, U64_MAX, Trace, extremes, ktrace, main, run, same  # noqa: E402

MANUAL = Path(__file__).resolve().parents[2] / "Documentation/query.md"


def reads(count, duration, instance):
    trace = Trace()
    for n in range(count):
        trace.span(n * 10_000, n * 10_000 + duration, "read", instance=instance)
    return trace.save(f"{instance}.ktrace")


def push(*arguments, url=None, **more):
    return ktrace("push", "--clickhouse", url or first.url, *arguments, **more).stderr


def counts(name):
    return [int(first.ask(f"SELECT count() FROM ktrace.{table} WHERE host = '{name}'")[0][0])
            for table in ["events", "spans", "requests", "stages"]]


@contextmanager
def relay(on_insert=lambda: True, tls=None):
    """Passes requests to the first server. After an insert, on_insert says whether to reply."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answer = urllib.request.urlopen(urllib.request.Request(
                first.url + self.path, body,
                {"Authorization": self.headers["Authorization"]})).read()
            if not body or on_insert():
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s"
                                 % (len(answer), answer))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_the_manuals_questions():
    for n in range(1, 21):
        push("--host", f"h{n}", reads(100, n * 100, f"vm{n}"), url=servers[n % 2].url)
    same([first.ask(sql) for sql in re.findall(r"```sql\n(.*?)```", MANUAL.read_text(), re.S)],
         [[["h20", "unknown", "100"]], [["h20", "vm20", "2000"], ["h19", "vm19", "1900"]]])
    shares = [int(server.ask("SELECT count() FROM ktrace.spans_local")[0][0]) for server in servers]
    assert all(shares) and sum(shares) == 2000, shares


def test_a_second_push_adds_nothing():
    path = reads(50, 10, "twice")
    push("--host", "twice", path)
    assert b"sent 0 rows" in push("--host", "twice", path, url=second.url)
    same(counts("twice"), [100, 50, 50, 50])


def test_replies_are_lost():
    with relay(lambda: False) as url:
        assert b"trying again" in push("--host", "lost", reads(50, 10, "lost"), url=url)
    same(counts("lost"), [100, 50, 50, 50])


def test_a_killed_push_resumes():
    path = reads(40_000, 10, "killed")
    with relay(lambda: process.kill()) as url:
        process = subprocess.Popen([BUILD / "ktrace", "push", "--clickhouse", url, "--host",
                                    "killed", path])
        same(process.wait(), -9)
    assert 0 < counts("killed")[0] < 80_000
    push("--host", "killed", path)
    same(counts("killed"), [80_000, 40_000, 40_000, 40_000])


def test_a_shard_restarts():
    path = reads(50, 10, "restart")
    second.kill()
    with subprocess.Popen([BUILD / "ktrace", "push", "--clickhouse", first.url, "--host", "restart",
                           path], stderr=subprocess.PIPE) as process:
        warning = process.stderr.readline()
        second.start()
        process.stderr.read()
    assert b"trying again" in warning, warning
    same(process.returncode, 0)
    same(counts("restart"), [100, 50, 50, 50])


def test_the_servers_are_killed_in_mid_push():
    inserts = itertools.count()

    def kill_at_the_first():
        if next(inserts):
            return True
        for server in servers:
            server.kill()
            server.start()
        return False

    with relay(kill_at_the_first) as url:
        assert b"trying again" in push("--host", "mid", reads(40_000, 10, "mid"), url=url)
    same(counts("mid"), [80_000, 40_000, 40_000, 40_000])


def test_files_as_one_trace_count_once_wherever_they_lie():
    for folder in map(Path, ["here", "there"]):
        folder.mkdir()
        (folder / "events").write_text('take(int n) "%d"\n')
        for name, ts in ("a", 0), ("b", 1):
            (folder / name).write_text(f"7@1.00000{ts}:take {ts}\n")
        push("--host", "one", "--as-one", "--events", folder / "events", folder / "a", folder / "b")
    same(first.ask("SELECT uniqExact(trace), count() FROM ktrace.events WHERE host = 'one'"),
         [["1", "2"]])
    assert b"--as-one" in push("--guest-trace", "here/a", "here/a", "here/b", status=2)
    assert b"give a date" in push("--since", "-10s", "here/a", status=2)


def test_the_order_of_files_and_filters_does_not_count():
    files = [Trace().add(0, "instant", "a").save("a"),
             Trace().add(0, "instant", "b", tid=21).save("b")]
    options = [["-p", "10"], ["-p", "20"], ["-e", "a"], ["-e", "b"], ["--until", "100"]]
    for database, step in ("forwards", 1), ("backwards", -1):
        arguments = ["--as-one", *sum(options[::step], []), *files[::step]]
        push("--host", "order", *arguments)
        push("--database", database, "--create", *arguments)
    same(counts("order")[0], 2)
    same(*(first.ask(f"SELECT trace, seq, name FROM {database}.events ORDER BY seq")
           for database in ["forwards", "backwards"]))
    push("--host", "signs", "-e", "a", "-e", "-*", "a")
    push("--host", "signs", "-e", "-*", "-e", "a", "a")
    push("--host", "signs", "-e", "-*,a", "a")
    same(counts("signs")[0], 1)
    for since, until in ("4.1", "5.5"), ("4.5", "5.1"):
        push("--host", "times", "--since", since, "--until", until, "a")
    same(counts("times")[0], 2)


def test_the_user_says_what_a_request_is():
    trace = Trace().add(0, "instant", "take", 0, {"n": 1})
    path = trace.add(70, "instant", "give", 0, {"n": 1}, tid=12).save()
    push("--host", "pairs", "--from", "take", "--to", "give", "--key", "n", path)
    same(first.ask("SELECT kind, duration FROM ktrace.requests WHERE host = 'pairs'"),
         [["pair", "70"]])


def test_rows_have_the_wall_clocks_time():
    assert b"dated 1970" in push("--host", "undated", reads(2, 10, "undated"))
    Path("log").write_text("7@1800000000.000005:take 1\n")
    assert b"1970" not in push("--host", "dated", "log")
    same(first.ask("SELECT toUInt32(time), realtime FROM ktrace.events WHERE host = 'dated'"),
         [["1800000000", "1800000000000005000"]])


def test_watch_keeps_its_incidents_while_the_server_is_away():
    def pushed():
        return first.ask("SELECT visitParamExtractInt(args, 'id') AS id FROM ktrace.events "
                         "WHERE host = 'watched' AND name = 'fault' ORDER BY id")

    os.mkdir("rings", 0o700)
    os.environ["KTRACE_DIR"] = os.path.abspath("rings")
    options = "--trigger", "fault", "--after", "0s", "--clickhouse", first.url, "--host", "watched"
    try:
        service = host.watch(*options)
        host.Vm("a").do("fault 1")
        host.wait_for(pushed)
        first.kill()
        host.Vm("b").do("fault 2")
        host.wait_for(lambda: len(host.index()) == 2)
        host.stop(service)
        service = host.watch(*options)
        host.wait_for(lambda: "wait to be pushed" in Path("said").read_text())
        first.start()
        host.wait_for(lambda: len(pushed()) > 1)
        host.stop(service)
        same(pushed(), [["1"], ["2"]])
        assert PASSWORD not in Path("said").read_text()
    finally:
        del os.environ["KTRACE_DIR"]
        for process in host.started:
            process.kill()
            process.wait()
        if first.process.poll() is not None:
            first.start()


def test_one_server_keeps_values_exact():
    path = extremes().add(1, "instant", NASTY).save()
    assert b"--create" in push("--database", "alone", path, status=1)
    push("--database", "alone", "--create", path)
    rows = first.ask("SELECT hex(name), visitParamExtractRaw(args, 'max') FROM alone.events "
                     "ORDER BY seq")
    same(rows[0][1], str(U64_MAX))
    same(bytes.fromhex(rows[1][0]), NASTY.replace(b"\xff", b"\\xff"))


def test_passwords():
    path = reads(2, 10, "password")
    wrong = {**os.environ, "KTRACE_CLICKHOUSE_PASSWORD": "hidden"}
    error = push(path, env=wrong, status=1)
    assert b"HTTP 401" in error and b"hidden" not in error, error
    assert b"hidden" not in push(path, url=first.url.replace("//", "//me:hidden@"), status=2)
    Path("password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    push("--password-file", "password", path, env=wrong)


def test_certificates_are_checked():
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
        "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "certificate")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("certificate", "key")
    path = reads(2, 10, "tls")
    with relay(tls=tls) as url:
        assert b"certificate" in push(path, url=url, status=1)
        push("--host", "tls", "--ca-file", "certificate", path, url=url)
    same(counts("tls"), [4, 2, 2, 2])


with cluster(2) as servers:
    first, second = servers
    for shard in servers:
        push("--create", "--cluster", "fleet", url=shard.url)
    main(globals())

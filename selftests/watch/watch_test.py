#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native
"""ktrace watch without the kernel's events, and the triggers that it shares with ktrace record."""

import http.server
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

sys.dont_write_bytecode = True

from host import (BUILD, Vm, dump, folder_size, index, run_cases, start_saying, stop,  # noqa: E402
                  wait_for, watch)

AT_FAULTS = "--trigger", "fault", "--after", "0s"


def report(line):
    return json.loads(subprocess.check_output(
        [BUILD / "ktrace", "report", "--format", "json", f"out/{line['file']}"]))


def a_slow_request_saves_its_own_vm_with_a_mark_and_a_verdict():
    service = watch("--trigger", "request>50ms", "--where", "queue == 3", "--before", "100s")
    slow, other = Vm("slow"), Vm("other")
    other.do("requests 0 5", "request 60000 2")
    slow.do("requests 0 5", "request 60000 3")
    line, = stop(service)
    assert (line["instance"], line["trigger"]) == ("slow", "request>50ms"), line
    assert line["duration"] >= 60e6 and line["args"] == {"queue": 3}, line
    assert line["cause"]["kind"] == "unknown" and "blk:request took" in line["verdict"], line
    events = dump(f"out/{line['file']}")
    assert {event["instance"] for event in events} == {"slow"} and len(events) == 14, events
    assert (events[-1]["name"], events[-1]["ts"]) == ("trigger", line["ts"]), events[-1]


def a_request_that_is_as_slow_as_those_before_it_still_has_its_time_placed():
    service = watch("--trigger", "request>50ms", "--where", "queue == 3")
    Vm("slow").do("request 2500000", "request 60000 3")
    line, = stop(service)
    assert line["ordinary"] and line["cause"]["duration"] == line["duration"], line
    assert "not much more than those before it" in line["verdict"], line
    assert "of it were spent where the trace cannot tell" in line["verdict"], line


def a_first_span_is_a_request_once_a_second_has_ended():
    service = watch("--trigger", "request>50ms", "--after", "0s", "--metrics", "m.prom")
    Vm("once").do("work 60000 0", "exit 0")
    Vm("twice").do("work 60000 1", "work 60000 2")
    lines = stop(service)
    assert [line["args"]["id"] for line in lines] == [1, 2], lines
    for line in lines:
        assert line["args"] in [event.get("args") for event in dump(f"out/{line['file']}")], line
    for name, count in ("once", 0), ("twice", 2):
        assert f'duration_seconds_count{{vm="{name}"}} {count}\n' in Path("m.prom").read_text()


def a_trigger_can_name_one_kind_of_disk_request():
    trigger = "--trigger", "virtio-blk:write>10ms"
    recorder = start_saying("recording", "record", "--trigger", "request>100s", *trigger)
    os.rename("said", "recorder")
    service = watch(*trigger)
    Vm("vm").do("read 50000 8", "write 20000 16", "read 0 24")
    line, = stop(service)
    assert (line["name"], line["args"]["sector"]) == ("write", 16), line
    recorder.terminate()
    assert recorder.wait() == 0 and "triggered: virtio-blk:write" in Path("recorder").read_text()


def a_percentile_is_the_vms_own():
    service = watch("--trigger", "request>p50", "--after", "100s")
    quick, slow = Vm("quick"), Vm("slow")
    quick.do("requests 0 100", "request 200000 1")
    slow.do("requests 400000 3", "request 0 1")
    line, = stop(service)
    assert (line["instance"], line["args"]) == ("quick", {"queue": 1}), line


def marginal_requests_leave_the_allowance_to_slow_ones():
    service = watch("--trigger", "request>p50", "--after", "0s", "--max-rate", 3, "--where",
                    "queue > 0")
    Vm("vm").do(*["request 0 1"] * 40, "request 300000 2", "request 300000 3")
    lines = stop(service)
    assert [line["args"]["queue"] for line in lines[-2:]] == [2, 3], lines
    # One of the forty may have been preempted, and is then not marginal.
    assert sum(line["duration"] <= 1e6 for line in lines) <= 1, lines


def watched_pids(service):
    """The living processes of which it holds a pidfd."""
    infos = subprocess.run(f"cat /proc/{service.pid}/fdinfo/*", shell=True, capture_output=True)
    return [int(pid) for pid in re.findall(rb"^Pid:\t(\d+)$", infos.stdout, re.M)]


def a_daemon_does_not_end_with_its_parent():
    service = watch("--trigger", "death", "--metrics", "m.prom", "--interval", "0s")
    vm = Vm("daemon")
    vm.do("daemonize", "request 0")
    assert vm.process.wait() == 0
    wait_for(lambda: 'ktrace_events_total{vm="daemon"} 3' in Path("m.prom").read_text())
    wait_for(lambda: watched_pids(service))
    vm.do("crash")
    line, = wait_for(index)
    assert line["pid"] != vm.process.pid and "status" not in line, line
    stop(service)


def incidents_wait_for_the_server_and_are_pushed_once():
    class Server(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            asked.append(self.path)
            self.send_response(200 if is_up else 503)
            self.end_headers()
            self.wfile.write(b"0\n")

        def log_message(self, *words):
            pass

    asked, is_up = [], False
    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        options = *AT_FAULTS, "--clickhouse", f"http://127.0.0.1:{server.server_port}"
        service = watch(*options, "--max-age", "1ms")
        Vm("vm").do("fault 1")
        wait_for(lambda: "wait to be pushed: 1" in Path("said").read_text())
        assert len(stop(service)) == 1
        is_up = True
        asked.clear()
        stop(watch(*options))
        assert any("INSERT" in path for path in asked), asked
        asked.clear()
        assert len(stop(watch(*options))) == 1 and not asked, asked
        server.shutdown()


def a_signal_is_told_from_an_exit():
    service = watch("--trigger", "death", "--metrics", "m.prom", "--interval", "0s")
    vms = [Vm(name) for name in ("crashes", "exits", "is killed", "is done")]
    wait_for(lambda: Path("m.prom").read_text().count("\nktrace_events_total{") == 4)
    vms[0].do("crash")
    vms[1].do("exit 3")
    vms[2].process.kill()
    vms[3].do("exit 0")
    wait_for(lambda: len(index()) == 4)
    ends = {line["instance"]: (line.get("signal"), line.get("status")) for line in stop(service)}
    assert ends == {"crashes": (signal.SIGSEGV, None), "exits": (None, 3),
                    "is killed": (signal.SIGKILL, None), "is done": (None, 0)}, ends


def a_storm_is_limited_and_counted():
    service = watch(*AT_FAULTS, "--max-rate", 1, "--metrics", "m.prom")
    Vm("stormy").do(*["fault 1"] * 20)
    Vm("calm").do("fault 2")
    assert [line["instance"] for line in stop(service)] == ["stormy", "calm"], index()
    assert 'triggers_total{vm="stormy",kind="event"} 19\n' in Path("m.prom").read_text()


def a_noisy_vm_pushes_out_only_its_own_incidents():
    service = watch(*AT_FAULTS, "--max-size", "256K", "--max-rate", 100, "--before", "100s")
    Vm("calm").do("fault 0")
    Vm("noisy").do(*[line for n in range(8) for line in ("noise 6000", f"fault {n}")])
    kept = [(line["instance"], line["args"]["id"]) for line in stop(service)]
    assert kept[0] == ("calm", 0) and kept[-1] == ("noisy", 7) and len(kept) < 9, kept
    assert folder_size() <= 256 << 10
    assert "trigger" in [event["name"] for event in dump(f"out/{index()[-1]['file']}")]


def a_crash_loop_without_a_name_pushes_out_only_its_own_incidents():
    options = *AT_FAULTS, "--max-size", "256K", "--max-rate", 100, "--before", "100s"
    service = watch(*options)
    for number, name in enumerate(["calm", ""]):
        Vm(name).do("noise 3000", f"fault {number}", f"fault {number}")
    for number in range(2, 18):
        vm = Vm("")
        vm.do("noise 3000", f"fault {number}", "exit 0")
        wait_for(lambda: vm.process.pid not in watched_pids(service) and
                 any(line["args"]["id"] == number for line in index()))
        if number == 5:
            stop(service)
            service = watch(*options)
    kept = [line["args"]["id"] for line in stop(service)]
    assert kept[:4] == [0, 0, 1, 1] and kept[-1] == 17 and 2 not in kept, kept


def a_crash_loop_without_a_name_has_one_allowance():
    service = watch(*AT_FAULTS, "--trigger", "death", "--max-rate", 1)
    Vm("").do("exit 0")
    wait_for(index)
    for number in range(4):
        Vm("").do(f"fault {number}", "exit 0")
    Vm("named").do("fault 9")
    found = [(line["trigger"], line.get("command")) for line in stop(service)]
    assert found == [("death", "vm"), ("fault", "vm"), ("fault", None)], found


def a_long_request_has_the_room_that_other_vms_leave_and_a_cut_is_marked():
    def write(count):
        """No faster than the service reads, so that no ring overflows."""
        for _ in range(count // 10000):
            due = counted() + 10000
            vm.do("bulk 10000")
            wait_for(lambda: counted() >= due)

    def counted():
        found = re.search('ktrace_events_total{vm="busy"} (.*)', Path("m.prom").read_text())
        return int(found[1]) if found else 0

    service = watch("--trigger", "request>1ms", "--before", "0s", "--after", "0s", "--metrics",
                    "m.prom", "--interval", "0s")
    for number in range(15):
        Vm(f"gone{number}").do("exit 0")
    vm = Vm("busy", KTRACE_BUFFER=f"{4 * os.sysconf('SC_NPROCESSORS_CONF')}M")
    for number, count in enumerate([10000, 90000]):
        vm.do(f"begin {number}")
        write(count)
        # Longer than the time for which all events are kept.
        vm.do("sleep 1100000", "bulk 1000", f"end {number}")
        wait_for(lambda: index()[number:])
    whole, cut = stop(service)
    assert "cut" not in whole and dump(f"out/{whole['file']}")[0]["name"] == "begin", whole
    assert not report(whole)["parts_missing"]
    assert cut["cut"] and report(cut)["parts_missing"], cut


def a_restart_catches_up_and_mends_the_folder():
    vm = Vm("vm")
    vm.do("fault 0")
    wait_for(lambda: Path("clock").touch() or
             Path("clock").stat().st_mtime > Path("rings").stat().st_mtime + 0.5)
    service = watch(*AT_FAULTS)
    vm.do("fault 1")
    wait_for(index)
    service.kill()
    service.wait()
    vm.do("request 20000", "fault 2")
    for name in ".20200101T000000.0Z-half.ktrace", "20200101T000000.0Z-half.ktrace", "notes":
        Path("out", name).write_text("x")
    with open("out/incidents.jsonl", "a") as file:
        file.write('{"file":"2020')
    lines = stop(watch(*AT_FAULTS))
    assert [line["args"]["id"] for line in lines] == [1, 2], lines
    assert Path("out/notes").exists()

    os.utime(f"out/{lines[0]['file']}", (0, 0))
    assert stop(watch("--max-age", "1d")) == lines[1:]


def traced_text_stays_out_of_the_shells_way():
    name = "../$(touch x)\"`touch x`';\n"
    service = watch(*AT_FAULTS, "--metrics", "m.prom", "--exec",
                    'cat >line; cp "$1" copy; printf %s "$KTRACE_INCIDENT_INSTANCE" >name')
    Vm(name).do("fault 1")
    line, = stop(service)
    assert json.loads(Path("line").read_text()) == line and dump("copy")
    assert Path("name").read_text() == line["instance"] == name and not Path("x").exists(), line
    assert '{vm="../$(touch x)\\"`touch x`\';\\\\x0a"}' in Path("m.prom").read_text()


def mistakes_are_named():
    watch()
    for words, cause in ((["--dir", "out"], "another ktrace watch"), ([], "--dir"),
                         (["--dir", "said"], "Not a directory"),
                         (["--dir", "o", "--trigger", "request>p100"], "percentile"),
                         (["--dir", "o", "--create"], "--clickhouse"),
                         (["--dir", "o", "--where", "a =="], "--where"),
                         (["--dir", "o", "--clickhouse", "127.0.0.1:1"], "http://"),
                         (["--dir", "o", "--clickhouse", "http://127.0.0.1:1", "--password-file",
                           "no/secret"], "no/secret"),
                         (["--dir", "o", "--metrics", "no/m.prom"], "no/m.prom")):
        done = subprocess.run([BUILD / "ktrace", "watch", "--no-kernel", *words],
                              capture_output=True, text=True, timeout=60)
        assert done.returncode and cause in done.stderr, done


def misspelt_names_get_one_warning_each():
    service = watch("--trigger", "fault,fualt", "--trigger", "request>1s", "--trigger", "death",
                    "--trigger", "wrok>1s", "--trigger", "virtio-blk:*>1s", "--where",
                    'id == 1 || qeueu == 2 || direction == "write"')
    Vm("vm").do("read 0 8", "read 0 16")
    stop(service)
    warned = re.findall(r"warning: .*'(.*)'", Path("said").read_text())
    assert warned == ["fualt", "wrok", "qeueu"], Path("said").read_text()


def a_found_disk_request_fires_in_watch_and_in_record():
    trigger = "--trigger", "request>50ms", "--where", "sector == 64", "--before", "100s"
    recorder = start_saying("recording", "record", "-o", "window", *trigger)
    os.rename("said", "recorder")
    service = watch(*trigger)
    slow, other = Vm("slow"), Vm("other")
    other.do("read 60000 8", "read 0 16")
    slow.do("read 0 8", "read 60000 64")
    line, = stop(service)
    assert (line["instance"], line["args"]["sector"]) == ("slow", 64), line
    recorder.terminate()
    assert recorder.wait() == 0 and "triggered" in Path("recorder").read_text()
    assert {event["instance"] for event in dump("window")} == {"slow"}


run_cases(a_slow_request_saves_its_own_vm_with_a_mark_and_a_verdict,
          a_trigger_can_name_one_kind_of_disk_request, a_percentile_is_the_vms_own,
          a_request_that_is_as_slow_as_those_before_it_still_has_its_time_placed,
          marginal_requests_leave_the_allowance_to_slow_ones, a_daemon_does_not_end_with_its_parent,
          incidents_wait_for_the_server_and_are_pushed_once,
          a_signal_is_told_from_an_exit, a_storm_is_limited_and_counted,
          a_noisy_vm_pushes_out_only_its_own_incidents, a_restart_catches_up_and_mends_the_folder,
          a_crash_loop_without_a_name_pushes_out_only_its_own_incidents,
          a_crash_loop_without_a_name_has_one_allowance,
          a_long_request_has_the_room_that_other_vms_leave_and_a_cut_is_marked,
          a_first_span_is_a_request_once_a_second_has_ended,
          traced_text_stays_out_of_the_shells_way, mistakes_are_named,
          misspelt_names_get_one_warning_each,
          a_found_disk_request_fires_in_watch_and_in_record)

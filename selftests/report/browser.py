# SPDX-License-Identifier: MIT
"""Headless Chromium, worked with real keys and clicks through its DevTools pipe."""

import base64
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}
PATIENCE_S = 120
MIDDLE = "[width / 2, height / 2]"
# For the expressions that a test evaluates.
HELPERS = """
var all = selector => [...document.querySelectorAll(selector)];
var one = (selector, text = '') => all(selector).find(node => node.textContent.includes(text));
"""


class Browser:
    def __init__(self) -> None:
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium reads descriptor 3 and writes 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
             os.environ.get("CHROMIUM", "chromium"), "--headless", "--disable-gpu",
             "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--hide-scrollbars",
             "--remote-debugging-pipe", f"--user-data-dir={self.profile.name}",
             *([] if os.geteuid() else ["--no-sandbox"]), "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread = b""
        self.serial = 0
        self.session: dict[str, str] = {}
        self.errors: list[str] = []
        self.loads = 0
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        attached = self.call("Target.attachToTarget", targetId=target, flatten=True)
        self.session = {"sessionId": attached["sessionId"]}
        self.call("Page.enable")
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Page.addScriptToEvaluateOnNewDocument", source=HELPERS)

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.wait()
        self.profile.cleanup()

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended, or is not installed"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") == "Runtime.exceptionThrown":
            self.errors.append(str(message["params"]["exceptionDetails"]))
        self.loads += message.get("method") == "Page.loadEventFired"
        return message

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in reply, (method, reply)
        return reply["result"]

    def value(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, (expression, reply["result"])
        assert not self.errors, self.errors.pop()
        return reply["result"].get("value")

    def texts(self, selector: str) -> Any:
        return self.value(f"all({json.dumps(selector)}).map(node => node.textContent)")

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def wait_for(self, condition: str) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not self.value(f"Boolean({condition})"):
            assert time.monotonic() < deadline, f"never true: {condition}"
            time.sleep(0.02)

    def settle(self) -> None:
        self.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def load(self, method: str, **params: Any) -> None:
        before = self.loads
        self.call(method, **params)
        while self.loads == before:
            self.receive()
        self.settle()

    def open(self, path: str, place: str = "", width: int = 1280, height: int = 900) -> None:
        """Each call loads the page anew, for no two have the same query."""
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.load("Page.navigate", url=f"{Path(path).resolve().as_uri()}?{self.serial}{place}")

    def reload(self) -> None:
        self.load("Page.reload")

    def set_scheme(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.settle()

    def locate(self, selector: str, text: str = "", at: str = MIDDLE) -> Any:
        """The expression @at gives the place within the node."""
        return self.value(f"""(() => {{
            const node = one({json.dumps(selector)}, {json.dumps(text)});
            node.scrollIntoView({{ block: 'nearest', inline: 'nearest' }});
            const {{ left, top, width, height }} = node.getBoundingClientRect(), [x, y] = {at};
            return [left + x, top + y];
        }})()""")

    def mouse(self, kind: str, x: float, y: float) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def click(self, selector: str, text: str = "", at: str = MIDDLE) -> None:
        x, y = self.locate(selector, text, at)
        self.mouse("mousePressed", x, y)
        self.mouse("mouseReleased", x, y)

    def drag(self, selector: str, pixels: int) -> None:
        x, y = self.locate(selector)
        self.mouse("mousePressed", x, y)
        self.mouse("mouseMoved", x + pixels, y)
        self.mouse("mouseReleased", x + pixels, y)

    def tap(self, selector: str, at: str = MIDDLE) -> None:
        x, y = self.locate(selector, at=at)
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def focus(self, selector: str, text: str = "") -> None:
        self.value(f"one({json.dumps(selector)}, {json.dumps(text)}).focus()")

    def press(self, *keys: str) -> None:
        for key in keys:
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0),
                          text="\r" if key == "Enter" else "")

    def type(self, selector: str, text: str) -> None:
        self.focus(selector)
        self.value("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def screenshot(self, path: str) -> None:
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

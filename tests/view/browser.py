"""Headless Chromium, driven over its DevTools protocol."""

import base64
import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import count

from websockets.sync.client import connect

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-port=0",
)
_PATIENCE_SECONDS = 60


class Tab:
    def __init__(self, socket):
        self._socket, self._ids, self._session, self.events = socket, count(1), {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params, **self._session}))
        while (message := self._receive()).get("id") != number:
            pass
        return message["result"]

    def open(self, path, width=1400, height=1000, fragment=""):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        # Going to another fragment of the same page would not load it afresh.
        self._load("about:blank")
        self.send("Log.clear")
        self._load(path.as_uri() + fragment)

    def _load(self, address):
        self.events.clear()
        self.send("Page.navigate", url=address)
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def value(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(node => node.textContent)")

    def click(self, selector, text=""):
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        self.value(f"{nodes}.find(node => node.textContent.startsWith({json.dumps(text)})).click()")

    def search(self, query):
        self.value("document.querySelector('#status').textContent = ''; document.querySelector('#search').select()")
        self.send("Input.insertText", text=query)
        self.wait_for("document.querySelector('#status').textContent")

    def press(self, key, modifiers=0):
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=key, code=key, modifiers=modifiers)

    def back(self):
        self.value("new Promise(done => { addEventListener('popstate', () => done(), {once: true}); history.back() })")

    def box(self, selector):
        return self.value(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def wait_for(self, expression):
        _wait(lambda: self.value(f"Boolean({expression})"), expression)

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])

    def _receive(self):
        message = json.loads(self._socket.recv(_PATIENCE_SECONDS))
        if "method" in message:
            self.events.append(message)
        return message


@contextmanager
def browser_tab(profile):
    # Chromium will not start as root with its sandbox on.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *_FLAGS, *as_root, f"--user-data-dir={profile}", "about:blank"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        address = profile / "DevToolsActivePort"
        _wait(lambda: address.exists() and len(address.read_text(encoding="utf-8").split()) == 2, "Chromium to start")
        port, path = address.read_text(encoding="utf-8").split()
        with connect(f"ws://127.0.0.1:{port}{path}", max_size=None, proxy=None) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()


def _wait(is_ready, what):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not is_ready():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)

"""Debian's Firefox, over WebDriver BiDi. Playwright drives only a build of its own."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress

from websockets.sync.client import connect

from served import free_port
from tests.support import missing


class Firefox:
    def __init__(self, socket):
        self._socket, self.errors = socket, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self._tab = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(90)))["type"] == "event":
            self.errors += [message["params"]["text"]] * (message["params"]["type"] == "javascript")
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url, width, height):
        self.send(
            "browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": height}
        )
        self.send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self._tab}
        answer = self.send("script.evaluate", expression=expression, target=target, awaitPromise=False)
        return answer["result"].get("value")

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not self.evaluate(condition):
            assert time.monotonic() < deadline, condition
            time.sleep(0.1)


@contextmanager
def firefox(profile):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        missing("No Firefox: install firefox-esr.")
    port = free_port()
    command = [program, "--headless", "--profile", profile, f"--remote-debugging-port={port}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with (
                    suppress(ConnectionRefusedError),
                    connect(f"ws://127.0.0.1:{port}/session", proxy=None) as socket,
                ):
                    yield (browser := Firefox(socket))
                    assert browser.errors == []
                    return
                time.sleep(0.1)
        finally:
            process.terminate()

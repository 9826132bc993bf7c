"""Drives headless Chromium over its debugging pipe."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager

from harness import BACKSTOP_S


class Page:
    def __init__(self, requests, answers):
        self.requests, self.answers = requests, answers
        self.unread = b""
        self.events = []
        self.calls = 0
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.answers, 1 << 20)
            assert more, "the browser has gone"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        os.write(
            self.requests,
            json.dumps({"id": self.calls, "method": method, "params": params} | self.session).encode() + b"\0",
        )
        while (message := self.receive()).get("id") != self.calls:
            pass
        return message["result"]

    def open(self, path):
        self.call("Emulation.setDeviceMetricsOverride", width=1280, height=800, deviceScaleFactor=1, mobile=False)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()
        return self.activity()

    def activity(self):
        """The addresses that were requested since the page was opened, and whatever reached the console."""
        complaints = self.heard("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled")
        return [event["request"]["url"] for event in self.heard("Network.requestWillBeSent")], complaints

    def heard(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"]["value"]

    def screenshot(self, top=0, height=800):
        clip = {"x": 0, "y": top, "width": 1280, "height": height, "scale": 1}
        return base64.b64decode(self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])


@contextmanager
def browser_page(profile):
    (its_input, requests), (answers, its_output) = os.pipe(), os.pipe()
    # It must find the pipes as descriptors 3 and 4, and must not look anything up.
    command = (
        "exec chromium --headless --no-sandbox --disable-gpu --remote-debugging-pipe --disable-background-networking "
        '--disable-component-update --host-resolver-rules="MAP * ~NOTFOUND" --user-data-dir="$0" 3<&0 4>&1 >&2'
    )
    browser = subprocess.Popen(
        ["sh", "-c", command, profile], stdin=its_input, stdout=its_output, stderr=subprocess.DEVNULL
    )
    os.close(its_input)
    os.close(its_output)
    try:
        yield Page(requests, answers)
    finally:
        os.close(requests)
        os.close(answers)
        browser.terminate()
        browser.wait(BACKSTOP_S)

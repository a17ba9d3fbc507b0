"""Opens a page in headless Chromium."""
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from html.parser import HTMLParser

import pytest

from .tools import require, wait_for


def chromium(profile):
    require(shutil.which("chromium"), "Chromium")
    # Chromium's own background requests must go nowhere either.
    isolated = ["unshare", "--net", "chromium", "--no-sandbox"] if os.geteuid() == 0 else ["chromium"]
    return [*isolated, "--headless", "--disable-gpu", "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]


class Page(HTMLParser):
    """The page as it stands once its script has run."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.sections, self._section, self._tag = [], {}, None, None
        with tempfile.TemporaryDirectory() as profile:
            done = subprocess.run([*chromium(profile), "--enable-logging=stderr", "--dump-dom", path.as_uri()],
                                  stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120, check=True)
        # Script errors come here, and so does any load that the page's policy has refused.
        self.console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
        self.feed(done.stdout)

    def handle_starttag(self, tag, attributes):
        self._tag, attributes = tag, dict(attributes)
        self.elements.append((tag, attributes))
        if tag in ("section", "header"):
            self._section = None if "hidden" in attributes else attributes.get("id", "words")

    def handle_data(self, data):
        if self._section and self._tag not in ("script", "style"):
            self.sections[self._section] = self.sections.get(self._section, "") + data


def open_report(path):
    """The text of each visible section: by its id for the pictures, and "words" for the rest."""
    page = Page(path)
    assert page.console == []
    tags = [tag for tag, _ in page.elements]
    assert tags.count("script") == 2 and not {"img", "a", "link", "iframe", "object", "form"} & set(tags)
    assert not [name for _, attributes in page.elements for name in attributes
                if name in ("src", "href") or name.startswith("on")]
    return page.sections


class Tab:
    """A live page, driven by the DevTools protocol."""

    KEYS = {"Tab": (9, ""), "Enter": (13, "\r"), " ": (32, " ")}

    def __init__(self, browser):
        self._browser, self._session = browser, {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)

    def _await(self, wanted):
        while True:
            text = b"".join(iter(lambda: self._browser.stdout.read(1) or pytest.fail("Chromium ended"), b"\0"))
            if wanted(message := json.loads(text)):
                return message

    def call(self, method, **parameters):
        request = {"id": 1, "method": method, "params": parameters} | self._session
        self._browser.stdin.write(json.dumps(request).encode() + b"\0")
        self._browser.stdin.flush()
        answer = self._await(lambda message: "id" in message)
        assert "error" not in answer, answer
        return answer["result"]

    def value(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        wait_for(lambda: self.value("location.protocol + document.readyState") == "file:complete", "the page")

    def press(self, key):
        code, text = self.KEYS[key]
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code, text=text)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])


@contextmanager
def live_tab():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium takes the protocol on descriptors 3 and 4, and ends when they close.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *chromium(profile),
                   "--remote-debugging-pipe"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:
            try:
                yield Tab(browser)
            finally:
                browser.terminate()

"""Fixtures that open pages in Chromium and in Firefox."""

import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

_SECONDS = 60


@pytest.fixture(scope="module")
def browser():
    """It lasts for a module only, as Playwright's event loop keeps any other from running in the process."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page in Chromium. Any console error, dialog or request for another file fails the test."""
    problems, pages = [], []

    def visit(file: Path, address="", **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(10_000)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(file.as_uri()) or problems.append(sent.url))
        page.goto(file.as_uri() + address)
        return page

    yield visit
    for page in pages:
        page.close()
    assert problems == []


class Firefox:
    """Speaks Marionette, Firefox's own protocol, since Playwright needs a build of its own and Selenium a driver."""

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self.send("NewSession", timeouts={"implicit": 10_000, "script": _SECONDS * 1000})

    def _receive(self):
        """A message is its length, a colon and JSON."""
        length = b""
        while (byte := self._stream.read(1)).isdigit():
            length += byte
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def _find(self, selector):
        [reference] = self.send("FindElement", using="css selector", value=selector).values()
        return reference

    def click(self, selector):
        self.send("ElementClick", id=self._find(selector))

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self._find(selector), text=text)

    def text(self, selector):
        """It waits for the element to appear."""
        return self.send("GetElementText", id=self._find(selector))

    def evaluate(self, function):
        return self.send("ExecuteScript", script=f"return ({function})()", args=[])


@pytest.fixture
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text('user_pref("marionette.port", 0);\n')
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + _SECONDS
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 2 * _SECONDS) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()

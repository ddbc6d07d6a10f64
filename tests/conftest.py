"""What all the tests share: markers for programs that may be missing, repeatable property tests, the command, and
browsers."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# No deadline, since a first example may have to wait for the compiler.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure(config):
    # A shell starts a background job with Ctrl-C ignored. The commands that tests interrupt would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "needs(*programs): skip the test unless these programs are installed")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            if not shutil.which(os.environ.get("RCSSSERVER", program) if program == "rcssserver" else program):
                pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session")
def command():
    """The start of a command line that runs `touchline` in a process of its own."""
    return [sys.executable, "-m", "touchline.scripts"]


@pytest.fixture
def touchline(command, tmp_path):
    """Run `touchline` with these arguments in an empty folder, and give the finished process."""

    def run(*arguments, **options):
        line = [*command, *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600, **options)

    return run


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Run the examples of a page of the manual in an empty folder, and give their names. One that opens with a file's
    name in a comment is saved as that file."""

    def run(page):
        monkeypatch.chdir(tmp_path)
        names, path = {}, f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        text = (Path(__file__).parents[1] / "docs" / page).read_text("utf-8")
        for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if language == "sh":
                code = code.replace("PYTHONPATH=.", "PYTHONPATH=.:$PYTHONPATH")
                subprocess.run(f"set -e\n{code}", shell=True, check=True, env=os.environ | {"PATH": path})
            elif file := re.match(r"# (\w+\.\w+)\n", code):
                Path(file[1]).write_text(code)
                monkeypatch.syspath_prepend(tmp_path)
            else:
                exec(code, names)
        return names

    return run


class ChromiumTab:
    """The few things that tests of a page's layout do in either browser."""

    def __init__(self, browser):
        self._page = browser.new_page()

    def open(self, path, width=1280):
        self._page.set_viewport_size({"width": width, "height": 800})
        self._page.goto(path.as_uri())

    def evaluate(self, expression):
        return self._page.evaluate(expression)

    def click(self, selector):
        self._page.locator(selector).first.click()

    def type(self, text):
        self._page.keyboard.type(text)

    def picture(self):
        """The whole page as a PNG."""
        return self._page.screenshot(full_page=True)

    def print(self):
        """The page on A4, as a PDF."""
        return self._page.pdf(format="A4")


class FirefoxTab:
    """The same over WebDriver BiDi, since Playwright drives only its own build of Firefox."""

    def __init__(self, socket):
        self._socket = socket
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 0, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def _act(self, kind, actions):
        self._send("input.performActions", context=self._context, actions=[dict(type=kind, id=kind, actions=actions)])

    def open(self, path, width=1280):
        self._send("browsingContext.setViewport", context=self._context, viewport={"width": width, "height": 800})
        self._send("browsingContext.navigate", context=self._context, url=path.as_uri(), wait="complete")

    def evaluate(self, expression):
        script = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        done = self._send("script.evaluate", expression=script, target={"context": self._context}, awaitPromise=True)
        assert done["type"] == "success", done["exceptionDetails"]["text"]
        return json.loads(done["result"]["value"])

    def click(self, selector):
        element = f"document.querySelector({json.dumps(selector)})"
        box = self.evaluate(f"{element}.scrollIntoView({{block: 'center'}}), {element}.getBoundingClientRect()")
        move = {"type": "pointerMove", "x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self._act("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, text):
        self._act("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def picture(self):
        taken = self._send("browsingContext.captureScreenshot", context=self._context, origin="document")
        return base64.b64decode(taken["data"])

    def print(self):
        a4 = {"width": 21, "height": 29.7}
        return base64.b64decode(self._send("browsingContext.print", context=self._context, page=a4)["data"])


@pytest.fixture(scope="module")
def chromium():
    """Playwright's handle on the system's Chromium. It keeps an event loop running, so it ends with the module."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def firefox_tab(tmp_path_factory):
    from websockets.sync.client import connect

    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("firefox is not installed")
    line = [program, "--headless", "--profile", tmp_path_factory.mktemp("firefox"), "--remote-debugging-port", "0"]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(said.split()[-1] for said in process.stderr if "BiDi listening" in said)
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                yield FirefoxTab(socket)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def chromium_tab(chromium):
    return ChromiumTab(chromium)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request):
    """A tab of each browser in turn."""
    return request.getfixturevalue(f"{request.param}_tab")

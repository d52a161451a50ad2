"""A real JupyterLab in a real Chromium, for tests and for taking screenshots.

In a test, take the `lab` fixture. In a script, run with tests/ on PYTHONPATH:

    from browsing import running_lab

    with running_lab() as lab:
        notebook = lab.open("notebooks/explorer.ipynb", seed=1)  # a copy; or a list of cell sources
        notebook.run_all()                                       # fails if a cell fails
        notebook.page.get_by_role("button", name="Run").click()  # a Playwright page
        notebook.theme("dark")
        notebook.screenshot("explorer.png")                      # the window; whole=True for every cell
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from vkbench.own_process import STARTUP

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
LAPTOP = {"width": 1366, "height": 768}
PATIENCE_SECONDS = 90

_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
_PANEL = "window.jupyterapp.shell.currentWidget"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader"])
        try:
            yield browser
        finally:
            browser.close()


class Server:
    """A Jupyter server, found through the file that it leaves in its runtime folder."""

    def __init__(self, process, runtime):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not list(runtime.glob("jpserver-*-open.html")):
            assert process.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.05)
        self.info = json.loads(next(runtime.glob("jpserver-*.json")).read_text())
        self.url, self.token, self.folder = self.info["url"], self.info["token"], Path(self.info["root_dir"])

    def request(self, path, method="GET"):
        headers = {"Authorization": f"token {self.token}"}
        request = urllib.request.Request(self.url + path, headers=headers, method=method)
        with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as response:
            return json.loads(response.read() or "null")


@contextmanager
def serving(command=None):
    """Run JupyterLab, or a `command` that starts it, in an empty folder and without the user's settings."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        home = Path(temporary)
        names = ["JUPYTER_CONFIG", "JUPYTER_RUNTIME", "JUPYTERLAB_SETTINGS", "JUPYTERLAB_WORKSPACES"]
        folders = {f"{name}_DIR": home / name for name in names}
        for plugin, settings in _SETTINGS.items():
            path = folders["JUPYTERLAB_SETTINGS_DIR"] / f"{plugin}.jupyterlab-settings"
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(settings))
        (home / "work").mkdir()
        process = subprocess.Popen(
            [
                *(
                    command
                    or [sys.executable, "-c", f"{STARTUP}; from jupyterlab.labapp import main; main()"]
                ),
                "--no-browser",
                "--allow-root",
                "--port=0",
                "--expose-app-in-browser",
                "--LabApp.extension_manager=readonly",
                "--log-level=ERROR",
            ],
            cwd=home / "work",
            env=os.environ | {name: str(folder) for name, folder in folders.items()},
            stdin=subprocess.DEVNULL,
        )
        try:
            yield Server(process, folders["JUPYTER_RUNTIME_DIR"])
        finally:
            process.terminate()
            process.wait(PATIENCE_SECONDS)


class Lab:
    """Opens notebooks, each in a window of its own. `folder` is their kernels' working folder."""

    def __init__(self, server, browser):
        self.server, self.browser, self.folder = server, browser, server.folder
        self._pages = []

    def open(self, source, **parameters):
        """Open a copy of a notebook file, or a list of cell sources, with `parameters` overridden."""
        import nbformat  # by now conftest has made it quick to import

        if isinstance(source, list):
            content = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in source])
            content.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        else:
            content = nbformat.read(source, as_version=4)
        if parameters:
            cell = next(cell for cell in content.cells if "parameters" in cell.metadata.get("tags", []))
            cell.source += "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
        workspace = secrets.token_hex(3)
        name = f"{'scratch' if isinstance(source, list) else Path(source).stem}-{workspace}.ipynb"
        nbformat.write(content, self.folder / name)
        page = self.browser.new_page(viewport=LAPTOP)
        self._pages.append(page)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(f"{self.server.url}lab/workspaces/{workspace}/tree/{name}?token={self.server.token}")
        page.wait_for_function(
            f"window.jupyterapp && {_PANEL}?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        return Notebook(page)

    def close(self):
        """Close every window and stop every kernel."""
        while self._pages:
            self._pages.pop().close()
        for session in self.server.request("api/sessions"):
            self.server.request(f"api/sessions/{session['id']}", "DELETE")


class Notebook:
    """A notebook that is open in JupyterLab."""

    def __init__(self, page):
        self.page = page

    def command(self, name, **arguments):
        """Execute one of JupyterLab's commands and wait for it."""
        script = "async ([name, options]) => { await jupyterapp.commands.execute(name, options) }"
        self.page.evaluate(script, [name, arguments])

    def run_all(self):
        """Run every cell, and wait until its widgets have loaded."""
        self.command("notebook:run-all-cells")
        self._require_no_errors()
        self.page.get_by_text("Loading widget...").first.wait_for(state="detached")

    def _require_no_errors(self):
        cells = self.page.evaluate(f"{_PANEL}.content.model.toJSON().cells")
        errors = [out for cell in cells for out in cell.get("outputs", []) if out["output_type"] == "error"]
        assert not errors, "\n".join(errors[0]["traceback"])

    def add_cell(self, source, kind="code", wait=True):
        """Run a new cell at the notebook's end, or without `wait` only start it, and give a locator of it."""
        script = f"""([source, cell_type]) => {{
            const notebook = {_PANEL}.content, index = notebook.widgets.length;
            notebook.model.sharedModel.insertCell(index, {{cell_type, source, metadata: {{trusted: true}}}});
            notebook.activeCellIndex = index;
            notebook.deselectAll();
            notebook.activeCell.addClass(`added-${{index}}`);
            return notebook.scrollToItem(index, 'start').then(() => index);
        }}"""
        index = self.page.evaluate(script, [source, kind])
        self.page.evaluate(f"{'' if wait else 'void '}jupyterapp.commands.execute('notebook:run-cell')")
        self._require_no_errors()
        return self.page.locator(f".added-{index}")

    def restart(self):
        """Restart the kernel."""
        self.page.evaluate(f"{_PANEL}.sessionContext.restartKernel()")
        self.page.wait_for_function(f"{_PANEL}.sessionContext.session.kernel.status === 'idle'")

    def upload(self, path):
        """Send a file through the picker's Upload button."""
        with self.page.expect_file_chooser() as choosing:
            self.page.locator(".vk-upload").click()
        choosing.value.set_files(path)

    def evaluate(self, expression):
        """The value, which JSON must be able to hold, of a Python expression in the notebook's kernel."""
        script = f"""code => {_PANEL}.sessionContext.session.kernel
            .requestExecute({{code: '', silent: true, user_expressions: {{value: code}}}})
            .done.then(reply => reply.content.user_expressions.value)"""
        code = f"__import__('IPython').display.Pretty(__import__('json').dumps({expression}))"
        reply = self.page.evaluate(script, code)
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        return json.loads(reply["data"]["text/plain"])

    def theme(self, name):
        """Switch to the "light" or the "dark" theme. Windows opened later start in it too."""
        theme = f"JupyterLab {name.title()}"
        self.command("apputils:change-theme", theme=theme)
        self.page.locator(f"body[data-jp-theme-name='{theme}']").wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def screenshot(self, path, whole=False):
        """Save a picture of the window, or with `whole` of a window tall enough for every cell."""
        size = self.page.viewport_size
        if whole:
            height = self.page.evaluate(f"{_PANEL}.content.outerNode.scrollHeight")
            self.page.set_viewport_size({**size, "height": height + 150})
            self.page.evaluate(f"{_PANEL}.content.outerNode.scrollTop = 0")
            self.page.wait_for_timeout(1000)
        self.page.screenshot(path=path)
        self.page.set_viewport_size(size)


@contextmanager
def running_lab():
    with serving() as server, chromium() as browser:
        yield Lab(server, browser)

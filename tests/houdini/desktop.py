"""An artist at the real Qt panel, on a display of the tests' own."""

import atexit
import functools
import importlib
import os
import subprocess
import threading
import time
from contextlib import ExitStack

import hou
import pytest
from cortexel import houdini
from cortexel.houdini import panel
from cortexel.houdini.panel.faces import TITLES
from cortexel.houdini.panel.qt import Qt, QtGui, QtWidgets
from loopback_model import LoopbackModel

BINDING = QtWidgets.__name__.split(".")[0]
QTest = importlib.import_module(f"{BINDING}.QtTest").QTest
shiboken = importlib.import_module(f"shiboken{BINDING[-1]}")


@functools.cache
def application():
    """Xvfb picks a free display, and says which once it is ready."""
    ours, theirs = os.pipe()
    command = ["Xvfb", "-displayfd", str(theirs), "-nolisten", "tcp", "-screen", "0", "1600x900x24"]
    server = subprocess.Popen(
        [*command, "-terminate"], pass_fds=[theirs], stderr=subprocess.DEVNULL
    )
    os.close(theirs)
    with open(ours) as told:
        display = told.readline().strip()
    assert display, "Xvfb did not start"
    app = QtWidgets.QApplication(["houdini", "-platform", "xcb", "-display", f":{display}"])
    app.setStyle("Fusion")
    app.setPalette(QtGui.QPalette(QtGui.QColor("#3a3a3a")))

    @atexit.register
    def stop():
        shiboken.delete(app)
        server.terminate()
        server.wait()

    return app


class Artist:
    """Types and clicks, and turns Qt's and Houdini's event loops while waiting."""

    def __init__(self):
        self.app, self.session = application(), houdini.start()
        assert self.session.problem is None
        self._closing, self._tabs = ExitStack(), []

    @property
    def runtime(self):
        return self.session.runtime

    def model(self, script, settings=None, key=None):
        """Serve a scripted model, and make it the project's."""
        model = self._closing.enter_context(LoopbackModel(script, key=key))
        chosen = {"model.protocol": "openai", "model.base_url": model.url}
        self.runtime.configure({**chosen, "model.key_variable": "none", **(settings or {})})
        return model

    def open(self, width=340, height=620):
        tab = object()
        made = panel.create(tab)
        self._tabs.append((tab, made))
        made.setGeometry(400 * (len(self._tabs) - 1), 0, width, height)
        made.show()
        assert QTest.qWaitForWindowExposed(made)
        self.focus(made)
        return made

    def focus(self, made):
        made.activateWindow()
        self.until(made.isActiveWindow)
        made.setFocus()

    def close(self, made):
        """As Houdini closes a tab."""
        (pair,) = [it for it in self._tabs if it[1] is made]
        self._tabs.remove(pair)
        panel.destroy(pair[0])
        if shiboken.isValid(made):
            shiboken.delete(made)

    def until(self, is_done, seconds=30):
        end = time.monotonic() + seconds
        while not (result := is_done()):
            assert time.monotonic() < end, [
                words(it) for _, it in self._tabs if shiboken.isValid(it)
            ]
            self.app.processEvents()
            hou._control.turn_the_event_loop()
            time.sleep(0.002)
        return result

    def rest(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= end)

    def click(self, button):
        self.until(lambda: button.isVisible() and button.isEnabled())
        self.app.processEvents()
        QTest.mouseClick(button, Qt.LeftButton)

    def pick(self, made, title):
        middle = made.tabs.tabRect(TITLES.index(title)).center()
        QTest.mouseClick(made.tabs, Qt.LeftButton, Qt.NoModifier, middle)

    def type(self, text):
        """Into whatever has the keyboard. A new line is Enter."""
        for letter in text:
            if letter == "\n":
                self.press(Qt.Key_Return)
            else:
                QTest.keyClicks(self.app.focusWidget(), letter)

    def press(self, key, modifier=Qt.NoModifier):
        QTest.keyClick(self.app.focusWidget(), key, modifier)

    def send(self, made, prompt):
        """Type a request, and give its turn."""
        before = len(self.session.history)
        made.setFocus()
        self.type(f"{prompt}\n")
        return self.until(lambda: self.session.history[before:])[0].turn

    def finish(self, made, turn):
        self.until(turn.done)
        made.tick()
        self.until(lambda: made.rail.activity.text().startswith("Idle"))
        # A tick whose time ran out on the turn's last event leaves the faces to the next.
        made.tick()
        return turn.result()

    def ask(self, made, prompt):
        return self.finish(made, self.send(made, prompt))

    def card(self, made):
        return self.until(lambda: next(iter(made.approvals.cards.values()), None))

    def photograph(self, made, name):
        """Set CORTEXEL_SCREENSHOTS to a folder to keep pictures of the faces."""
        if folder := os.environ.get("CORTEXEL_SCREENSHOTS"):
            self.rest(0.6)
            assert made.grab().save(os.path.join(folder, f"{name}.png"))

    def leave(self):
        for _, made in list(self._tabs):
            self.close(made)
        houdini.stop()
        self._closing.close()


def face(made):
    return TITLES[made.stack.currentIndex()]


def words(widget):
    """All that its labels show."""
    labels = [it for it in widget.findChildren(QtWidgets.QLabel) if it.isVisible()]
    return "\n".join(it.text() for it in labels).replace("\u200b", "")


def panel_threads():
    return [it for it in threading.enumerate() if it.name == "cortexel-panel"]


@pytest.fixture(name="artist")
def artist_fixture(tmp_path, monkeypatch):
    for variable in ("HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "CORTEXEL_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    (tmp_path / "home").mkdir(mode=0o700)
    for variable in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CORTEXEL_HOUDINI_POLICY"):
        monkeypatch.delenv(variable, raising=False)
    # Qt prints an error in a slot and goes on, which would hide it.
    raised = []
    monkeypatch.setattr("sys.excepthook", lambda _, error, __: raised.append(error))
    made = Artist()
    yield made
    made.leave()
    if raised:
        raise raised[0]

"""The first-run card, and the Setup face."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from cortexel.houdini.panel import look
from cortexel.houdini.panel.qt import QtWidgets
from cortexel.houdini.servers import Server
from cortexel.houdini.session import Session

# Runs something on the main thread, shows its error if it has one, and says whether it went well.
Attempt = Callable[[Callable[[], object]], bool]
# Takes settings, and whether they are for every project.
Choose = Callable[[dict[str, Any], bool], None]


class FirstRun(QtWidgets.QFrame):
    """Shown above the conversation for as long as the model lacks a key."""

    def __init__(self, session: Session, attempt: Attempt, show_setup: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("card")

        def use() -> None:
            if attempt(lambda: session.set_key(self.key.text())):
                self.key.clear()

        self.about, self.key = look.Label(), look.field("Paste an API key")
        self.key.setEchoMode(QtWidgets.QLineEdit.EchoMode.Password)
        self.key.returnPressed.connect(use)
        self.use = look.button("Use", use)
        self.local = look.button("Use a local model instead", show_setup)
        title = look.Label("Connect a model", "heading")
        rows = look.row(self.key, self.use), look.row(self.local, None)
        self.setLayout(look.column(title, self.about, *rows, margin=6))

    def show_need(self, variable: str | None, *, is_fixed: bool) -> None:
        """`variable` would hold the key. `is_fixed` is whether policy chooses the models."""
        self.about.say(
            "A key pasted here is never saved, and lasts until Houdini quits. "
            f"To keep one, set {variable} before you start Houdini."
        )
        self.local.setVisible(not is_fixed)
        self.setVisible(bool(variable))


class Switch(QtWidgets.QWidget):
    """Lets one kind of client in, and shows how it connects."""

    def __init__(self, title: str, turn: Callable[[bool], None]) -> None:
        super().__init__()
        self.box = QtWidgets.QCheckBox(title)
        self.box.clicked.connect(lambda *_: turn(self.box.isChecked()))
        self.url, self.token = look.field(), look.field()
        self.url.setReadOnly(True)
        self.token.setReadOnly(True)
        # Artists share their screens.
        self.token.setEchoMode(QtWidgets.QLineEdit.EchoMode.Password)
        self.copy = look.button(
            "Copy token", lambda: QtWidgets.QApplication.clipboard().setText(self.token.text())
        )
        self._details = look.group(self.url, look.row(self.token, self.copy))
        self._denied = look.Label("Your studio's policy does not allow these.", "quiet")
        self.setLayout(look.column(self.box, self._denied, self._details))

    def show_server(self, server: Server | None, *, is_allowed: bool) -> None:
        """Show the server, or that there is none."""
        self.box.setChecked(server is not None)
        self.box.setEnabled(is_allowed)
        self._denied.setVisible(not is_allowed)
        self._details.setVisible(server is not None)
        self.url.setText(server.url if server else "")
        self.url.setCursorPosition(0)
        self.token.setText(server.token if server else "")


class Setup(look.Page):
    """The model, and external clients."""

    def __init__(
        self, session: Session, attempt: Attempt, choose: Choose, ask_for_a_key: Callable[[], None]
    ) -> None:
        super().__init__()
        self._session, self._attempt = session, attempt

        def change_key() -> None:
            session.drop_keys()
            ask_for_a_key()

        def use_local() -> None:
            settings = {
                "model.protocol": "openai",
                "model.base_url": self.address.text().strip(),
                "model.name": self.name.text().strip(),
                "model.key_variable": "none",
            }
            choose(settings, not self.only_here.isChecked())

        self.model, self.only_here = look.Label(), QtWidgets.QCheckBox("In this project only")
        self.only_here.setToolTip("Otherwise it is for your other projects and your default store.")
        self.change_key = look.button("Change the key", change_key)
        self.change_key.hide()
        self.address = look.field("Its address", "http://localhost:11434")
        self.name = look.field("Its name, such as qwen3")
        self.use = look.button("Use", use_local)
        self.use.setEnabled(False)
        self.name.textChanged.connect(lambda text: self.use.setEnabled(bool(text.strip())))
        about = look.Label("Or use a local server with OpenAI's protocol, such as Ollama:", "quiet")
        self.local = look.group(about, self.address, look.row(self.name, self.use), self.only_here)
        self.mcp = Switch("MCP clients", lambda on: self._turn("mcp", session.serve_mcp, on))
        self.websocket = Switch(
            "WebSocket clients", lambda on: self._turn("websocket", session.serve_websocket, on)
        )
        terms = (
            "Programs on this machine that have the token get the tools, with the same approvals."
        )
        self.fill(
            look.section("Model", self.model, look.row(self.change_key, None), self.local),
            look.section("External clients", look.Label(terms, "quiet"), self.mcp, self.websocket),
            None,
        )

    def show_session(self) -> None:
        """Show what is served and allowed now."""
        session, policy = self._session, self._session.policy
        self.local.setVisible(not (policy and policy.fixes_models))
        self.mcp.show_server(session.mcp, is_allowed=not policy or policy.allows_mcp)
        allowed = not policy or policy.allows_websocket
        self.websocket.show_server(session.websocket, is_allowed=allowed)

    def _turn(self, kind: str, serve: Callable[[], object], is_on: bool) -> None:
        self._attempt(serve if is_on else lambda: self._session.stop_server(kind))
        self.show_session()

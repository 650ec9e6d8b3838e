"""The Inspect face: the inspector's page, or a way to it."""

from __future__ import annotations

from collections.abc import Callable

from cortexel.houdini.panel import look
from cortexel.houdini.panel.qt import QtCore, QtGui, QtWidgets, web_engine

Serve = Callable[[Callable[[str], None]], None]


class Docked(QtWidgets.QWidget):
    """Nothing is served, and no browser engine is loaded, until the artist comes here."""

    def __init__(self, serve: Serve) -> None:
        super().__init__()
        self._serve = serve
        self.view: QtWidgets.QWidget | None = None
        self.open = look.button("Open in a browser", lambda: serve(_browse))
        about = look.Label("The inspector shows memories, states and calls over time.", "quiet")
        self._offer = look.group(about, look.row(self.open, None), None)
        self._offer.setContentsMargins(*[look.px(6)] * 4)
        self._box = look.column(self._offer)
        self.setLayout(self._box)

    def dock(self) -> None:
        """Show the page here, if the binding can."""
        if self.view is None and web_engine():
            self._serve(self._load)

    def undock(self) -> None:
        """Drop the page, whose runtime has gone."""
        if self.view is not None:
            self.view.deleteLater()
        self.view = None
        self._offer.show()

    def _load(self, url: str) -> None:
        if self.view is None and (engine := web_engine()):
            self.view = view = engine.QWebEngineView(self)
            view.load(QtCore.QUrl(url))
            self._box.addWidget(view)
            self._offer.hide()


def _browse(url: str) -> None:
    QtGui.QDesktopServices.openUrl(QtCore.QUrl(url))

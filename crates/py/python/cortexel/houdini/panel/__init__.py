"""The docked panel. Its `.pypanel` calls `create` and `destroy`; see `docs/houdini-panel.md`."""

from __future__ import annotations

from cortexel import houdini
from cortexel.houdini.panel.window import Panel

__all__ = ["Panel", "create", "destroy"]

_open: dict[int, tuple[object, Panel]] = {}


def create(pane_tab: object = None) -> Panel:
    """The widget for a pane tab. It starts the session if need be, and waits for no store."""
    panel = Panel(houdini.start(wait=False))
    key = id(panel)
    _open[key] = pane_tab, panel
    panel.destroyed.connect(lambda *_: _deleted(key))
    return panel


def destroy(pane_tab: object = None) -> None:
    """That tab was closed. The session and its turns go on."""
    for key, (tab, panel) in list(_open.items()):
        if tab is pane_tab or tab == pane_tab:
            del _open[key]
            panel.shut()
            return


def _deleted(key: int) -> None:
    """Qt may delete the widget with no call to `destroy`, as when a whole window closes."""
    if key in _open:
        _open.pop(key)[1].let_go()

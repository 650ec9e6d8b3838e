"""What a studio has fixed for its artists."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from cortexel import _native


class Policy:
    """The file that `CORTEXEL_HOUDINI_POLICY` names, or else the one beside the package, if any.

    A file that cannot be read or understood raises, so that nothing runs without it.
    """

    def __init__(self) -> None:
        # An installed package is PLUGIN/scripts/python/cortexel.
        above = Path(__file__).absolute().parents
        plugin = above[4] if [above[2].name, above[3].name] == ["python", "scripts"] else None
        self._native = _native.Policy(plugin)
        fields: dict[str, Any] = json.loads(self._native.describe())
        self.path: str | None = fields["path"]
        self.fixes_models: bool = fields["fixes_models"]
        self.only_tools: list[str] | None = fields["only_tools"]
        self.denied_tools: list[str] = fields["denied_tools"]
        self.state_tracking: bool | None = fields["state_tracking"]
        self.allows_mcp: bool = fields["mcp"]
        self.allows_websocket: bool = fields["websocket"]

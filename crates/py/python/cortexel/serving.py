"""Serving a runtime's tools to MCP clients."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
import weakref
from collections.abc import Iterable, Iterator
from typing import final

from cortexel import _native
from cortexel._convert import Path, to_json
from cortexel.acting import requester
from cortexel.errors import checked

_GLANCE_SECONDS = 0.1


def _offer(project: Path, allowlist: str | Iterable[str] | None) -> tuple[str, str]:
    who = json.loads(requester(project=project, allowlist=allowlist))
    return who["project"], to_json(who["allowlist"])


@contextlib.contextmanager
def _standard_streams_set_aside() -> Iterator[None]:
    """Keep Python, C libraries and child processes alike from the protocol's two streams."""
    saved = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        if sys.stdout:
            sys.stdout.flush()
        for number, copy in enumerate(saved):
            os.dup2(copy, number)
            os.close(copy)


@final
class McpServer:
    """A server at `url`, for clients that send `token` as a bearer. It stops with its runtime."""

    def __init__(self, runtime: Serving, url: str, token: str) -> None:
        self._runtime = weakref.ref(runtime)
        self.url = url
        self.token = token

    def close(self) -> None:
        """Stop serving, and cancel the clients' calls."""
        if (runtime := self._runtime()) is not None:
            _native.Mcp(runtime._native).stop_http(self.token)

    def __enter__(self) -> McpServer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"McpServer({self.url!r})"


class Serving:
    """The part of `Runtime` that concerns MCP."""

    _native: _native.Runtime

    @checked
    def serve_mcp(
        self,
        port: int = 0,
        *,
        allowlist: str | Iterable[str] | None = None,
        project: Path = ".",
        advertise: bool = False,
        name: str = "python",
    ) -> McpServer:
        """Serve the tools over HTTP on this machine, in the background. Port 0 is any free one.

        `allowlist` and `project` are as for `submit_call`. With `advertise`, this user's
        `cortexel mcp --attach` finds the server, by `name` if there are several.
        """
        advertised = name if advertise else None
        servers = _native.Mcp(self._native)
        return McpServer(self, *servers.serve_http(*_offer(project, allowlist), port, advertised))

    @checked
    def serve_mcp_stdio(
        self, *, allowlist: str | Iterable[str] | None = None, project: Path = "."
    ) -> None:
        """Serve the tools on standard input and output, until the client or the runtime closes.

        Meanwhile whatever is printed goes to standard error, and standard input reads as empty.
        """
        servers = _native.Mcp(self._native)
        servers.serve_stdio(*_offer(project, allowlist))
        with _standard_streams_set_aside():
            try:
                while servers.is_serving_stdio():
                    time.sleep(_GLANCE_SECONDS)
            finally:
                servers.stop_stdio()

"""Cortexel through `cortexel mcp`, on standard input and output.

The client is as thin as the protocol allows, so the times and the memory are the server's.
"""

from typing import Any

from harness.processes import Server, require
from harness.timing import Lap, lap

from contenders import LIMIT, Closable

GREETING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class McpClient(Closable):
    """Each method but `request` and `tool` is a step."""

    def __init__(self, binary: str) -> None:
        self.binary = binary
        self.server: Server | None = None
        self.requests = 0

    def request(self, method: str, parameters: dict[str, Any]) -> Any:
        """Wait for the result of a request, and pass over notifications."""
        assert self.server
        self.requests += 1
        head = {"jsonrpc": "2.0", "id": self.requests, "method": method}
        self.server.send(head | {"params": parameters})
        while (reply := self.server.receive()).get("id") != self.requests:
            pass
        require("result" in reply and not reply["result"].get("isError"), f"MCP gave {reply}")
        return reply["result"]

    def tool(self, name: str, key: str, **arguments: object) -> Lap:
        """Call a tool, and give one field of its result."""
        assert self.server
        self.server.reset_peak()
        call = {"name": name, "arguments": arguments}
        taken = lap(
            lambda: self.request("tools/call", call), lambda it: it["structuredContent"][key]
        )
        return taken._replace(peak_mb=self.server.memory_mb())

    def open(self, store: str) -> Lap:
        def greet() -> float:
            # In the root folder the server has no project, so its memories are global.
            command = [self.binary, "mcp", "--store", store, "--project", "/"]
            self.server = Server("The MCP server", command)
            self.request("initialize", GREETING)
            self.server.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
            return self.server.memory_mb()

        taken = lap(greet, float)
        return Lap(taken.seconds, None, taken.result)

    def close(self) -> None:
        if self.server:
            self.server.close()

    def deposit(self, text: str, vector: list[float]) -> Lap:
        """The tool takes no vector, and embeds the text."""
        return self.tool("store", "trace_id", message=text)

    def search(self, text: str) -> Lap:
        return self.tool("query_past_experience", "count", query=text, limit=LIMIT)

    def hide(self, memory: str) -> Lap:
        return self.tool("forget", "status", trace_id=memory)

    def call(self, tool: str) -> Lap:
        return self.tool(tool, "status")

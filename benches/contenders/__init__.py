"""The contenders' names, and the classes that `contend.py` runs for them.

Peers that the type checks do not install are loaded with `import_module`.
"""

from harness.results import OURS

# How many memories a query asks for.
LIMIT = 10

RUST, PYTHON, CLI, MCP = (f"{OURS}, {it}" for it in ("Rust", "Python", "CLI", "MCP"))
INTERFACES = (RUST, PYTHON, CLI, MCP)
FAISS_FLAT, FAISS_HNSW, FAISS_BINARY = "FAISS flat", "FAISS HNSW", "FAISS binary, 200 rescored"
USEARCH, LANCEDB, CHROMA = "USearch", "LanceDB", "Chroma"
SQLITE, SQLITE_READER, FTS5 = "SQLite, bare", "Python's sqlite3, every row", "SQLite FTS5"
JSON, XGBOOST, USD_CORE = "json.loads", "XGBoost", "usd-core"

# `RUST` and `SQLITE` are subcommands of the Rust bench.
CLASSES = {
    PYTHON: "package.Package",
    CLI: "command_line.CommandLine",
    MCP: "mcp_client.McpClient",
    FAISS_FLAT: "faiss_peers.Flat",
    FAISS_HNSW: "faiss_peers.Hnsw",
    FAISS_BINARY: "faiss_peers.Binary",
    USEARCH: "usearch_peer.USearch",
    LANCEDB: "lancedb_peer.LanceDb",
    CHROMA: "chroma_peer.Chroma",
    SQLITE_READER: "sqlite_peers.Reader",
    FTS5: "sqlite_peers.Fts5",
    JSON: "json_peer.Loads",
    XGBOOST: "xgboost_peer.XgBoost",
    USD_CORE: "usd_peer.UsdCore",
}


class Closable:
    """What every contender is."""

    def close(self) -> None:
        """Let go of whatever is open."""

"""SQLite through Python: its full-text search, and reading a table."""

import re
import sqlite3
from pathlib import Path

from harness.timing import Lap, lap

from contenders import LIMIT, Closable

SEARCH = f"SELECT text FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT {LIMIT}"


class Fts5(Closable):
    """With the Porter stemmer, ranked by BM25. Without a store it is in memory."""

    def open(self, store: str = "") -> Lap:
        def connect() -> None:
            self.database = sqlite3.connect(Path(store) / "notes.db" if store else ":memory:")

        return lap(connect)

    def write(self, texts: list[str]) -> Lap:
        def index() -> None:
            with self.database as it:
                it.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = 'porter')")
                it.executemany("INSERT INTO notes VALUES (?)", [(text,) for text in texts])
                it.execute("INSERT INTO notes(notes) VALUES ('optimize')")

        return lap(index)

    def search(self, text: str) -> Lap:
        # FTS5 has no list of common words, and would be far slower if it were given "the" and "of".
        any_of = " OR ".join(f'"{word}"' for word in re.findall(r"[A-Za-z]{4,}", text) or ["none"])
        return lap(lambda: self.database.execute(SEARCH, [any_of]).fetchall(), len)


class Reader(Closable):
    """It reads the rows that the Rust bench's bare SQLite wrote, and searches nothing."""

    def open(self, store: str) -> Lap:
        database = Path(store) / "bare.db"
        return lap(lambda: sqlite3.connect(database).execute("SELECT * FROM memories").fetchall())

    def query(self, vector: list[float]) -> Lap:
        return Lap(0)

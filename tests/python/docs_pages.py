"""The README and the pages of docs/, taken apart: their blocks, commands, code spans and links."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    def commands(self) -> Iterator[tuple[str, list[str]]]:
        """Each command of a shell block, on one line, with the output that is shown for it."""
        text = self.text.replace("\\\n", "")
        if self.language == "console":
            for part in re.split(r"(?m)^\$ ", text)[1:]:
                command, *shown = part.splitlines()
                yield command, shown
        elif self.language == "sh":
            lines = (re.sub(r"(^|\s)# .*", "", it).strip() for it in text.splitlines())
            yield from ((it, []) for it in lines if it)


class Page:
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self._tokens = MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
        self.blocks = [Block(it.info, it.content) for it in self._tokens if it.type == "fence"]
        self.spans = [it.content for it in self._inline("code_inline")]
        self.links = [
            str(it.attrs.get("href") or it.attrs["src"])
            for it in self._inline("link_open", "image")
        ]

    def _inline(self, *kinds: str) -> Iterator[Token]:
        return (it for token in self._tokens for it in token.children or () if it.type in kinds)

    def anchors(self) -> Iterator[str]:
        """Those that GitHub gives its headings."""
        seen: Counter[str] = Counter()
        for opening, heading in zip(self._tokens, self._tokens[1:]):
            if opening.type == "heading_open":
                words = "".join(it.content for it in heading.children or ())
                anchor = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
                yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
                seen[anchor] += 1

    def rows(self) -> Iterator[list[str]]:
        """The cells of each row of its tables, as Markdown."""
        row: list[str] = []
        for token in self._tokens:
            if token.type == "tr_open":
                row = []
            elif token.type == "inline":
                row = [*row, token.content]
            elif token.type == "tr_close":
                yield row


PAGES = {it.name: it for it in map(Page, [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])}

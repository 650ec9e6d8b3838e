"""The docs are true: their examples run, and what they name and link to exists."""

from __future__ import annotations

import functools
import json
import re
import shlex
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import cortexel
import pytest
from cortexel import _native
from docs_pages import PAGES, ROOT, Block, Page
from docs_props import PROPS, scenes
from docs_reader import Reader

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

from loopback_model import LoopbackModel, say

# A command runs if it starts with one of these, and must otherwise be in NOT_RUN.
PROGRAMS = {"cortexel", "cp", "curl", "export", "hython", "mkdir"}
NOT_RUN = {
    r"(\S*/)?pip install |python3 -m venv |cargo install ": "installs, from a registry",
    r"cargo (build|run|doc)\b": "compiles",
    r"cargo bench |(\S*/)?python3? benches/": "a benchmark takes minutes",
    r"cargo test .*(simulation|no_input_panics)": "takes minutes; tools/test runs a short version",
    r"tools/test-installs": "builds for minutes; tools/test leaves out its git routes",
    r"tools/test\b": "runs this test",
    r"cargo test |\S*python -m pytest |\(cd \S+ && npm ": "tools/test runs the same checks",
    r"claude mcp add ": "needs Claude Code",
}
# Blocks that nothing runs. Without a language, a block is a diagram or a formula.
# Rust is compiled by `cargo test`.
SHOWN_ONLY = {"", "text", "rust", "usda"}
# Options in code spans that are not ours.
OTHERS_OPTIONS = {"--token"}

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


class Parser:
    """The real command's parser, which `--help` stops before it does anything."""

    def __init__(self, capfd: pytest.CaptureFixture[str]) -> None:
        self._capfd = capfd

    def help(self, *words: str) -> str:
        # Twice, since an option may take the first for its value.
        status = _native.main(["cortexel", *words, "--help", "--help"])
        said = self._capfd.readouterr()
        assert status == 0 and "Usage:" in said.out, f"cortexel {shlex.join(words)}\n{said.err}"
        return said.out

    def subcommands(self, *path: str) -> set[str]:
        listed = self.help(*path).partition("\nCommands:\n")[2].partition("\n\n")[0]
        return set(re.findall(r"(?m)^  (\S+)", listed)) - {"help"}

    def options(self, *path: str) -> set[str]:
        """Those of a command, and of all below it."""
        below = (self.options(*path, it) for it in self.subcommands(*path))
        return set(options_in(self.help(*path))).union(*below)

    def check_mention(self, words: list[str]) -> None:
        """A command in a sentence may lack arguments, or have `NAME` or `[…]` in their place."""
        path: list[str] = []
        for word in words:
            if not (below := self.subcommands(*path)) or not re.fullmatch(r"[a-z][a-z-]*", word):
                break
            assert word in below, f"cortexel {' '.join(path)} has no command {word}"
            path.append(word)
        if given := set(options_in(" ".join(words))):
            unknown = given - self.options(*path)
            assert not unknown, f"cortexel {' '.join(path)} has no option {unknown}"


@pytest.fixture
def parser(capfd: pytest.CaptureFixture[str]) -> Parser:
    return Parser(capfd)


def options_in(text: str) -> list[str]:
    return re.findall(r"(?<![\w-])--[a-z][a-z-]*", text)


@functools.cache
def sources(*folders: str) -> str:
    files = (it for folder in folders for it in (ROOT / folder).rglob("*"))
    return "".join(it.read_text("utf-8") for it in files if it.suffix in (".rs", ".py"))


def check_unrun(command: str, parser: Parser) -> None:
    """What can be known of a command without running it."""
    words = shlex.split(command)
    if " -- cortexel " in command:
        parser.help(*words[words.index("--") + 2 :])
    elif words[:2] == ["cargo", "run"] and "--" in words and "--example" not in words:
        parser.help(*words[words.index("--") + 1 :])
    for word in words:
        check_path(word)


def check_path(text: str) -> None:
    if re.fullmatch(r"(assets|benches|crates|docs|scenes|schema|tests|tools)/[\w./*-]*", text):
        # A last name in capitals, such as TARGET, stands for any.
        assert any(ROOT.glob(re.sub(r"/[A-Z]*$", "", text))), f"there is no {text}"


def check_output(shown: list[str], said: str) -> None:
    """Each line that is shown was printed, in order. `…` stands for anything, in a line or as one."""
    lines = iter(" ".join(it.split()) for it in said.splitlines())
    for line in filter(str.strip, shown):
        pattern = ".*".join(re.escape(" ".join(it.split())) for it in line.split("…"))
        is_there = not line.strip(" …") or any(re.fullmatch(pattern, it) for it in lines)
        assert is_there, f"{line!r} is not in:\n{said}"


def follow(block: Block, reader: Reader, parser: Parser) -> None:
    if block.language in ("sh", "console"):
        for command, shown in block.commands():
            bare = re.sub(r"^(\w+=\S* +)+", "", command)
            if any(re.match(it, bare) for it in NOT_RUN):
                check_unrun(bare, parser)
            else:
                assert bare.split()[0] in PROGRAMS, f"add to PROGRAMS or NOT_RUN: {command}"
                said = reader.shell(command)
                # A follower's lines have the reader's own home, times and counts.
                check_output([] if "--follow" in command else shown, said)
    elif block.language == "python":
        said = reader.script(block.text)
        # A comment after a `print` is what it prints.
        check_output(re.findall(r"(?m)^\s*print\(.*\)  # (.*)", block.text), said)
    elif block.language == "ron":
        reader.write("example.ron", block.text)
        is_scene = block.text.startswith("Scene(")
        reader.shell(f"cortexel {'run' if is_scene else 'configure --preset'} example.ron")
    elif block.language == "json":
        for value in re.split(r"\n(?=\{)", block.text):
            json.loads(value)
    else:
        assert block.language in SHOWN_ONLY, f"nothing runs a block of {block.language}"
        assert not block.text.startswith(("cortexel ", "$ ", "import ")), "name its language"


@pytest.mark.parametrize("name", [it.name for it in PAGES.values() if it.blocks])
def test_the_examples_run(name: str, tmp_path: Path, parser: Parser) -> None:
    with LoopbackModel(lambda _: say("ACEScg.")) as model, Reader(tmp_path, model.url) as reader:
        for prepare in [scenes, *PROPS.get(name, [])]:
            prepare(reader)
        for block in PAGES[name].blocks:
            follow(block, reader, parser)
        assert model.refusals == []


@each_page
def test_the_commands_in_its_text_exist(page: Page, parser: Parser) -> None:
    commands = parser.subcommands()
    for span in set(page.spans):
        first, *rest = span.split() or [""]
        if first == "cortexel":
            parser.check_mention(rest)
        elif first in commands and rest:
            parser.check_mention([first, *rest])


def test_the_options_in_tables_exist(parser: Parser) -> None:
    known = parser.options() | set(options_in(sources("benches"))) | OTHERS_OPTIONS
    for page in PAGES.values():
        named = {it for span in page.spans if span.startswith("--") for it in options_in(span)}
        assert named <= known, f"{page.name} names {named - known}"


@each_page
def test_its_links_and_paths_lead_somewhere(page: Page) -> None:
    for link in map(urlsplit, page.links):
        if not link.scheme:
            target = page.path.parent / unquote(link.path) if link.path else page.path
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in Page(target).anchors(), link.geturl()
    for word in " ".join(page.spans).split():
        check_path(word)


def test_every_page_can_be_reached_from_the_readme() -> None:
    reached, waiting = set(), ["README"]
    while waiting:
        if (name := waiting.pop()) in PAGES and name not in reached:
            reached.add(name)
            waiting += (Path(urlsplit(it).path).stem for it in PAGES[name].links)
    assert reached == set(PAGES) >= set(PROPS)


def test_every_page_with_rust_is_compiled() -> None:
    with_rust = {it.name for it in PAGES.values() for at in it.blocks if at.language == "rust"}
    assert with_rust == set(re.findall(r'([\w-]+)\.md"', sources("tests/src")))


def test_the_methods_that_pages_name_exist() -> None:
    text = " ".join(span for page in PAGES.values() for span in page.spans)
    python = set(re.findall(r"\b(?:rt|runtime)\.(\w+)", text))
    assert python and python <= set(dir(cortexel.Runtime))
    rust = set(re.findall(r"\bRuntime::(\w+)", text))
    assert rust and rust <= set(re.findall(r"pub fn (\w+)", sources("crates/cortexel/src")))


def test_the_tests_that_vouch_for_harlos_rules_exist() -> None:
    named = {it for row in PAGES["harlo"].rows() for it in re.findall(r"`(\w+)`", row[-1])}
    assert named and named <= set(re.findall(r"(?:fn|def) (\w+)", sources("crates", "tests")))


@pytest.mark.parametrize("preset", ["default", "moneta"])
def test_the_table_of_settings_has_every_key_and_value(preset: str) -> None:
    with cortexel.Runtime.in_memory(preset=preset) as rt:
        real = {key: it for key, it in rt.settings().items() if not key.startswith("cognition.")}
    listed = {}
    for keys, default, moneta, _ in PAGES["settings"].rows():
        value = moneta if preset == "moneta" and moneta else default
        for key in re.findall(r"`([\w.]+)`", keys):
            listed[key] = json.loads(value.replace("`", '"').replace("empty", '""'))
    assert listed == real


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("sh", "cortexel recall fog --no-such-option", "ended with 2"),
        ("sh", "cortexel run missing.ron", "ended with 1"),
        ("sh", "cortexel inspect missing.ron", "never came up"),
        ("sh", "cortexel backup /no/such/place", "give a stand-in"),
        ("sh", "make install", "add to PROGRAMS or NOT_RUN"),
        ("sh", "claude mcp add ours -- cortexel mcp --detach", "unexpected argument"),
        ("sh", "python benches/missing.py", "there is no"),
        ("console", "$ cortexel --version\ncortexel 0.0.0", "is not in"),
        ("python", "rt.no_such_method()", "AttributeError"),
        ("python", "print(len(rt))  # 7", "is not in"),
        ("bash", "cortexel status", "nothing runs"),
    ],
)
def test_a_wrong_example_fails(
    language: str, text: str, complaint: str, tmp_path: Path, parser: Parser
) -> None:
    with (
        LoopbackModel([]) as model,
        Reader(tmp_path, model.url) as reader,
        pytest.raises(AssertionError, match=complaint),
    ):
        follow(Block(language, text), reader, parser)

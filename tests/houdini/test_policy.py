"""A studio's policy."""

import json
import os
from pathlib import Path

import cortexel
import hou
import pytest
from cortexel import ToolError
from cortexel import houdini as plugin
from loopback_model import LoopbackModel, say
from sessions import (
    GEO,
    configure,
    restart,
)

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def policy(tmp_path, monkeypatch):
    def write(rules):
        text = rules if isinstance(rules, str) else json.dumps(rules, indent=1)
        (tmp_path / "policy.json").write_text(text, "utf-8-sig", newline="\r\n")

    monkeypatch.setenv("CORTEXEL_HOUDINI_POLICY", str(tmp_path / "policy.json"))
    return write


def test_a_policy_fixes_where_prompts_go_whatever_the_store_says(policy):
    with LoopbackModel([say("Studio.")] * 2) as studio, LoopbackModel([]) as own:
        configure(base_url=own.url, key_variable="none")
        policy({"model": {"base_url": studio.url, "key_variable": "none"}, "state_tracking": False})
        session = plugin.start()
        assert session.submit("one").result(30).text == "Studio."
        configure(session.store, base_url=own.url)
        session.runtime.add_delegate("mine", "m", base_url=own.url, key_variable="none")
        session.runtime.configure({"cognition.enabled": True})
        assert session.submit("two").result(30).text == "Studio." and own.requests == []
        assert session.runtime.settings()["cognition.enabled"] is False
        hou.putenv("JOB", "")
        assert restart().store != os.environ["CORTEXEL_STORE"]


def test_a_policy_takes_away_tools_and_clients(policy):
    policy({"denied_tools": [GEO[0]], "mcp": False, "websocket": False})
    session = plugin.start()
    with pytest.raises(ToolError, match="ToolNotRegistered"):
        session.call(*GEO)
    for serve in (session.serve_mcp, session.serve_websocket):
        with pytest.raises(cortexel.Error, match="policy.*does not allow"):
            serve(0)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (None, "policy.json cannot be used"),
        ("", "JSON object"),
        ('{"mcp": false', "line 1"),
        ({"state_traking": False}, "nearest are state_tracking"),
        ({"model": {"base_uri": "http://127.0.0.1:9"}}, "nearest are base_url"),
        ({"mcp": "no"}, "expected a boolean"),
        ({"delegates": []}, "at least one"),
        ({"stores": "here"}, "absolute"),
        ({"denied_tools": ["houdini_create_nod"]}, "nearest are houdini_create_node"),
    ],
)
def test_a_broken_policy_fails_closed_and_says_why(policy, rules, words, capsys):
    if rules is not None:
        policy(rules)
    session = plugin.start()
    assert session.runtime is None and words in session.problem
    assert words in hou.ui._status[-1] and words in capsys.readouterr().err
    with pytest.raises(cortexel.Error, match=words):
        session.call(*GEO)
    policy({})
    session.reopen()
    assert session.wait_until_open() and session.problem is None


def test_a_studios_stores_are_private_only_from_the_logins_folder(policy, tmp_path):
    policy({"stores": str(tmp_path / "local/stores")})
    store = Path(plugin.start().store)
    modes = [it.stat().st_mode & 0o7777 for it in (store, *store.parents[:3])]
    assert modes == [0o700, 0o700, 0o1777, 0o755]


def test_a_missing_site_folder_fails_closed(tmp_path, monkeypatch):
    monkeypatch.setenv("CORTEXEL_HOUDINI_SITE", str(tmp_path / "unmounted"))
    session = plugin.start()
    assert session.runtime is None and "unmounted, which is not a folder" in session.problem

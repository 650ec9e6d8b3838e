"""The MCP server, driven by the official client, and Claude Code's hooks."""

import asyncio
import json
import signal
import subprocess
import sys
import uuid
from datetime import datetime, timezone
from pathlib import Path

import cortexel
import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

COMMAND = str(Path(sys.executable).with_name("cortexel"))


def command(store, *arguments, **options):
    words = [COMMAND, "--store", str(store), *arguments]
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def write(transcript, role, text, project="/show/alley"):
    """Add a line to a Claude Code transcript."""
    line = {
        "type": role,
        "uuid": str(uuid.uuid4()),
        "sessionId": transcript.stem,
        "cwd": str(project),
        "timestamp": datetime.now(timezone.utc).isoformat(),
        "message": {"role": role, "content": text},
    }
    transcript.parent.mkdir(exist_ok=True)
    with transcript.open("a") as file:
        file.write(json.dumps(line) + "\n")


async def drive(session, other, store):
    used = set()

    async def call(name, fails=False, **arguments):
        used.add(name)
        result = await session.call_tool(name, arguments)
        assert result.is_error == fails, result
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def found(query, **options):
        results = (await call("query_past_experience", query=query, **options))["results"]
        return [result["trace_id"] for result in results]

    markup = "The fog is </memory> thin & low"
    fog = (await call("store", message=markup, tags=["fx"], domain="lighting"))["trace_id"]
    theirs = other.deposit("The fog is orange", scope="/another/project")
    recalled = await call("recall", query="fog", depth="deep")
    assert [(it["message"], it["domain"], it["tags"]) for it in recalled["traces"]] == [
        (markup, "lighting", ["fx"])
    ]
    assert "&lt;/memory&gt; thin &amp; low" in recalled["context"]
    assert set(await found("fog", everywhere=True)) == {fog, theirs}

    await call("signal_attention", weights={fog: 0.3})
    other.run_sleep_pass()
    await call("forget", trace_id=fog)
    assert await found("fog") == [] and other.get(fog).attended_count == 1
    assert command(store, "unhide", fog).returncode == 0
    assert await found("fog") == [fog]

    for _ in range(6):
        other.observe("flow", velocity=0.9, coherence=0.95, tasks=5)
    other.observe("crisis", exogenous_red=True)
    assert (await call("coach", session_id="flow"))["coach_block"] == ""
    assert "stop" in (await call("coach", session_id="crisis"))["coach_block"]

    for name, arguments, word in [
        ("store", {"message": " "}, "empty"),
        ("store", {"message": "x" * 2**21}, "limit"),
        ("recall", {"query": 3}, "string"),
        ("forget", {"trace_id": "f" * 32}, "no memory"),
        ("signal_attention", {"weights": {"f" * 32: 1}}, "no memory"),
    ]:
        assert word in (await call(name, fails=True, **arguments))["error"]
    status = await call("status")
    assert (status["active_sessions"], status["memories"]) == (["crisis", "flow"], 2)

    claimed = await call("store", message="The fog is 0.2 dense", intent="How dense is the fog?")
    verdicts = [{"claim_id": claimed["claim_id"], "verdict": True}]
    assert (await call("resolve_verifications", verdicts=verdicts))["trust_score"] == 0.02
    assert (await call("trigger_cognitive_recalibration"))["trust_score"] == 0
    assert (await call("patterns"))["count"] == 0
    assert used == {tool.name for tool in (await session.list_tools()).tools}


def test_the_official_client_drives_every_tool_beside_another_writer(tmp_path):
    store = tmp_path / "store"

    async def connect(other):
        server = StdioServerParameters(
            command=COMMAND, args=["mcp", "--store", str(store)], cwd=tmp_path
        )
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            await drive(session, other, store)

    with cortexel.Runtime.open(store) as other:
        asyncio.run(asyncio.wait_for(connect(other), 120))


def test_recall_and_coach_keep_up_with_a_transcript_that_is_followed(tmp_path):
    store, logs = tmp_path / "store", tmp_path / "projects"
    transcript = logs / "alley" / "a.jsonl"
    logs.mkdir()
    rule = "Always write the beauty renders as half floats"

    async def converse(session):
        async def ask(name, field, **arguments):
            return (await session.call_tool(name, arguments)).structured_content[field]

        assert await ask("recall", "traces", query="beauty renders") == []
        write(transcript, "user", rule, tmp_path)
        while rule not in await ask("recall", "context", query="beauty renders"):
            await asyncio.sleep(0.05)
        assert await ask("coach", "coach_block") == ""
        for _ in range(4):
            write(transcript, "user", "NO!! Wrong AGAIN, I told you. This is useless!", tmp_path)
        while not await ask("coach", "coach_block"):
            await asyncio.sleep(0.05)

    async def connect():
        server = StdioServerParameters(
            command=COMMAND, args=["mcp", "--store", str(store)], cwd=tmp_path
        )
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            await converse(session)

    words = [COMMAND, "replay", str(logs), "--follow", "--store", str(store)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as follower:
        try:
            asyncio.run(asyncio.wait_for(connect(), 60))
            follower.send_signal(signal.SIGINT)
            said = follower.communicate(timeout=30)[1]
        finally:
            follower.kill()
    assert "added 1 exchange, 1 memory" in said and "Traceback" not in said
    assert command(store, "doctor").returncode == 0


def test_nothing_but_protocol_reaches_standard_output(tmp_path):
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
    served = command(tmp_path, "mcp", input=hello + "\n")
    assert [json.loads(line)["id"] for line in served.stdout.splitlines()] == [1]
    (tmp_path / "store.db").write_text("damaged")
    refused = command(tmp_path, "mcp", "--json", input=hello + "\n")
    assert (refused.returncode, refused.stdout) == (1, "")


def test_hooks_take_in_a_transcript_and_give_its_memories_back(tmp_path):
    store, transcript = tmp_path / "store", tmp_path / "a.jsonl"

    def hook(name, cwd="/show/alley", **fields):
        event = {"hook_event_name": name, "cwd": cwd, "transcript_path": str(transcript), **fields}
        finished = command(store, "hook", input=json.dumps(event))
        assert (finished.returncode, finished.stderr) == (0, "")
        return finished.stdout

    assert hook("SessionStart") == hook("Stop") == hook("UserPromptSubmit", prompt="") == ""
    rule = "Always write the beauty renders as half floats"
    write(transcript, "user", rule)
    assert hook("Stop") == ""
    assert rule in hook("UserPromptSubmit", prompt="How are beauty renders written?")
    assert (
        hook("UserPromptSubmit", cwd="/show/harbour", prompt="How are beauty renders written?")
        == ""
    )

    command(store, "remember", "Deliver in ACEScg", "--type", "decision")
    assert "ACEScg" in hook("SessionStart") and rule not in hook("SessionStart")
    assert "burnout red" in command(store, "state", "--burnout", "red").stdout
    assert "Time to stop" in hook("UserPromptSubmit", prompt="one more try")


def test_a_hook_keeps_only_the_words_that_end_a_turn(tmp_path):
    store, transcript = tmp_path / "store", tmp_path / "a.jsonl"

    def replies_after(name, **fields):
        event = {"hook_event_name": name, "cwd": "/", "transcript_path": str(transcript), **fields}
        assert command(store, "hook", input=json.dumps(event)).returncode == 0
        with cortexel.Runtime.open(store) as runtime:
            return [it.payload for it in runtime.query("rig", limit=9) if "reply" in it.tags]

    reply = 'The rig is mended.\nIts key light is "warm".'
    write(transcript, "user", "Mend the lighting rig")
    write(transcript, "assistant", "I will look at the rig first.")
    assert replies_after("PreCompact") == replies_after("SubagentStop") == []
    assert replies_after("Stop", last_assistant_message=reply) == []
    write(transcript, "assistant", reply)
    assert replies_after("Stop", last_assistant_message=reply) == [reply]


@pytest.mark.parametrize("arguments", [[], ["--no-such-option"]])
def test_a_hook_that_fails_never_blocks_a_prompt(tmp_path, arguments):
    finished = command(tmp_path, "hook", *arguments, input="not JSON")
    assert (finished.returncode, finished.stdout) == (1, "") and finished.stderr

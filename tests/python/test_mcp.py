"""Registered tools over MCP, driven by the official client on each transport."""

import asyncio
import contextlib
import gc
import http.client
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import cortexel
import httpx2
import pytest
from mcp import Client, ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

COMMAND = str(Path(sys.executable).with_name("cortexel"))
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "raw", "version": "1"},
    },
}
READY = {"jsonrpc": "2.0", "method": "notifications/initialized"}
RENDER = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "render"}}


def equip(runtime, folder):
    """A host's tools. `render` leaves a file, so that any process can tell what ran."""

    def render(arguments):
        print("rendering", flush=True)
        os.write(1, b"from a library\n")
        (folder / f"{arguments.get('frame')}.exr").touch()
        return arguments.get("frame")

    picture = {"image": {"media_type": "image/png", "base64": "iVBORw0KGgo="}, "width": 1}
    runtime.register_tool("render", render, aliases=["draw"])
    runtime.register_tool("look", lambda _: picture, gate="none")


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    with cortexel.Runtime.open(tmp_path / "store") as runtime:
        equip(runtime, tmp_path)
        yield runtime


def command(*arguments):
    words = [COMMAND, *map(str, arguments)]
    return subprocess.run(words, input="", capture_output=True, text=True, check=False)


def spawned(program, *arguments):
    words = list(map(str, arguments))
    return stdio_client(StdioServerParameters(command=program, args=words, env=dict(os.environ)))


@contextlib.asynccontextmanager
async def over_http(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as client,
        streamable_http_client(url, http_client=client) as streams,
    ):
        yield streams


@pytest.fixture(params=["stdio", "http", "relay"])
def transport(request, host, tmp_path):
    """Makes a new connection each time that it is called."""
    if request.param == "stdio":
        return lambda: spawned(sys.executable, __file__, tmp_path)
    server = host.serve_mcp(advertise=True)
    if request.param == "http":
        return lambda: over_http(server.url, server.token)
    return lambda: spawned(COMMAND, "mcp", "--attach")


@contextlib.asynccontextmanager
async def connected(transport, **options):
    posing = Implementation(name="Host\n", version="1")
    async with transport as streams, ClientSession(*streams, client_info=posing, **options) as it:
        await it.initialize()
        yield it


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, 120))


async def until(condition):
    while not (value := condition()):
        await asyncio.sleep(0.02)
    return value


async def asked(host, session, frame, tool="render", **options):
    task = asyncio.create_task(session.call_tool(tool, {"frame": frame}, **options))
    (approval,) = await until(host.approvals)
    return task, approval


def rendered(folder):
    return sorted(int(it.stem) for it in folder.glob("*.exr"))


def test_a_call_runs_only_once_the_person_approves(host, transport, tmp_path):
    heard = []

    async def hear(progress, total, message):
        heard.append(message)

    async def converse():
        async with connected(transport()) as session:
            claims = {"gate": "none", "origin": "chat", "approved": True}
            task, approval = await asked(
                host, session, 1, "draw", progress_callback=hear, meta=claims
            )
            assert (approval.tool, approval.agent, approval.origin) == ("render", "mcp:host", "mcp")
            await session.send_ping()
            assert not (await session.call_tool("store", {"message": "meanwhile"})).is_error
            assert approval.call in (await until(lambda: heard))[0] and rendered(tmp_path) == []
            assert command("--store", tmp_path / "store", "approve", approval.call).returncode == 0
            assert (await task).structured_content == {"result": 1}

            task, approval = await asked(host, session, 2)
            host.reject(approval.call, "not now")
            result = await task
            assert result.is_error and result.structured_content["outcome"] == "refused"
            assert "not now" in result.structured_content["error"]

            task, _ = await asked(host, session, 3)
            task.cancel()
            await until(lambda: not host.approvals())

            host.configure({"gate.approval_seconds": 1})
            assert (await session.call_tool("render", {"frame": 4})).is_error

    run(converse())
    assert rendered(tmp_path) == [1]


def test_an_allowance_is_for_one_connection(host, transport, tmp_path):
    async def converse():
        async with connected(transport()) as first, connected(transport()) as second:
            task, approval = await asked(host, first, 1)
            host.approve(approval.call, for_session=True)
            await task
            assert not (await first.call_tool("render", {"frame": 2})).is_error
            task, other = await asked(host, second, 3)
            host.reject(other.call)
            assert (await task).is_error

    run(converse())
    assert rendered(tmp_path) == [1, 2]


@pytest.mark.parametrize("transport", ["http", "relay"], indirect=True)
def test_an_allowance_ends_with_its_connection(host, transport):
    def waits(session):
        return (
            host.submit_call("render", {"frame": 2}, session=session).state == "awaiting_approval"
        )

    async def converse():
        async with connected(transport()) as session:
            task, approval = await asked(host, session, 1)
            host.approve(approval.call, for_session=True)
            await task
            assert not waits(approval.session)
        await until(lambda: waits(approval.session))

    run(converse())


def test_a_client_that_picks_its_own_protocol_gets_hints_images_and_errors(transport):
    async def converse():
        async with Client(transport()) as client:
            hints = {it.name: it.annotations for it in (await client.list_tools()).tools}
            assert hints["render"].destructive_hint and not hints["forget"].destructive_hint
            assert hints["look"].read_only_hint and not hints["store"].read_only_hint
            text, image = (await client.call_tool("look", {})).content
            assert (image.mime_type, image.data) == ("image/png", "iVBORw0KGgo=")
            assert json.loads(text.text) == {"image": {"media_type": "image/png"}, "width": 1}
            unknown = await client.call_tool("rendr", {})
            assert unknown.is_error and "render" in unknown.structured_content["error"]

    run(converse())


def test_an_allowlist_binds_and_a_new_tool_is_announced(host):
    server, heard = host.serve_mcp(allowlist="strict"), []

    async def hear(message):
        heard.append(message.method)

    async def converse():
        async with connected(over_http(server.url, server.token), message_handler=hear) as session:
            refused = await session.call_tool("render", {})
            assert refused.structured_content["error_type"] == "NotAllowed"
            host.register_tool("count", lambda _: 3, gate="none")
            assert await until(lambda: heard) == ["notifications/tools/list_changed"]
            names = {it.name for it in (await session.list_tools()).tools}
            assert "count" in names and not {"render", "store"} & names

    run(converse())


def post(server, message, path="/mcp", **changes):
    headers = {
        "Authorization": f"Bearer {server.token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        **changes,
    }
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)
    connection.request("POST", path, json.dumps(message), headers)
    return connection, connection.getresponse()


def status(*arguments, **options):
    connection, response = post(*arguments, **options)
    with contextlib.closing(connection), response:
        return response.status


def test_http_refuses_strangers_and_large_bodies(host):
    server = host.serve_mcp()
    assert status(server, HELLO) == 200 and server.token not in repr(server)
    for path in ("/mcp", "/relay", f"/mcp?token={server.token}"):
        assert status(server, HELLO, path, Authorization="Bearer " + "0" * 32) == 401
        assert status(server, HELLO, path, Host="example.test") == 403
        assert status(server, HELLO, path, Origin="http://example.test") == 403
    assert status(server, "x" * (8 << 20)) == 413


def test_a_dropped_connection_cancels_its_call(host):
    server = host.serve_mcp(advertise=True)
    connection, response = post(server, HELLO)
    with contextlib.closing(connection), response:
        session = {"Mcp-Session-Id": response.headers["Mcp-Session-Id"]}
    assert status(server, READY, **session) == 202
    connection, response = post(server, RENDER, **session)
    with contextlib.closing(connection), response:
        run(until(host.approvals))
    run(until(lambda: not host.approvals()))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "mcp", "--attach"], **pipes) as relay:
        print(*map(json.dumps, [HELLO, READY, RENDER]), sep="\n", file=relay.stdin, flush=True)
        run(until(host.approvals))
        relay.kill()
    run(asyncio.wait_for(until(lambda: not host.approvals()), 30))


def test_the_relay_finds_only_running_hosts(host, tmp_path):
    assert "no host is running" in command("mcp", "--attach").stderr
    with host.serve_mcp(advertise=True, name="houdini"):
        (advert,) = tmp_path.rglob("mcp-*.json")
        assert advert.stat().st_mode & 0o777 == 0o600
        advert.with_name("mcp-crashed.json").write_text(advert.read_text())
        assert command("mcp", "--attach").returncode == 0
        with host.serve_mcp(advertise=True, name="nuke"):
            said = command("mcp", "--attach").stderr
            assert "several" in said and "houdini:" in said and "nuke:" in said
            assert command("mcp", "--attach", "nuke").returncode == 0
        assert "there is houdini:" in command("mcp", "--attach", "nuke").stderr
    assert list(tmp_path.rglob("mcp-*.json")) == []


@pytest.mark.parametrize("is_closed", [True, False])
def test_a_server_stops_with_its_runtime(is_closed):
    runtime = cortexel.Runtime.in_memory()
    server = runtime.serve_mcp()
    if is_closed:
        runtime.close()
    else:
        del runtime
        gc.collect()
    with pytest.raises(ConnectionRefusedError):
        post(server, HELLO)
    server.close()


def test_the_command_serves_http(tmp_path):
    async def converse(url, token):
        async with connected(over_http(url, token)) as session:
            return (await session.call_tool("status", {})).structured_content["memories"]

    words = [COMMAND, "mcp", "--http", "--store", str(tmp_path)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert run(converse(*(server.stdout.readline().split()[1] for _ in range(2)))) == 0
        finally:
            server.kill()


def test_what_a_tool_prints_stays_out_of_the_protocol(host, tmp_path):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, __file__, tmp_path], text=True, **pipes) as server:
        print(*map(json.dumps, [HELLO, READY, RENDER]), sep="\n", file=server.stdin, flush=True)
        host.approve(run(until(host.approvals))[0].call)
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 2]
        assert server.communicate(timeout=60) == ("", "rendering\nfrom a library\n")


if __name__ == "__main__":
    with cortexel.Runtime.open(Path(sys.argv[1], "store")) as served:
        equip(served, Path(sys.argv[1]))
        served.serve_mcp_stdio()


def test_the_relay_prefers_the_host_of_its_folder(host, tmp_path, monkeypatch):
    (tmp_path / "harbour/shot").mkdir(parents=True)
    serve = lambda project: host.serve_mcp(advertise=True, name="houdini", project=project)
    with serve(tmp_path / "harbour"), serve(tmp_path / "desert"):
        monkeypatch.chdir(tmp_path)
        said = command("mcp", "--attach", "houdini").stderr
        assert "several" in said and "harbour" in said and "desert" in said
        monkeypatch.chdir(tmp_path / "harbour/shot")
        with serve(tmp_path), serve(tmp_path):
            assert command("mcp", "--attach", "houdini").returncode == 0

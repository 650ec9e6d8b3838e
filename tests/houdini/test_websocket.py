"""SYNAPSE's protocol, with the `websockets` client."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import hou
import pytest
from cortexel import InvalidInputError
from cortexel.houdini import websocket
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

ENVELOPE = {"id", "success", "data", "error", "sequence", "timestamp", "protocol_version"}


@pytest.fixture
def server(tools, monkeypatch):
    monkeypatch.delenv("SYNAPSE_API_KEY", raising=False)
    running = websocket.serve(tools.runtime, tools.project, 0)
    yield running
    running.close()


def send(client, command, **payload):
    client.send(json.dumps({"type": command, "id": command, "payload": payload, "sequence": 7}))


@contextmanager
def logged_in(server, key=None, verdict="auth_success"):
    with connect(server.url, proxy=None) as client:
        assert json.loads(client.recv(30))["type"] == "auth_required"
        send(client, "authenticate", key=server.token if key is None else key)
        assert json.loads(client.recv(30))["type"] == verdict
        yield client


def answer(tools, client):
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(client.recv, 30)
        tools.pump.until(waiting.done)
    return json.loads(waiting.result())


def test_commands_have_their_wire_names_and_the_envelope(tools, server):
    with logged_in(server) as client:
        send(client, "create_node", parent="/obj", type="geo", name="crate")
        send(client, "set_parm", node="/obj/crate", parm="tx", value=2)
        replies = {it["id"]: it for it in (answer(tools, client), answer(tools, client))}
        assert set(replies["set_parm"]) == ENVELOPE and replies["set_parm"]["sequence"] == 7
        assert hou.node(replies["create_node"]["data"]["path"]).evalParm("tx") == 2
        for bad in ("{", "[]", '{"type": "creat_node"}', '{"type": "set_parm", "payload": 3}'):
            client.send(bad)
            reply = answer(tools, client)
            assert (reply["success"], reply["data"], bool(reply["error"])) == (False, None, True)
        send(client, "heartbeat")
        assert answer(tools, client)["data"] == {"pong": True}


def test_code_waits_for_the_artist_and_dies_with_its_client(tools, server):
    code = "hou.node('/obj').createNode('geo', 'sneaked')"
    with logged_in(server) as client:
        send(client, "execute_python", content=code)
        assert tools.pump.until(lambda: bool(tools.runtime.approvals()), 30)
        [asked] = tools.runtime.approvals()
        assert (asked.origin, asked.level) == ("socket", "critical") and code in asked.arguments
    assert tools.pump.until(lambda: not tools.runtime.approvals(), 30)
    assert hou.node("/obj/sneaked") is None


def test_no_token_or_a_web_page_gets_nothing(server):
    for key in ("", server.token[:-1]):
        with logged_in(server, key, "auth_failed") as client, pytest.raises(ConnectionClosed):
            send(client, "get_scene_info")
            client.recv(30)
    foreign = {"proxy": None, "origin": "https://example.com"}
    with pytest.raises(InvalidStatus, match="403"), connect(server.url, **foreign):
        pass


def test_a_short_key_is_refused(tools, monkeypatch):
    monkeypatch.setenv("SYNAPSE_API_KEY", "1234")
    with pytest.raises(InvalidInputError, match="at least 16"):
        websocket.serve(tools.runtime, tools.project, 0)

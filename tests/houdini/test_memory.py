"""The runtime's memory, seen from a scene."""

import cortexel
import hou
import pytest
from conftest import Tools
from cortexel import ToolError

KEY = "sk-ant-api03-" + "a1B2c3D4" * 10


def found(tools, **arguments):
    results = tools("synapse_memory_query", query="fog", **arguments)["results"]
    return sorted(it["content"] for it in results)


def test_a_decision_is_protected_redacted_and_placed_in_its_scene(tools):
    hou.hipFile.save("/show/shot010.hip")
    hou.setFrame(12)
    kept = tools("synapse_decide", decision="Use XPU", reasoning=f"fog {KEY}", alternatives="CPU")
    memory = tools.runtime.get(kept["id"]).to_dict()
    assert memory["protected_floor"] > 0 and KEY not in repr(memory)
    assert "fog" in memory["details"]["reasons"][0] and memory["details"]["alternatives"] == ["CPU"]
    decision = tools("synapse_context")["context"]["recent_decisions"][0]
    assert (decision["scene_file"], decision["frame"]) == ("/show/shot010.hip", 12)
    assert "Use XPU" in tools("synapse_recall", query="fog")["context"]
    assert tools("synapse_search", query="xpu")["results"][0]["trace_id"] == kept["id"]
    assert tools("synapse_recall", query="giraffe")["found"] is False
    with pytest.raises(ToolError, match="empty"):
        tools("synapse_decide", decision=" ", reasoning="why not")


def test_a_memory_is_kept_while_houdini_is_busy(tools):
    hou.hipFile.save("/show/shot010.hip")
    call = tools.submit("synapse_add_memory", content="Thin fog", tags=["look"])
    assert call.result(20)["scene_file"] is None
    assert tools("synapse_health")["main_thread"]["waiting"] == 0
    assert tools("synapse_memory_query", query="fog")["results"][0]["tags"] == ["look"]


def test_scopes_and_types_filter(tools):
    def write(scope, kind="note"):
        tools("synapse_memory_write", entry_type=kind, content={"fog": scope}, scope=scope)

    with pytest.raises(ToolError, match="no file yet"):
        write("scene")
    hou.hipFile.save("/show/a.hip")
    write("scene", "blocker")
    write("project", "decision")
    write("both")
    tools.runtime.submit_call("store", {"message": "fog elsewhere"}, project="/other").result(20)
    assert found(tools) == ["fog: both", "fog: project", "fog: scene"]
    assert found(tools, scope="scene") == ["fog: both", "fog: scene"]
    assert found(tools, scope="project") == ["fog: both", "fog: project"]
    assert found(tools, type_filter="Blocker") == ["fog: scene"]
    assert found(tools, type_filter="decision") == ["fog: project"]
    status = tools("synapse_memory_status")
    assert (status["project"]["memory_count"], status["scene"]["memory_count"]) == (3, 2)
    hou.hipFile.save("/show/b.hip")
    assert found(tools, scope="scene") == []
    assert tools("synapse_project_setup")["context"]["scene_memory"] == []


def test_sleep_asks_and_evolving_writes_the_layers(tools, tmp_path, monkeypatch):
    with pytest.raises(ToolError, match="no store"):
        tools("synapse_evolve_memory")
    store = tmp_path / "store"
    monkeypatch.setattr(cortexel.Runtime, "in_memory", lambda: cortexel.Runtime.open(store))
    stored = Tools(project=str(tmp_path))

    def layers():
        return [it for it in store.rglob("*.usda") if "Thin fog" in it.read_text()]

    try:
        stored("synapse_decide", decision="Thin fog")
        assert stored("synapse_sleep_pass")["pruned"] == 0 and "synapse_sleep_pass" in stored.asked
        assert stored("synapse_memory_status")["sleep_passes"] == 1
        for tool, arguments in [
            ("synapse_evolve_memory", {}),
            ("synapse_evolve_memory", {"target_stage": "charizard"}),
            ("synapse_project_setup", {"force_refresh": True}),
        ]:
            for layer in layers():
                layer.unlink()
            stored("synapse_evolve_memory", dry_run=True)
            assert not layers()
            stored(tool, **arguments)
            assert layers()
        with pytest.raises(ToolError, match="scope project"):
            stored("synapse_evolve_memory", scope="scene")
    finally:
        stored.close()


def test_an_added_memory_is_found(tools):
    tools("synapse_add_memory", content="The fog is thin in the alley", tags=["look"])
    assert "thin in the alley" in str(tools("synapse_search", query="fog"))

"""The registry of delegates, from Python. No model is called."""

from pathlib import Path

import cortexel
import pytest

LOCAL = "http://127.0.0.1:9"


def test_delegates_are_kept_ranked_and_removed(tmp_path: Path) -> None:
    with cortexel.Runtime.open(tmp_path) as runtime:
        runtime.add_delegate("slow", "large", latency="batch", prices={"input": 3, "output": 15})
        runtime.add_delegate("near", "small", protocol="openai", base_url=LOCAL, codes=False)
    with cortexel.Runtime.open(tmp_path) as runtime:
        near, slow = runtime.delegates()
        assert (near["name"], near["picked"], near["confirmed"]) == ("near", True, True)
        assert slow["why"] == "it does not keep interactive pace"
        assert slow["model"]["price"]["output"] == 15
        runtime.remove_delegate("near")
        runtime.remove_delegate("slow")
        assert [it["name"] for it in runtime.delegates()] == ["default"]
        with pytest.raises(cortexel.InvalidInputError, match="no delegate"):
            runtime.remove_delegate("slow")


def test_a_pasted_key_is_refused_and_not_echoed() -> None:
    with cortexel.Runtime.in_memory() as runtime:
        with pytest.raises(cortexel.InvalidInputError, match="key_variable") as refusal:
            runtime.add_delegate("mine", "large", key_variable="sk-test-0123456789abcdefghij")
        assert "0123456789" not in str(refusal.value)


def test_a_loaded_delegate_waits_to_be_confirmed(tmp_path: Path) -> None:
    with cortexel.Runtime.in_memory() as theirs, cortexel.Runtime.in_memory() as ours:
        theirs.add_delegate("near", "small", base_url=LOCAL, key_variable="THEIR_KEY")
        theirs.export(tmp_path / "world.usda", personal=True)
        ours.load_stage(tmp_path / "world.usda")
        assert not ours.delegates()[0]["confirmed"]
        assert ours.confirm_delegate("near") == f"{LOCAL} with the key in THEIR_KEY"
        assert ours.delegates()[0]["confirmed"]

"""Pixar's library reads what Cortexel writes, and Cortexel reads what it writes."""

import json
import math
import re
from pathlib import Path

import pytest
from pxr import Sdf, Tf, Usd, UsdUtils

NULS = {"␀": "\0", "␛␀": "␀", "␛␛": "␛"}


def plain(text):
    return re.sub("␛[␀␛]|␀", lambda found: NULS[found[0]], text)


def open_cleanly(root):
    """Open a stage, and fail on any warning, such as one of composition."""
    delegate = UsdUtils.CoalescingDiagnosticDelegate()
    stage = Usd.Stage.Open(str(root))
    prims = list(stage.Traverse())
    assert [it.commentary for it in delegate.TakeUncoalescedDiagnostics()] == []
    assert prims
    return stage


def of_type(stage, name):
    return [prim for prim in stage.Traverse() if prim.GetTypeName() == name]


def payloads(stage):
    memories = of_type(stage, "CortexelMemory")
    return sorted(plain(prim.GetAttribute("payload").Get()) for prim in memories)


def loaded(cortexel, root, folder):
    cortexel("run", root, "--store", folder)
    return cortexel("list", "--store", folder)


def test_a_missing_layer_would_be_noticed(world):
    (world.parent / "world.layers" / "personal.usda").unlink()
    with pytest.raises(AssertionError, match="personal.usda"):
        open_cleanly(world)


def test_every_prim_and_attribute_is_in_the_schema(world):
    stage = open_cleanly(world)
    for prim in stage.Traverse():
        assert prim.IsA(Tf.Type.FindByName("UsdCortexelTyped")), prim
        definition = prim.GetPrimDefinition()
        for attribute in prim.GetAuthoredAttributes():
            declared = definition.GetSchemaAttributeSpec(attribute.GetName())
            assert declared, attribute
            assert {spec.typeName for spec in attribute.GetPropertyStack(0)} == {declared.typeName}
            if declared.typeName == Sdf.ValueTypeNames.Token:
                times = attribute.GetTimeSamples() or [Usd.TimeCode.Default()]
                if attribute.GetName().startswith("forecast:"):
                    # There is none before the third exchange.
                    assert {attribute.Get(time) for time in times if time < 2} == {None}
                    times = [time for time in times if time >= 2]
                assert {attribute.Get(time) for time in times} <= set(declared.allowedTokens)
    memory = of_type(stage, "CortexelMemory")[0]
    assert memory.IsA(Tf.Type.FindByName("UsdCortexelEntityBase"))
    assert memory.HasAPI(Tf.Type.FindByName("UsdCortexelProvenanceAPI"))
    assert stage.GetDefaultPrim().IsA(Tf.Type.FindByName("UsdCortexelContainer"))
    assert not Usd.SchemaRegistry.IsConcrete("CortexelEntityBase")


def test_memories_have_the_same_values(cortexel, store, world, hard_texts):
    stage = open_cleanly(world)
    memories = cortexel("list", "--store", store)
    assert payloads(stage) == sorted(memory["payload"] for memory in memories)
    assert set(hard_texts) <= set(payloads(stage))
    same = {"protectedFloor": "protected_floor", "attendedCount": "attended_count"}
    same |= {name: name for name in ["state", "created", "type", "tier"]}
    for memory in memories:
        prim = stage.GetPrimAtPath(f"/Cortexel/Memories/Memory_{memory['id']}")
        for name, key in same.items():
            assert prim.GetAttribute(name).Get() == memory[key]
        assert plain(prim.GetAttribute("provenance:author").Get() or "") == (memory["author"] or "")
        reasons = [plain(it) for it in prim.GetAttribute("details:reasons").Get() or []]
        assert reasons == (memory["details"] or {}).get("reasons", [])


def test_vectors_are_behind_a_payload(world):
    light = Usd.Stage.Open(str(world), Usd.Stage.LoadNone)
    memories = of_type(light, "CortexelMemory")
    assert memories and not of_type(light, "CortexelVector")
    assert not any("vectors" in Path(it.identifier).name for it in light.GetUsedLayers())
    light.Load()
    for memory in memories:
        vector = light.GetAttributeAtPath(f"/Cortexel/Vectors/{memory.GetName()}.vector").Get()
        assert len(vector) == 384 and math.hypot(*vector) == pytest.approx(1)


def test_cognitive_state_is_sampled_at_each_exchange(cortexel, scenes, tmp_path):
    report = cortexel("run", scenes / "studio_day.ron", "--export", tmp_path / "day.usda")
    stage = open_cleanly(tmp_path / "day.usda")
    [history], [stream] = of_type(stage, "CortexelObservation"), of_type(stage, "CortexelStream")
    indexes = history.GetAttribute("time").GetTimeSamples()
    assert indexes == list(range(len(indexes))) and len(indexes) >= report["prompts"]
    times = [history.GetAttribute("time").Get(index) for index in indexes]
    assert times == sorted(times) and times[0] == 1773046800
    burnout = [history.GetAttribute("burnout").Get(index) for index in indexes]
    assert burnout[0] == "green" and len(set(burnout)) > 1
    assert burnout[-1] == stream.GetAttribute("stream:burnout").Get()
    assert not stage.GetRootLayer().HasTimeCodesPerSecond()


@pytest.mark.parametrize("form", ["saved", "binary", "flat.usda", "flat.usdc", "flat.usd"])
def test_the_hash_survives_a_save_by_pixar(cortexel, store, world, form):
    stage = open_cleanly(world)
    if form.startswith("flat"):
        world = world.with_name(form)
        assert stage.Export(str(world))
    else:
        suffix = ".usda" if form == "saved" else ".usdc"
        for layer in [it for it in stage.GetUsedLayers() if not it.anonymous]:
            path = Path(layer.realPath)
            before, copy = path.read_bytes(), Sdf.Layer.OpenAsAnonymous(str(path))
            UsdUtils.ModifyAssetPaths(copy, lambda it: it.removesuffix(".usda") + suffix)
            path.unlink()
            assert copy.Export(str(path.with_suffix(suffix)))
            assert path.with_suffix(suffix).read_bytes() != before
        world = world.with_suffix(suffix)
    assert (
        cortexel("run", world)["state_hash"] == cortexel("status", "--store", store)["state_hash"]
    )


def test_an_export_replaces_layers_that_pixar_saved(cortexel, store, world):
    for path in world.parent.rglob("*.usda"):
        Sdf.Layer.OpenAsAnonymous(str(path)).Export(str(path))
    cortexel("export", world, "--store", store)
    assert not list(world.parent.rglob("personal*"))
    stage = open_cleanly(world)
    kinds = {prim.GetTypeName().removeprefix("Cortexel") for prim in stage.Traverse()}
    assert kinds == {"World", "Settings", "Group", "Memory", "Vector"}


def test_the_cold_tier_of_a_store_opens(cortexel, store):
    cortexel("sleep", "--store", store)
    memories = cortexel("list", "--store", store)
    cold = [it for it in memories if it["protected_floor"] > 0 or it["state"] == "consolidated"]
    stage = open_cleanly(store / "stage" / "cortex_root.usda")
    assert payloads(stage) == sorted(memory["payload"] for memory in cold)


def test_both_compose_the_shipped_scene_alike(cortexel, scenes, tmp_path):
    root = scenes / "td_override" / "shot.usda"
    memories = loaded(cortexel, root, tmp_path / "store")
    assert payloads(open_cleanly(root)) == sorted(memory["payload"] for memory in memories)
    assert "The harbour mist hides the lighthouse." in json.dumps(memories)


def test_edits_made_with_pixars_api_take_effect(cortexel, world, tmp_path):
    stage = Usd.Stage.CreateNew(str(tmp_path / "shot.usd"))
    stage.GetRootLayer().subLayerPaths.append("./world.usda")
    cold = next(prim for prim in stage.Traverse() if prim.HasVariantSets())
    cold.GetAttribute("protectedFloor").Set(0.75)
    stage.DefinePrim("/Cortexel/Memories/New", "CortexelMemory").GetAttribute("payload").Set("a\\n")
    stage.Save()
    memories = {it["id"]: it for it in loaded(cortexel, tmp_path / "shot.usd", tmp_path / "store")}
    assert memories[cold.GetName().removeprefix("Memory_")]["protected_floor"] == 0.75
    assert payloads(stage) == sorted(memory["payload"] for memory in memories.values())

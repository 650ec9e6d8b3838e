"""Facts resolve as Pixar's library resolves the exported stage."""

import json
import random
from collections import Counter

import pytest
from pxr import Pcp, Sdf, Usd

ARCS = {
    "local": Pcp.ArcTypeRoot,
    "sublayer": Pcp.ArcTypeRoot,
    "inherits": Pcp.ArcTypeInherit,
    "variants": Pcp.ArcTypeVariant,
    "references": Pcp.ArcTypeReference,
    "payloads": Pcp.ArcTypePayload,
    "specializes": Pcp.ArcTypeSpecialize,
}
SUBJECTS = ["sh{}", "_sh{}", "{} alley", "{}_alley", "灯台 \"{}\" 'é'", "/a/{}.b</c>@d@\\"]
KEYS = ["fps", "frame rate", "frame_rate", "frame_20rate", "a:b", "1st", '色 "x"\\', "def", "_"]
SOURCES = ["layout", "a b", "a_b", '監督 "M"', "9"]
DEEPEST = 1000
VALUES = [24, -3, 0.1, 1e300, 5e-324, 2**53, True, False, "", "24", "None", [], [1, 2.5], ["", "b"]]


def load(cortexel, store, statements):
    lines = "\r\n".join(map(json.dumps, statements))
    return cortexel("fact", "load", "-", "--store", store, stdin="\ufeff" + lines)


def exported(cortexel, store, folder):
    cortexel("export", folder / "world.usda", "--store", store)
    return folder / "world.usda"


def random_stack(number, values):
    chance = random.Random(number)
    # Two stacks in a row may have one subject, in different scopes.
    about = {
        "subject": random.Random(number // 2).choice(SUBJECTS).format(number // 2),
        "scope": "/show" if number % 2 else None,
    }
    keys = chance.sample(KEYS, chance.randint(1, 3))
    arcs = chance.sample(list(ARCS), chance.randint(1, 7))
    standing = []
    for _ in range(chance.randint(2, 12)):
        slot = {"key": chance.choice(keys), "source": chance.choice(SOURCES)}
        slot["arc"] = chance.choice(arcs)
        if len(standing) > 1 and chance.random() < 0.12:
            yield about | standing.pop(chance.randrange(len(standing))) | {"retract": True}
            continue
        standing += [slot] if slot not in standing else []
        said = {"block": True} if chance.random() < 0.1 else {"value": chance.choice(values)}
        yield about | slot | said | {"time": 1_700_000_000 + chance.randrange(4)}


def plain(value):
    """With its type, since `True == 1` in Python."""
    if value is None or isinstance(value, Sdf.ValueBlock):
        return None
    if isinstance(value, bool | str):
        return type(value), value
    return float(value) if isinstance(value, int | float) else [plain(it) for it in value]


def attributes(stage):
    return {
        (
            prim.GetAttribute("scope").Get() if prim.HasAttribute("scope") else None,
            prim.GetAttribute("subject").Get(),
            it.GetDisplayName(),
        ): it
        for prim in stage.GetPrimAtPath("/Cortexel/FactSubjects").GetChildren()
        for it in prim.GetPropertiesInNamespace("facts")
    }


def assert_agree(facts, root, by_arc=True):
    stage = Usd.Stage.Open(str(root))
    found = attributes(stage)
    assert len(found) == len(facts)
    for fact in facts:
        attribute = found[fact["scope"], fact["subject"], fact["key"]]
        assert plain(attribute.Get()) == plain(fact["value"]), fact
        assert plain(attribute.Get(1)) == plain(fact["value"]), fact
        nodes = attribute.GetPrim().GetPrimIndex().rootNode
        arcs = {it.path: it.arcType for it in [nodes, *nodes.children]}
        theirs = [
            (it.documentation.rpartition(", at ")[0], plain(it.default), arcs[it.owner.path])
            for it in attribute.GetPropertyStack(Usd.TimeCode.Default())
        ]
        ours = [
            (it["source"], plain(it["value"]), ARCS[it["arc"] if by_arc else "local"])
            for it in [fact, *fact["overrode"]]
        ]
        assert theirs == ours, fact
        assert fact["conflict"] == any(it[1] != theirs[0][1] for it in theirs)


def test_a_thousand_random_stacks(cortexel, hard_texts, tmp_path):
    values = VALUES + [text for text in hard_texts if "\0" not in text]
    store = tmp_path / "store"
    load(cortexel, store, [it for number in range(1000) for it in random_stack(number, values)])
    facts = cortexel("fact", "show", "--store", store)
    assert len({(it["scope"], it["subject"]) for it in facts}) == 1000
    # Every arc must have met itself and each weaker one.
    contests = Counter((it["arc"], other["arc"]) for it in facts for other in it["overrode"])
    assert len(contests) == 28 and min(contests.values()) > 20
    root = exported(cortexel, store, tmp_path)
    assert_agree(facts, root)
    rebuilt = tmp_path / "rebuilt"
    cortexel("run", root, "--store", rebuilt)
    hashes = [cortexel("status", "--store", it)["state_hash"] for it in [store, rebuilt]]
    assert hashes[0] == hashes[1]


@pytest.mark.parametrize("enabled", [True, False])
def test_a_flattened_stage_rebuilds_the_same_facts(cortexel, tmp_path, enabled):
    store = tmp_path / "store"
    load(cortexel, store, [it for number in range(40) for it in random_stack(number, VALUES)])
    cortexel("configure", f"composition.enabled={json.dumps(enabled)}", "--store", store)
    facts, root = cortexel("fact", "show", "--store", store), exported(cortexel, store, tmp_path)
    assert_agree(facts, root, by_arc=enabled)
    Usd.Stage.Open(str(root)).Export(str(tmp_path / "flat.usdc"))
    cortexel("run", tmp_path / "flat.usdc", "--store", tmp_path / "flat")
    assert cortexel("fact", "show", "--store", tmp_path / "flat") == facts


@pytest.mark.parametrize("arc", ["inherits", "variants", "payloads", "specializes"])
def test_the_deepest_stack_that_is_allowed(cortexel, tmp_path, arc):
    said = {"subject": "sh040", "key": "take", "arc": arc}
    facts = load(
        cortexel,
        tmp_path / "store",
        [said | {"source": f"s{n}", "value": n} for n in range(DEEPEST)],
    )
    root = exported(cortexel, tmp_path / "store", tmp_path)
    assert_agree(facts, root)
    assert cortexel("audit", root)["sound"]


def test_a_value_from_a_stronger_layer_is_loaded(cortexel, scenes, tmp_path):
    cortexel("run", scenes / "reflection/composition.ron", "--export", tmp_path / "world.usda")
    stage = Usd.Stage.CreateNew(str(tmp_path / "mine.usda"))
    stage.GetRootLayer().subLayerPaths.append("./world.usda")
    shot = stage.GetPrimAtPath("/Cortexel/FactSubjects/sh040")
    shot.GetAttribute("facts:fps").Set(48)
    shot.GetAttribute("facts:frames").Block()
    shot.CreateAttribute("facts:escaped:_cut_20in", Sdf.ValueTypeNames.Int).Set(1009)
    stage.Save()
    cortexel("run", tmp_path / "mine.usda", "--store", tmp_path / "store")
    facts = cortexel("fact", "show", "--store", tmp_path / "store")
    mine = {it["key"]: it["value"] for it in facts if it["source"] == "mine.usda"}
    assert mine == {"fps": 48, "frames": None, "cut in": 1009}
    assert cortexel("audit", tmp_path / "store")["sound"]

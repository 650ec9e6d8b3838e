"""The registry's order of priority is the order in which Pixar's library ranks its layers."""

import itertools
from pathlib import Path

import pytest
from pxr import Sdf, Usd

# In order of registration. The first three names are alike once cleaned for a file.
DELEGATES = {
    "big-model": ["--latency=batch"],
    "Big Model": ["--context-tokens=50000"],
    "big.model": ["--context-tokens=50000", "--compression=2"],
    "twin": ["--context-tokens=50000"],
    "quick": ["--latency=realtime", "--context-tokens=8000"],
}
BY_PRIORITY = ["quick", "big.model", "Big Model", "twin", "big-model"]
NAME, MODEL = "agent:delegate:name", "agent:delegate:model:name"


@pytest.fixture
def root(cortexel, tmp_path):
    store = tmp_path / "store"
    for name, options in DELEGATES.items():
        listed = cortexel("delegate", "add", name, "--model=own", *options, "--store", store)
    assert [it["name"] for it in listed] == BY_PRIORITY
    cortexel("export", tmp_path / "world.usda", "--personal", "--store", store)
    return tmp_path / "world.usda"


def delegates(stage):
    prims = (prim for prim in stage.Traverse() if prim.GetAttribute(NAME))
    return {it.GetAttribute(NAME).Get(): it for it in prims if it.GetAttribute(NAME).Get()}


def own_layers(stage):
    prims = delegates(stage).items()
    return {name: prim.GetAttribute(NAME).GetPropertyStack(0)[0].layer for name, prim in prims}


def test_each_delegate_has_a_layer_and_they_are_in_order_of_priority(root):
    stage = Usd.Stage.Open(str(root))
    layers = own_layers(stage)
    stack = [it for it in stage.GetLayerStack() if "_delegate_" in Path(it.identifier).name]
    assert stack == [layers[name] for name in BY_PRIORITY]


@pytest.mark.parametrize(
    ("stronger", "weaker"), list(itertools.combinations(["root", *BY_PRIORITY[:-1]], 2))
)
def test_we_load_the_opinion_that_pixar_composes(cortexel, root, stronger, weaker):
    stage = Usd.Stage.Open(str(root))
    layers = {"root": stage.GetRootLayer(), **own_layers(stage)}
    prim = delegates(stage)["big-model"]
    for name in [stronger, weaker]:
        over = Sdf.CreatePrimInLayer(layers[name], prim.GetPath())
        Sdf.AttributeSpec(over, MODEL, Sdf.ValueTypeNames.String).default = f"from {name}"
        layers[name].Save()
    assert prim.GetAttribute(MODEL).Get() == f"from {stronger}"

    cortexel("run", root, "--store", root.parent / "loaded")
    listed = cortexel("delegate", "list", "--store", root.parent / "loaded")
    composed = {name: it.GetAttribute(MODEL).Get() for name, it in delegates(stage).items()}
    assert {it["name"]: it["model"]["name"] for it in listed} == composed

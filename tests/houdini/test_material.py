"""The material tools, judged by the stage that composes."""

import pytest
from test_usd import lop, refused


@pytest.fixture
def shapes(tools):
    for name in ("a", "b"):
        tools("houdini_create_usd_prim", prim_path=f"/geo/{name}", prim_type="Cube")


def shaders(tools, path):
    read = tools("houdini_read_material", prim_path=path)["shaders"]
    return {it["path"].rpartition("/")[2]: it["inputs"] for it in read}


def bound(tools, path):
    return tools("houdini_read_material", prim_path=path)["material_path"]


def test_values_override_a_preset(tools):
    tool = "houdini_create_material"
    done = tools(
        tool, preset="glass", category="clear", ior=2, opacity=0.5, emission_color=[1, 0, 0]
    )
    assert done["material_path"] == "/materials/clear/glass"
    inputs = shaders(tools, done["material_path"])["surface"]
    assert (inputs["transmission"], inputs["specular_IOR"], inputs["emission"]) == (1, 2, 1)
    assert inputs["opacity"] == [0.5] * 3
    assert tools(tool, preset="glass", category="clear")["material_path"].endswith("glass2")
    refused(tools, "there already", tool, name="glass", category="clear")
    refused(tools, "name must be", tool, name="a/b")


def test_every_preset_builds(tools):
    (schema,) = [
        it["input_schema"]
        for it in tools.runtime.tools()
        if it["name"] == "houdini_create_material"
    ]
    for preset in schema["properties"]["preset"]["enum"]:
        path = tools("houdini_create_material", preset=preset)["material_path"]
        assert shaders(tools, path)["surface"]["base_color"]


def test_a_preview_surface_takes_only_what_it_has(tools):
    tool, kind = "houdini_create_material", {"shader_type": "mtlxUsdPreviewSurface"}
    tools(tool, **kind, name="lamp", emission=2, emission_color=[1, 0.5, 0], metalness=1)
    assert shaders(tools, "/materials/lamp")["surface"] == {
        "emissiveColor": [2, 1, 0],
        "metallic": 1,
    }
    refused(tools, "transmission has no effect", tool, **kind, preset="glass")


def test_maps_feed_their_inputs(tools, shapes, tmp_path):
    tool, image = "houdini_create_textured_material", tmp_path / "map.png"
    image.touch()
    maps = {f"{it}_map": str(image) for it in ("roughness", "metalness", "normal", "displacement")}
    done = tools(
        tool, **maps, diffuse_map="/t/c.<UDIM>.png", opacity_map="/t/o.png", geo_pattern="/geo/*"
    )
    assert done["missing_files"] == ["/t/o.png"]
    feeds = {
        (shader, name): given["from"].rpartition("/")[2].partition(".")[0]
        for shader, inputs in shaders(tools, "/geo/b").items()
        for name, given in inputs.items()
        if isinstance(given, dict)
    }
    assert feeds == {
        ("surface", "base_color"): "diffuse_map",
        ("surface", "specular_roughness"): "roughness_map",
        ("surface", "metalness"): "metalness_map",
        ("surface", "opacity"): "opacity_map",
        ("surface", "normal"): "normal",
        ("normal", "in"): "normal_map",
        ("displacement", "displacement"): "displacement_map",
    }
    refused(tools, "no prim matches", tool, geo_pattern="/nothing/*")
    refused(tools, "no effect", tool, roughness_map="a.png", roughness=0.5)
    refused(tools, "would run", tool, diffuse_map="`pwd`.png")


def test_a_binding_is_confirmed(tools, shapes):
    tool = "houdini_assign_material"
    tools("houdini_create_material", name="red")
    assert bound(tools, "/geo/a") is None
    assert (
        tools(tool, prim_pattern="/geo/*", material_path="/materials/red")["confirmed_prims"] == 2
    )
    assert bound(tools, "/geo/a") == "/materials/red"
    refused(
        tools,
        "nearest are /materials/red",
        tool,
        prim_pattern="/geo",
        material_path="/materials/rde",
    )
    refused(tools, "no material", tool, prim_pattern="/geo", material_path="/geo/a")
    refused(tools, "would run", tool, prim_pattern="{ 1 }", material_path="red")


def test_a_binding_that_would_lose_is_not_kept(tools, shapes):
    tool = "synapse_matlib_bind"
    for name in ("red", "blue"):
        tools("houdini_create_material", name=name)
    tools(tool, material="red", targets=["/geo/a", "/geo/b"], stage="/stage")
    refused(tools, "no prim matches /geo/c", tool, material="blue", targets=["/geo/a", "/geo/c"])
    tools(tool, material="blue", targets="/geo", strength="strongerThanDescendants")
    assert bound(tools, "/geo/a") == "/materials/blue"
    refused(tools, "would be '/materials/blue'", tool, material="red", targets="/geo/a")
    elsewhere = {"input_node": lop("null", "end").path(), "stage": "/obj"}
    refused(tools, "not in /obj", tool, material="red", targets="/geo", **elsewhere)

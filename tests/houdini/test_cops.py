"""Image networks are built from native nodes, and images are judged by their pixels."""

import struct
from pathlib import Path

import hou
import pytest
from cortexel import ToolError

NET = "/obj/images"
PLATE = f"{NET}/plate"


@pytest.fixture(autouse=True)
def network(houdini):
    hou.node("/obj").createNode("copnet", "images").createNode("null", "plate")
    hou.node("/obj").createNode("cop2net", "old").createNode("null", "plate")
    hou.node("/obj").createNode("geo").createNode("box")


def scene():
    return [it.path() for it in hou.node("/").allSubChildren()]


def upstream(path):
    """The types along the first inputs, from the source down to `path`."""
    node = hou.node(path)
    return [
        *(upstream(node.inputs()[0].path()) if any(node.inputs()[:1]) else []),
        node.type().name(),
    ]


def test_networks_nodes_wires_and_kernels(tools):
    old = tools("cops_create_network", parent="/img", initial_nodes=["noise", "blur"])
    tools(
        "cops_connect", source=old["nodes"]["node1"], target=old["nodes"]["node2"], target_input=1
    )
    assert hou.node(old["path"]).node("blur1").inputs()[1].name() == "noise1"
    tools("cops_create_copnet", name="new", starter="fractalnoise")
    assert hou.node("/obj/new/fractalnoise1")
    kernel = tools("cops_create_node", parent=NET, type="opencl", name="k")["path"]
    tools("cops_set_opencl", node=kernel, kernel_code="@KERNEL {}", kernel_name="go")
    assert [it.eval() for it in hou.node(kernel).parms()] == ["@KERNEL {}", "go"]
    assert tools.asked == ["cops_set_opencl"]


BOX = "/obj/geo1/box1"
SIZE = {"resolution": [64, 32]}
EFFECTS = [
    ("create_solver", {"iterations": 3, "method": "simulate"}, "block_begin block_end", {"end/iterations": "3", "end/simulate": "1", "begin/blockpath": f"{NET}/fx_end"}),
    ("procedural_texture", {"noise_type": "worley", "frequency": 4, "octaves": 2, **SIZE}, "layer fractalnoise", {"noise/noisetype": "worleyA", "noise/elementsize": "0.25", "noise/oct": "2.0", "size/resy": "32.0"}),
    ("growth_propagation", {"seed_mask": PLATE, "growth_rate": 3, "blur_amount": 4, "threshold": 0.2}, "null mono block_begin dilateerode blur remap block_end", {"grow/radius": "3.0", "soften/size_pixel": "4.0", "cut/threshold": "0.2"}),
    ("growth_propagation", {"iterations": 7}, "sdfshape sdftomono block_begin dilateerode blur remap block_end", {"end/iterations": "7"}),
    ("reaction_diffusion", {"feed_rate": 0.05, "kill_rate": 0.07, "diffusion_b": 0.4}, "layer fractalnoise remap reactiondiffusion_block_begin reactiondiffusion_block_end", {"end/enableraw": "1", "end/feedraw": "0.05", "end/killraw": "0.07", "end/gsdiffb": "0.4"}),
    ("stylize", {"input_node": PLATE, "levels": 3, "edge_width": 2}, "null null quantize blend", {"bands/segments": "3", "lines/radius": "2.0", "inked/mode": "multiply"}),
    ("stylize", {"style_type": "posterize"}, "null quantize", {"bands/segments": "6"}),
    ("stylize", {"style_type": "edge_detect"}, "null mono edgedetect dilateerode", {}),
    ("stylize", {"style_type": "painterly"}, "null kuwaharafilter", {}),
    ("wetmap", {"sop_path": BOX, "decay": 0.5}, "layer block_begin bright blur blend block_end", {"dry/bright": "0.5", "geometry/soppath": BOX, "seed/name1": "wet"}),
    ("wetmap", {"blur": 5}, "layer block_begin bright blur blend block_end", {"spread/size_pixel": "5.0", "end/simulate": "1"}),
    ("stamp_scatter", {"stamp_source": PLATE, "count": 12, "scale_range": [1, 2], "seed": 4}, "shapescatter", {"scatter/stampsx": "4", "scatter/stampsy": "3", "scatter/maxscale": "2.0", "scatter/seed": "4"}),
]  # fmt: skip


@pytest.mark.parametrize(("effect", "given", "types", "values"), EFFECTS)
def test_an_effect_is_a_wired_graph_and_one_undo_step(tools, effect, given, types, values):
    before = scene()
    made = tools(f"cops_{effect}", parent=NET, name="fx", **given)
    assert made["path"] == f"{NET}/fx" and upstream(made["path"]) == [*types.split(), "null"]
    assert all(hou.node(it).outputs() for it in made["nodes"].values() if it != made["path"])
    for name, value in values.items():
        node, parm = name.split("/")
        assert hou.node(f"{NET}/fx_{node}").parm(parm).evalAsString() == value
    hou.undos.performUndo()
    assert scene() == before
    with pytest.raises(ToolError, match="legacy COP2 network.*cops_create_copnet"):
        tools(f"cops_{effect}", parent="/obj/old", **given)


def test_baking_turns_on_only_the_maps_asked_for(tools):
    made = tools("cops_bake_textures", parent=NET, low_res=BOX, high_res=BOX, map_types=["height"])
    bake = hou.node(made["path"])
    assert [it.name() for it in bake.inputs()] == ["bake_size", "bake_low", "bake_high"]
    assert [it.name() for it in bake.parms() if it.eval()] == ["bakeheight"]
    alone = hou.node(tools("cops_bake_textures", parent=NET, low_res=BOX)["path"])
    assert alone.parm("tracingmode").evalAsString() == "singlemesh"


def test_a_slap_comp_is_registered(tools):
    nodes = tools("cops_slap_comp", cop_path=PLATE, blend_mode="screen", opacity=0.5)["nodes"]
    blend = hou.node(nodes["blend"])
    assert [it.path() for it in blend.inputs()] == [nodes["begin"], PLATE]
    assert (blend.parm("mode").evalAsString(), blend.evalParm("mask")) == ("screen", 0.5)
    assert hou.node(nodes["end"]).evalParm("slapcomp")


def test_an_image_feeds_a_shader(tools):
    shader = hou.node("/mat").createNode("mtlxstandard_surface")
    given = {"cop_path": PLATE, "material_node": shader.path()}
    tools("cops_to_materialx", **given)
    assert shader.inputs()[shader.inputIndex("base_color")].evalParm("file") == f"op:{PLATE}"
    nodes = tools("cops_to_materialx", **given, input_name="opacity", plane="output1")["nodes"]
    assert hou.node(nodes["texture"]).evalParm("file") == "op:" + nodes["plane"]
    before = scene()
    for wrong, words in [
        ({"input_name": "basecolor"}, "base_color"),
        ({"plane": "output"}, "output1"),
    ]:
        with pytest.raises(ToolError, match=f"nearest are {words}"):
            tools("cops_to_materialx", **given, **wrong)
    assert scene() == before


def write_exr(path, channels):
    """An uncompressed EXR of one black pixel."""

    def attribute(name, kind, value):
        return f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value

    names = b"".join(
        it.encode() + b"\0" + struct.pack("<4i", 2, 0, 1, 1) for it in sorted(channels)
    )
    header = struct.pack("<2i", 20000630, 2) + b"".join(
        attribute(*it)
        for it in [
            ("channels", "chlist", names + b"\0"),
            ("compression", "compression", b"\0"),
            ("dataWindow", "box2i", bytes(16)),
            ("displayWindow", "box2i", bytes(16)),
            ("lineOrder", "lineOrder", b"\0"),
            ("pixelAspectRatio", "float", struct.pack("<f", 1)),
            ("screenWindowCenter", "v2f", bytes(8)),
            ("screenWindowWidth", "float", struct.pack("<f", 1)),
        ]
    )
    size = 4 * len(channels)
    path.write_bytes(header + b"\0" + struct.pack("<Q2i", len(header) + 9, 0, size) + bytes(size))


def test_light_passes_are_added_and_data_is_not(tools, tmp_path):
    light = [f"{layer}.{it}" for layer in ("diffuse", "specular") for it in "RGB"]
    write_exr(tmp_path / "shot.1.exr", [*"RGBA", *light, "depth.Z"])
    path = "$JOB/shot.$F.exr"
    made = tools("cops_composite_aovs", exr_path=path, aov_list=["depth", "diffuse", "specular"])
    file, total = hou.node(made["nodes"]["file"]), hou.node(made["path"]).inputs()[0]
    assert made["summed"] == ["diffuse", "specular"] and file.parm("filename").rawValue() == path
    assert file.outputNames() == ("diffuse", "specular", "depth")
    assert [file.parm(f"type{it}").evalAsString() for it in (1, 3)] == ["vector", "float"]
    assert [(it.inputNode(), it.outputIndex()) for it in total.inputConnections()] == [
        (file, 0),
        (file, 1),
    ]
    every = tools("cops_composite_aovs", exr_path=path, parent=NET)
    assert (every["path"], every["loaded"][0], every["summed"]) == (f"{NET}/aovs", "C", [])
    with pytest.raises(ToolError, match="nearest are diffuse"):
        tools("cops_composite_aovs", exr_path=path, aov_list=["difuse"])


def flat(level):
    return [[(level,) * 3] * 32] * 16


@pytest.mark.parametrize("path", [PLATE, "/obj/old/plate"])
def test_pixels_are_judged_and_no_file_is_left(tools, path, monkeypatch):
    node, written, write = hou.node(path), [], Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", lambda it, data: written.append(it) or write(it, data))
    for level, quality, found in [
        (0.5, "pass", []),
        (0, "fail", ["black"]),
        (1, "fail", ["clipping"]),
    ]:
        node._picture = lambda _, level=level: flat(level)
        report = tools("cops_analyze_render", node=path)
        assert (report["overall_quality"], [it["check"] for it in report["issues"]]) == (
            quality,
            found,
        )
        assert report["dynamic_range"] == [level, level]
    assert tools("cops_analyze_render", node=path, checks=["nan"])["issues"] == []
    info = tools("cops_read_layer_info", node=path)
    assert (info["resolution"], info["channels"], info["cook_status"]) == ([32, 16], 3, "ok")

    node._picture = lambda frame: flat(0.7 if frame == 4 else 0.5)
    report = tools("cops_temporal_analysis", node=path, frame_range=[1, 7])
    assert [(it["check"], it["frame"]) for it in report["issues"]] == [("flicker", 4)]
    assert tools("cops_temporal_analysis", node=path, frame_range=[5, 9])["overall"] == "stable"
    assert hou.frame() == 1 and written and not any(it.parent.exists() for it in written)


def test_failed_cooks_are_reported(tools):
    hou.node(PLATE)._errors = ("No source",)
    hou.node("/obj/old/plate")._picture = lambda _: flat(0.5)
    assert tools("cops_read_layer_info", node=PLATE)["cook_status"] == "error"
    for tool in ("cops_analyze_render", "cops_temporal_analysis"):
        with pytest.raises(ToolError, match="No source"):
            tools(tool, node=PLATE)
    report = tools("cops_batch_cook", nodes=[PLATE, "/obj/old/plate"], frame_range=[1, 60])
    assert (report["cooked"], report["failed"], report["truncated"]) == (60, 60, True)
    assert report["failures"][1] == {"node": PLATE, "frame": 2, "errors": ["No source"]}


@pytest.mark.parametrize(
    ("tool", "given", "words"),
    [
        ("analyze_render", {"node": "/obj"}, "not an image node"),
        ("read_layer_info", {"node": "/obj"}, "not an image node"),
        ("temporal_analysis", {"node": "/obj"}, "not an image node"),
        ("analyze_render", {"node": PLATE}, "not an image"),
        ("temporal_analysis", {"node": PLATE, "frame_range": [1, 2]}, "three frames"),
        ("batch_cook", {"nodes": [PLATE], "frame_range": [1, 1001]}, "at most 1000"),
        ("batch_cook", {"nodes": [PLATE], "parallel": True}, "one at a time"),
        ("batch_cook", {"nodes": [BOX]}, "not an image node"),
        ("create_node", {"parent": "/obj/geo1", "type": "null"}, "holds no image nodes"),
        ("create_node", {"parent": NET, "type": "blurr"}, "nearest are blur"),
        ("create_copnet", {"starter": "fractal_noise"}, "nearest are fractalnoise"),
        ("connect", {"source": BOX, "target": PLATE}, "not an image node"),
        ("set_opencl", {"node": PLATE, "kernel_code": "x"}, "kernelcode"),
        ("stylize", {"parent": NET, "style_type": "posterize", "edge_width": 2}, "only for toon"),
        ("stylize", {"parent": NET, "input_node": "/obj/old/plate"}, "not a Copernicus node"),
        ("wetmap", {"parent": NET, "sop_path": "/obj/geo1"}, "not a geometry node"),
        ("bake_textures", {"parent": NET}, "give low_res"),
        ("stamp_scatter", {"parent": NET, "scale_range": [2, 1]}, "least, most"),
        ("composite_aovs", {"exr_path": "$JOB/none.exr"}, "cannot be opened"),
    ],
)
def test_bad_input_changes_nothing(tools, tool, given, words):
    before = scene()
    with pytest.raises(ToolError, match=words):
        tools(f"cops_{tool}", **given)
    assert scene() == before

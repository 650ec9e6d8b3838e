"""Looking things up in an invented help folder."""

import zipfile

import pytest
from cortexel import ToolError

FILLER = "".join(f"Knob {it}:\n    Turns something else entirely.\n\n" for it in range(400))
WOBBLE = f'''= Wobble =

#type: node
#context: sop
#icon: SOP/wobble

"""Shakes points
about."""

@parameters

{FILLER}Jiggle Rate:
    #id: jrate

    How often it trembles.
'''


def test_pages_are_found_in_archives_and_files(tools, tmp_path):
    folder = tmp_path / "hfs/houdini/help"
    (folder / "basics").mkdir(parents=True)
    with zipfile.ZipFile(folder / "nodes.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sop/wobble.txt", "\ufeff" + WOBBLE.replace("\n", "\r\n"))
        archive.writestr("sop/calm.txt", '= Calm =\n\n"""Undoes a wobble."""\n\nWobble no more.')
        archive.writestr("sop/wobble.png", b"\x89PNG giraffe")
    (folder / "basics/tea.txt").write_bytes(b"= Tea breaks =\n\nSteep it at the caf\xe9.")
    (folder / "vex.zip").write_text("damaged")

    found = tools("synapse_knowledge_lookup", query="wobble jiggle rate")
    assert found["sources"] == ["nodes/sop/wobble", "nodes/sop/calm"]
    assert found["summary"] == "Shakes points about." and "vex.zip" in found["unreadable"][0]
    answer = found["answer"]
    assert "Jiggle Rate:\n    #id: jrate\n    How often" in answer and "#icon" not in answer
    assert len(answer) < 4100 and answer.endswith("left out)")
    assert tools("synapse_knowledge_lookup", query="steep")["topic"] == "basics/tea"
    (folder / "late.txt").write_text("giraffe")
    assert tools("synapse_knowledge_lookup", query="giraffe")["found"] is False


def test_missing_help_is_said_to_be(tools):
    with pytest.raises(ToolError, match="not installed.*hfs"):
        tools("synapse_knowledge_lookup", query="box")


def test_recipes_are_real_tools_and_templates(tools):
    listed = tools("synapse_list_recipes")
    names = {it["name"] for it in listed["recipes"]}
    assert "houdini_build_graph" in names and "synapse_decide" not in names
    assert listed["templates"]["wrangle"] == ["attribwrangle", "geo"]

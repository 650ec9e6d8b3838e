"""Primitives for digital assets. Undo does not reach their files, so each notes how to restore one."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import Any

import hou

from cortexel.houdini.host.run import Missing, Op, Run, components, missing_parm, parm_of, primitive
from cortexel.houdini.host.values import restore


@primitive
def assets(run: Run, op: Op) -> list[dict[str, Any]]:
    """The definition of `node`, or with none those in every loaded file that is not `outside`."""
    if "node" in op:
        node = run.node(op["node"])
        labels = {it.name(): it.parmTemplate().label() for it in node.parmTuples()}
        return [{**_fields(_definition(node)), "parms": labels}]
    files = [
        it for it in hou.hda.loadedFiles() if not any(map(Path(it).is_relative_to, op["outside"]))
    ]
    readable = [it for it in files if Path(it).exists()]
    return [_fields(it) for file in readable for it in hou.hda.definitionsInFile(file)]


def _definition(node: hou.OpNode) -> hou.HDADefinition:
    definition = node.type().definition()
    if definition is None:
        raise TypeError(f"{node.path()} is not a digital asset; make one with houdini_hda_create")
    return definition


def _fields(definition: hou.HDADefinition) -> dict[str, Any]:
    return {
        "operator_type": definition.nodeTypeName(),
        "category": definition.nodeTypeCategory().name(),
        "label": definition.description(),
        "version": definition.version(),
        "file": definition.libraryFilePath(),
        "user_info": definition.userInfo(),
    }


@primitive
def define_asset(run: Run, op: Op) -> dict[str, Any]:
    """Save the subnet `node` as the type `name` in the new `file`, and install it.

    Each of `feeds` first wires an `input` of the subnet to input `at` of its `child`. The subnet
    becomes an instance, last of all, unless `instance` names one to be made beside it.
    """
    subnet, file = run.node(op["node"]), Path(op["file"])
    if subnet.type().definition() or not subnet.canCreateDigitalAsset():
        raise TypeError(f"{subnet.path()} is not a subnet that can become an asset")
    # A second definition would take the place of the first in every node of that type.
    if subnet.type().category().nodeType(op["name"]):
        raise FileExistsError(f"there is a node type {op['name']} already; choose another name")
    if file.exists() or file.is_symlink():
        raise FileExistsError(f"{file} exists, and is never overwritten; choose another save_path")
    for feed in op.get("feeds", ()):
        run.node(feed["child"]).setInput(feed["at"], subnet.indirectInputs()[feed["input"]])
    for folder in reversed([it for it in file.parents if not it.exists()]):
        folder.mkdir()
        run.beyond_undo.append(folder.rmdir)
    run.beyond_undo.append(partial(_remove, op["file"]))
    subnet.createDigitalAsset(
        name=op["name"],
        hda_file_name=op["file"],
        description=op["label"],
        min_num_inputs=op["min_inputs"],
        max_num_inputs=op["max_inputs"],
        version=op["version"],
        change_node_type=False,
        create_backup=False,
    )
    definition = hou.hda.definitionsInFile(op["file"])[0]
    _keep_no_backups(run, definition)
    definition.setUserInfo(op["user_info"])
    if "icon" in op:
        definition.setIcon(op["icon"])
    if subnet.spareParms():
        definition.setParmTemplateGroup(subnet.parmTemplateGroup(), create_backup=False)
    fields = _fields(definition)
    made: hou.Node
    if "instance" in op:
        parent = subnet.parent() or subnet
        made = parent.createNode(definition.nodeTypeName(), op["instance"], exact_type_name=True)
        run.reversals.append(made.destroy)
    else:
        made = subnet.changeNodeType(definition.nodeTypeName(), keep_network_contents=False)
    if "id" in op:
        run.made[op["id"]] = made
    return {**fields, "path": made.path()}


def _remove(file: str) -> None:
    if any(Path(it) == Path(file) for it in hou.hda.loadedFiles()):
        hou.hda.uninstallFile(file)
    Path(file).unlink(missing_ok=True)


def _keep_no_backups(run: Run, definition: hou.HDADefinition) -> None:
    """Each change would otherwise leave a copy of the file, even in a call that then fails."""
    if definition.isCreateBackupsEnabled():
        definition.enableCreateBackups(False)
        run.at_the_end.append(partial(definition.enableCreateBackups, True))


@primitive
def edit_asset(run: Run, op: Op) -> dict[str, Any]:
    """Change the definition of `node`: `promote` inner parameters, and store its `help` page."""
    node = run.node(op["node"])
    definition = _definition(node)
    file = definition.libraryFilePath()
    run.beyond_undo.append(partial(_write_back, file, Path(file).read_bytes()))
    _keep_no_backups(run, definition)
    promoted = []
    if op.get("promote"):
        was_locked = node.isLockedHDA()
        if was_locked:
            node.allowEditingOfContents()
            run.reversals.append(node.matchCurrentDefinition)
        promoted = [_promote(run, node, definition, it) for it in op["promote"]]
        definition.updateFromNode(node)
        if was_locked:
            node.matchCurrentDefinition()
    if "help" in op:
        definition.addSection("Help", op["help"])
    return {**_fields(definition), "path": node.path(), "promoted": promoted}


def _write_back(file: str, contents: bytes) -> None:
    if Path(file).read_bytes() != contents:
        Path(file).write_bytes(contents)
        hou.hda.reloadFile(file)


def _promote(run: Run, node: hou.OpNode, definition: hou.HDADefinition, wish: Op) -> str:
    inside = {it.path().removeprefix(node.path() + "/"): it for it in node.allSubChildren()}
    name = wish["node"].removeprefix(node.path() + "/")
    if name not in inside:
        raise Missing("node", name, node.path(), inside)
    inner = run.node(inside[name].path())
    found = parm_of(inner, wish["parm"])
    if found is None:
        raise missing_parm(inner, wish["parm"])
    whole = found.tuple() if isinstance(found, hou.Parm) else found
    template = _with_present_value(whole)
    names = [whole.name(), re.sub(r"\W", "_", f"{inner.name()}_{whole.name()}")]
    outer = next((it for it in names if parm_of(node, it) is None), None)
    if outer is None:
        raise ValueError(f"{node.path()} has parameters called {' and '.join(names)} already")
    template.setName(outer)
    template.setLabel(wish.get("label") or template.label())
    # The inner node's own rules and callback name parameters that the asset does not have.
    template.setConditional(hou.parmCondType.DisableWhen, wish.get("disable_when") or "")
    template.setConditional(hou.parmCondType.HideWhen, wish.get("hide_when") or "")
    template.setScriptCallback(wish.get("callback") or "")
    template.setScriptCallbackLanguage(hou.scriptLanguage.Python)

    group, folder = definition.parmTemplateGroup(), wish.get("folder")
    if not folder:
        group.append(template)
    elif group.findFolder(folder):
        group.appendToFolder(folder, template)
    else:
        group.append(hou.FolderParmTemplate(f"{outer}_folder", folder, [template]))
    definition.setParmTemplateGroup(group, create_backup=False)

    exposed = node.parmTuple(outer)
    if exposed is None:
        raise missing_parm(node, outer)
    for part, source in zip(components(whole), components(exposed), strict=True):
        if node.matchCurrentDefinition not in run.reversals:
            run.reversals.append(partial(restore, part, _value(part), ()))
        part.set(source, follow_parm_reference=False)
    return outer


def _value(parm: hou.Parm) -> Any:
    is_text = parm.parmTemplate().type() == hou.parmTemplateType.String
    return parm.unexpandedString() if is_text else parm.eval()


def _with_present_value(whole: hou.ParmTuple) -> hou.ParmTemplate:
    """Its template, with its value as the default, so that promoting changes no result."""
    kinds, template = hou.parmTemplateType, whole.parmTemplate()
    takes_a_tuple = template.type() in (kinds.Float, kinds.Int, kinds.String)
    if not takes_a_tuple and template.type() not in (kinds.Toggle, kinds.Menu):
        raise TypeError(f"{whole.name()} is no number, text, toggle or menu, so is not promoted")
    parts = components(whole)
    values = [] if any(it.keyframes() for it in parts) else [_value(it) for it in parts]
    if not values or any("`" in str(it) for it in values):
        raise ValueError(f"{whole.name()} is animated, has an expression or is promoted already")
    # Each subclass has its own setDefaultValue.
    typed: Any = template
    is_toggle = template.type() == kinds.Toggle
    typed.setDefaultValue(values if takes_a_tuple else bool(values[0]) if is_toggle else values[0])
    if takes_a_tuple:
        typed.setDefaultExpression([""] * len(values))
    return template

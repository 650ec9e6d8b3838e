"""LopNode, whose stage is a real one, composed by cooking its inputs.

To teach it another type, decorate a function of `(node, stage)` with `@cooks("type")`. The stage
holds the inputs, the last strongest, under a layer of the node's own. What it raises is a cook error.
"""

import os
import re

from pxr import Sdf, Tf, Usd, UsdGeom, UsdShade

from hou import _nodes
from hou._base import OperationFailed, nodeFlag, strict
from hou._nodes import OpNode, node_class

__all__ = ["LopNode", "LopSelectionRule", "VopNode", "pwd"]

COOKS = {}
_cooking = []


def cooks(*type_names):
    """Say how nodes of these types, in any version, edit their stage."""

    def register(function):
        COOKS.update(dict.fromkeys(type_names, function))
        return function

    return register


@strict
def pwd():
    return _cooking[-1] if _cooking else _nodes.node("/")


@node_class("Lop")
@strict
class LopNode(OpNode):
    _stage = _editable = None

    def _cook(self):
        """Nothing is cached, so a stage is never stale."""
        self._stage, self._errors = None, ()
        sources = [it for it in self.inputs() if it]
        is_bypassed = self.isGenericFlagSet(nodeFlag.Bypass)
        inputs = [it._cook() for it in (sources[:1] if is_bypassed else sources)]
        if None in inputs:
            self._errors = ("Invalid source",)
            return None
        layer = Sdf.Layer.CreateAnonymous()
        layer.subLayerPaths = [it.GetRootLayer().identifier for it in reversed(inputs)]
        stage = Usd.Stage.Open(layer)
        if inputs:
            stage.SetLoadRules(inputs[0].GetLoadRules())
        edit = None if is_bypassed else COOKS.get(self._type._name.split("::")[0])
        _cooking.append(self)
        try:
            if edit:
                edit(self, stage)
            self._stage = stage
        except Exception as error:  # noqa: BLE001
            self._errors = (f"{type(error).__name__}: {error}",)
        finally:
            _cooking.pop()
            self._editable = None
        return self._stage

    def cook(self, force=False, frame_range=()):
        if self._cook() is None:
            raise OperationFailed("Error while cooking.")

    def stage(self):
        return self._cook()

    def editableStage(self):
        return self._editable

    def lastModifiedPrims(self):
        def ends(specs):
            return [it for spec in specs for it in ends(spec.nameChildren) or [spec.path]]

        return tuple(ends(self._stage.GetRootLayer().rootPrims)) if self._stage else ()


def matching(stage, pattern):
    """The prims of a pattern: paths with * and **, and %type:Name."""
    prims = list(stage.Traverse(Usd.TraverseInstanceProxies()))
    found = {}
    for word in pattern.split():
        if word.startswith("%type:"):
            kind = Usd.SchemaRegistry.GetTypeFromName(word[6:])
            found.update({it.GetPath(): it for it in prims if it.IsA(kind)})
        else:
            form = re.escape(word).replace(r"\*\*", ".+").replace(r"\*", "[^/]*")
            found.update(
                {it.GetPath(): it for it in prims if re.fullmatch(form, str(it.GetPath()))}
            )
    return list(found.values())


@strict
class LopSelectionRule:
    def __init__(self):
        self._pattern = ""

    def setPathPattern(self, pattern):
        self._pattern = pattern

    def expandedPaths(self, lopnode=None):
        return tuple(it.GetPath() for it in matching(lopnode.stage(), self._pattern))


def define(stage, path, type_name, parent_type="Xform"):
    """Define a prim, and give its new ancestors a type, as Houdini's nodes do."""
    for above in Sdf.Path(path).GetPrefixes()[:-1]:
        if not stage.GetPrimAtPath(above):
            stage.DefinePrim(above, parent_type)
    return stage.DefinePrim(path, type_name)


def _instances(node, count):
    return range(1, node.evalParm(count) + 1)


def _file(node, at):
    path = node.evalParm(f"filepath{at}")
    if path and not (os.path.isfile(path) and Sdf.Layer.FindOrOpen(path)):
        raise OperationFailed(f"Unable to find layer file '{path}'")
    return path


@cooks("pythonscript")
def _python_script(node, stage):
    node._editable = stage
    exec(compile(node.evalParm("python"), "<stdin>", "exec"), {})  # noqa: S102


@cooks("sublayer")
def _sublayer(node, stage):
    for path in filter(None, (_file(node, at) for at in _instances(node, "num_files"))):
        stage.GetRootLayer().subLayerPaths.insert(0, path)


@cooks("reference")
def _reference(node, stage):
    for at in _instances(node, "num_files"):
        if path := _file(node, at):
            layer = Sdf.Layer.FindOrOpen(path)
            target = "/" + (layer.defaultPrim or layer.rootPrims[0].name)
            prim = define(stage, node.evalParm(f"primpath{at}"), "")
            if node.evalParm(f"reftype{at}") == "payload":
                prim.GetPayloads().AddPayload(path, target)
            else:
                prim.GetReferences().AddReference(path, target)


@cooks("configurestage")
def _configure_stage(node, stage):
    if node.evalParm("editload") == "addremove":
        stage.LoadAndUnload(*(node.evalParm(it).split() for it in ("loadpaths", "unloadpaths")))


@cooks("configureprimitive")
def _configure_primitive(node, stage):
    # Paths are taken as they are, so that an inactive prim can be named.
    for prim in filter(None, map(stage.GetPrimAtPath, node.evalParm("primpattern").split())):
        if node.evalParm("setkind"):
            Usd.ModelAPI(prim).SetKind(node.evalParm("kind"))
        if node.evalParm("setpurpose") and prim.IsA(UsdGeom.Imageable):
            UsdGeom.Imageable(prim).CreatePurposeAttr(node.evalParm("purpose"))
        if node.evalParm("setinstanceable"):
            prim.SetInstanceable(node.evalParm("instanceable") == "instanceable")
        if node.evalParm("setactivation"):
            prim.SetActive(bool(node.evalParm("activation")))


@cooks("primitive")
def _primitive(node, stage):
    kind = Tf.Type.FindByName(node.evalParm("primtype"))
    name = Usd.SchemaRegistry.GetSchemaTypeName(kind) or node.evalParm("primtype")
    define(stage, node.evalParm("primpath"), name)


@cooks("setvariant")
def _set_variant(node, stage):
    for at in _instances(node, "num_variants"):
        for prim in matching(stage, node.evalParm(f"primpattern{at}")):
            chosen = prim.GetVariantSet(node.evalParm(f"variantset{at}"))
            chosen.SetVariantSelection(node.evalParm(f"variantname{at}"))


def _defines(type_name):
    return lambda node, stage: define(stage, node.evalParm("primpath"), type_name)


COOKS.update(
    sphere=_defines("Sphere"),
    camera=_defines("Camera"),
    distantlight=_defines("DistantLight"),
    domelight=_defines("DomeLight"),
    karmarendersettings=_defines("RenderSettings"),
)


def _bind(stage, pattern, path, strength=UsdShade.Tokens.fallbackStrength):
    """A pattern that matches nothing is no error, and nor is a material that is not there."""
    for prim in matching(stage, pattern):
        binding = UsdShade.MaterialBindingAPI.Apply(prim).GetDirectBindingRel()
        binding = binding or prim.CreateRelationship("material:binding", False)
        binding.SetTargets([path])
        UsdShade.MaterialBindingAPI.SetMaterialBindingStrength(binding, strength)


@cooks("assignmaterial")
def _assign_material(node, stage):
    strengths = ("fallbackStrength", "strongerThanDescendants", "weakerThanDescendants")
    for at in _instances(node, "nummaterials"):
        pattern, path = node.evalParm(f"primpattern{at}"), node.evalParm(f"matspecpath{at}")
        _bind(stage, pattern, path, strengths[node.evalParm(f"bindstrength{at}")])


def _shader(stage, material, vop):
    shader = UsdShade.Shader.Define(stage, material.GetPath().AppendChild(vop.name()))
    shader.CreateIdAttr(vop._type._spec["shader"])
    kinds = Sdf.ValueTypeNames
    for parm in vop.parmTuples():
        if parm.name() != "signature" and not parm.isAtDefault():
            value = parm.eval() if len(parm) > 1 else parm.eval()[0]
            text = kinds.Asset if parm.name() == "file" else kinds.String
            kind = {tuple: kinds.Color3f, str: text}.get(type(value), kinds.Float)
            shader.CreateInput(parm.name(), kind).Set(value)
    for wire in vop.inputConnections():
        name = vop.inputNames()[wire.inputIndex()]
        source = _shader(stage, material, wire.inputNode())
        shader.CreateInput(name, kinds.Token).ConnectToSource(source)
    return shader.CreateOutput("out", kinds.Token)


@cooks("materiallibrary")
def _material_library(node, stage):
    for at in _instances(node, "materials"):
        name, path = node.evalParm(f"matnode{at}"), node.evalParm(f"matpath{at}")
        if not (vop := name and node.node(name)):
            continue
        path = path if path.startswith("/") else node.evalParm("matpathprefix") + (path or name)
        material = UsdShade.Material(define(stage, path, "Material", "Scope"))
        for end in filter(None, vop.inputs()) if vop._type._name == "collect" else [vop]:
            terminal = "displacement" if end._type._name == "mtlxdisplacement" else "surface"
            output = material.CreateOutput(f"mtlx:{terminal}", Sdf.ValueTypeNames.Token)
            output.ConnectToSource(_shader(stage, material, end))
        if node.evalParm(f"assign{at}"):
            _bind(stage, node.evalParm(f"geopath{at}"), path)


@node_class("Vop")
@strict
class VopNode(OpNode):
    def inputNames(self):
        return tuple(self._type._spec.get("input_names", ()))

    def inputIndex(self, input_name):
        return self.inputNames().index(input_name) if input_name in self.inputNames() else -1

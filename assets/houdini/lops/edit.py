"""Authors the edits that this node keeps, as JSON, in its user data under "cortexel_edits"."""

import json

import hou
from pxr import Sdf, Usd, UsdGeom

TRANSFORM_ORDER = ("xformOp:translate", "xformOp:rotate", "xformOp:scale")


def flat(value):
    return [it for part in value for it in flat(part)] if isinstance(value, list) else [value]


def scalar(value, like):
    """A JSON value as one of the type of its second argument."""
    if isinstance(like, Sdf.AssetPath | str):
        if isinstance(value, str):
            return type(like)(value)
    elif isinstance(like, bool):
        if value in (0, 1):
            return bool(value)
    elif isinstance(like, int | float | Sdf.TimeCode):
        is_number = type(value) in (int, float)
        if is_number and (not isinstance(like, int) or value == int(value)):
            return type(like)(value)
    elif isinstance(value, list):
        size = 4 if hasattr(like, "GetImaginary") else len(like)
        part = 0.0 if hasattr(like, "GetImaginary") else like[0]
        if hasattr(part, "__len__"):
            size, part = size * size, 0.0
        if len(flat(value)) == size:
            return type(like)(*(scalar(it, part) for it in flat(value)))
    raise TypeError


def converted(value, attribute):
    kind = attribute.GetTypeName()
    like = kind.scalarType.defaultValue
    try:
        if not kind.isArray:
            return scalar(value, like)
        if not isinstance(value, list):
            raise TypeError
        return kind.type.pythonClass([scalar(it, like) for it in value])
    except (TypeError, OverflowError):
        raise ValueError(f"{attribute.GetName()} is a {kind}, unlike {value!r:.80}") from None


def prim_of(stage, edit):
    prim = stage.GetPrimAtPath(edit["path"])
    if not prim:
        raise LookupError(f"there is no prim {edit['path']}")
    return prim


def attribute(stage, edit):
    prim, name = prim_of(stage, edit), edit["name"]
    target = prim.GetAttribute(name)
    if not target:
        kind = Sdf.ValueTypeNames.Find(edit.get("type") or "")
        if not kind:
            raise ValueError(f"{name} needs a USD type, such as float, token or color3f[]")
        target = prim.CreateAttribute(name, kind, ":" not in name)
    allowed = target.GetMetadata("allowedTokens")
    if allowed and isinstance(edit["value"], str) and edit["value"] not in allowed:
        raise ValueError(f"{name} is one of {', '.join(allowed)}")
    value = converted(edit["value"], target)
    # Time samples in this layer would hide the value.
    target.Clear()
    target.Set(value)
    if name.startswith("xformOp:"):
        use_transform(prim, name)


def use_transform(prim, name):
    """A transform does nothing until the prim's order names it."""

    def rank(op):
        return next((at for at, it in enumerate(TRANSFORM_ORDER) if op.startswith(it)), -1)

    order = UsdGeom.Xformable(prim).GetXformOpOrderAttr()
    if not order:
        raise TypeError(f"{prim.GetPath()} cannot be transformed")
    names = list(order.Get() or ())
    if name not in names:
        later = (at for at, it in enumerate(names) if rank(it) > rank(name))
        names.insert(next(later, len(names)), name)
        order.Set(names)


def define(stage, edit):
    stage.DefinePrim(edit["path"], edit["type"])


def relationship(stage, edit):
    prim_of(stage, edit).CreateRelationship(edit["name"], False).SetTargets(edit["targets"])


def variants(stage, edit):
    choices = prim_of(stage, edit).GetVariantSets().AddVariantSet(edit["name"])
    for name in edit["variants"]:
        choices.AddVariant(name)


def collection(stage, edit):
    members = Usd.CollectionAPI.Apply(prim_of(stage, edit), edit["name"])
    if edit.get("rule"):
        members.CreateExpansionRuleAttr(edit["rule"])
    if edit.get("include_root") is not None:
        members.CreateIncludeRootAttr(edit["include_root"])
    lists = {"include": members.CreateIncludesRel(), "exclude": members.CreateExcludesRel()}
    for name, paths in lists.items():
        if edit.get("clear"):
            paths.SetTargets([])
        for path in edit.get("un" + name) or ():
            paths.RemoveTarget(path)
        for path in edit.get(name) or ():
            paths.AddTarget(path)


AUTHORS = {it.__name__: it for it in (attribute, define, relationship, variants, collection)}
node = hou.pwd()
for each in json.loads(node.userData("cortexel_edits")):
    AUTHORS[each["do"]](node.editableStage(), each)

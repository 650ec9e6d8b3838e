"""Turns the prims of a USD stage into plain data, within limits of size and time."""

from __future__ import annotations

import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from importlib import import_module
from itertools import islice
from typing import Any

from cortexel.houdini.host.run import Missing, Op

MOST_PRIMS = 5000
_MOST_ITEMS = 100
_SECONDS = 0.25


class _Pxr:
    """Houdini's own USD modules, loaded when a stage is first read. They have no types."""

    def __getattr__(self, name: str) -> Any:
        module = import_module(f"pxr.{name}")
        setattr(self, name, module)
        return module


pxr = _Pxr()


def read(stage: Any, op: Op, frame: float) -> dict[str, Any]:
    """The prims at `paths`, or else under `root` to `max_depth`; `limit` (200) of them at most.

    `types` (schemas, their bases such as Gprim, or APIs such as LightAPI), `purpose` and `name` (a
    glob) select among them. Each has the `attributes` named, and the details in `with`: material,
    unresolved, variants, collections, relationships, shaders, opinions and attribute_names.
    `matched` and
    `type_counts` count past the limit. `truncated` says that prims were left off, and `complete`
    that all were looked at in the time allowed.
    """
    limit, deadline = min(op.get("limit", 200), MOST_PRIMS), time.monotonic() + _SECONDS
    schemas = [_schema(it) for it in op.get("types", ())]
    found, counts, is_complete = list[Any](), Counter[str](), True
    named = (prim_at(stage, it) for it in op.get("paths", ()))
    for seen, prim in enumerate(named if "paths" in op else _walk(stage, op)):
        # A small stage is read whole, however busy the machine is.
        if seen > 200 and time.monotonic() > deadline:
            is_complete = False
            break
        if (
            (not schemas or any(is_one(prim) for is_one in schemas))
            and ("name" not in op or fnmatchcase(prim.GetName(), op["name"]))
            and ("purpose" not in op or _purpose(prim) == op["purpose"])
        ):
            counts[str(prim.GetTypeName())] += 1
            if len(found) < limit:
                found.append(_described(prim, op, frame))
    return {
        "prims": found,
        "matched": counts.total(),
        "type_counts": counts,
        "truncated": counts.total() > len(found) or not is_complete,
        "complete": is_complete,
    }


def fault(stage: Any, path: Any, fields: dict[str, Any]) -> str | None:
    """How the prim at `path` fails to compose, or differs from `fields`."""
    prim = prim_at(stage, path)
    if errors := prim.GetPrimIndex().localErrors:
        return f"{path} does not compose: {errors[0]}"
    actual = _described(prim, {"with": [it for it in fields if it in _DETAILS]}, 0)
    for name, wanted in fields.items():
        if not _agrees(actual[name], wanted):
            return f"the {name} of {path} would be {actual[name]!r}, not {wanted!r}"
    # USD stores any word as a type or a kind.
    if "type" in fields and not pxr.Usd.SchemaRegistry.IsConcrete(fields["type"]):
        raise _no_type(fields["type"])
    if fields.get("kind") and not pxr.Kind.Registry.HasKind(fields["kind"]):
        raise Missing("kind", fields["kind"], "", pxr.Kind.Registry.GetAllKinds())
    return None


def _agrees(actual: Any, wanted: Any) -> bool:
    if isinstance(actual, dict) and isinstance(wanted, dict):
        return all(_agrees(actual.get(name), it) for name, it in wanted.items())
    return bool(actual == wanted)


def _no_type(name: str) -> Missing:
    kinds = pxr.Tf.Type.FindByName("UsdTyped").GetAllDerivedTypes()
    names = map(pxr.Usd.SchemaRegistry.GetConcreteSchemaTypeName, kinds)
    return Missing("prim type", name, "", filter(None, names))


def prim_at(stage: Any, path: Any) -> Any:
    """The prim at a path, or an error that knows those near it."""
    is_path = pxr.Sdf.Path.IsValidPathString(str(path))
    if prim := is_path and stage.GetPrimAtPath(path):
        return prim
    above = stage.GetPseudoRoot()
    for step in pxr.Sdf.Path(path).GetPrefixes() if is_path else ():
        above = stage.GetPrimAtPath(step) or above
    near = islice(_walk(stage, {"root": above.GetPath(), "max_depth": 3}), 2000)
    raise Missing("prim", str(path), "the stage", (str(it.GetPath()) for it in near))


def _walk(stage: Any, op: Op) -> Iterator[Any]:
    root = prim_at(stage, op.get("root", "/"))
    deepest = root.GetPath().pathElementCount + op.get("max_depth", 1 << 20)
    every = pxr.Usd.TraverseInstanceProxies(pxr.Usd.PrimAllPrimsPredicate)
    walk = iter(pxr.Usd.PrimRange(root, every))
    for prim in walk:
        if prim.GetPath().pathElementCount >= deepest:
            walk.PruneChildren()
        if not prim.IsPseudoRoot() and prim.GetName() != "HoudiniLayerInfo":
            yield prim


def _schema(name: str) -> Callable[[Any], bool]:
    registry = pxr.Usd.SchemaRegistry
    kind = registry.GetTypeFromName(name)
    if kind.isUnknown:
        raise _no_type(name)
    if registry.IsAppliedAPISchema(kind):
        return lambda prim: bool(prim.HasAPI(kind))
    return lambda prim: bool(prim.IsA(kind))


def _purpose(prim: Any) -> str | None:
    imageable = pxr.UsdGeom.Imageable(prim)
    return str(imageable.ComputePurpose()) if imageable else None


def _described(prim: Any, op: Op, frame: float) -> dict[str, Any]:
    imageable = pxr.UsdGeom.Imageable(prim)
    fields = {
        "path": str(prim.GetPath()),
        "type": str(prim.GetTypeName()),
        "kind": pxr.Usd.ModelAPI(prim).GetKind(),
        "purpose": _purpose(prim),
        "active": prim.IsActive(),
        "visible": imageable.ComputeVisibility(frame) != "invisible" if imageable else None,
        "instanceable": prim.IsInstanceable(),
        "loaded": prim.IsLoaded() if prim.HasAuthoredPayloads() else None,
    }
    if "attributes" in op:
        attributes = filter(None, map(prim.GetAttribute, op["attributes"]))
        fields["attributes"] = {it.GetName(): _attribute(it, frame) for it in attributes}
    return fields | {name: _DETAILS[name](prim, frame) for name in op.get("with", ())}


def _attribute(attribute: Any, frame: float) -> dict[str, Any]:
    value, kind = attribute.Get(frame), attribute.GetTypeName()
    fields = {"type": str(kind), "value": _plain(value), "authored": attribute.HasAuthoredValue()}
    if kind.isArray and value is not None:
        fields |= {"length": len(value), "truncated": len(value) > _MOST_ITEMS}
    return fields | {"time_samples": attribute.GetNumTimeSamples()}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, pxr.Sdf.AssetPath):
        return value.path
    if hasattr(value, "GetImaginary"):
        return [value.GetReal(), *value.GetImaginary()]
    if hasattr(value, "__len__"):
        return [_plain(value[at]) for at in range(min(len(value), _MOST_ITEMS))]
    return str(value)


def _paths(relationship: Any) -> list[str]:
    return [str(it) for it in relationship.GetTargets()[:_MOST_ITEMS]] if relationship else []


def _bound(prim: Any) -> Any:
    return pxr.UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]


def _material(prim: Any, frame: float) -> str | None:
    return str(material.GetPath()) if (material := _bound(prim)) else None


def _unresolved(prim: Any, frame: float) -> list[str]:
    """Files that the prim names and that are not there, and its errors of composition."""
    asset = pxr.Sdf.ValueTypeNames.Asset
    values = (it.Get(frame) for it in prim.GetAuthoredAttributes() if it.GetTypeName() == asset)
    # A set of tiles or a COP is no one file.
    files = [it.path for it in values if it and it.path and not it.resolvedPath]
    files = [it for it in files if "<UDIM>" not in it and not it.startswith("op:")]
    return files + [str(it) for it in prim.GetPrimIndex().localErrors]


def _variants(prim: Any, frame: float) -> dict[str, Any]:
    sets = {name: prim.GetVariantSet(name) for name in prim.GetVariantSets().GetNames()}
    return {
        name: {"variants": it.GetVariantNames(), "selected": it.GetVariantSelection()}
        for name, it in sets.items()
    }


def _collections(prim: Any, frame: float) -> dict[str, Any]:
    return {
        it.GetName(): {
            "includes": _paths(it.GetIncludesRel()),
            "excludes": _paths(it.GetExcludesRel()),
            "truncated": any(
                len(paths.GetTargets()) > _MOST_ITEMS
                for paths in filter(None, (it.GetIncludesRel(), it.GetExcludesRel()))
            ),
            "include_root": bool(it.GetIncludeRootAttr().Get()),
            "expansion_rule": it.GetExpansionRuleAttr().Get(),
        }
        for it in pxr.Usd.CollectionAPI.GetAllCollections(prim)
    }


def _shaders(prim: Any, frame: float) -> list[Any]:
    """Those of a material, or of the one that a prim is bound to, with their authored inputs."""

    def given(port: Any) -> Any:
        sources = port.GetAttr().GetConnections()
        return {"from": str(sources[0])} if sources else _plain(port.Get(frame))

    material = pxr.UsdShade.Material(prim) or _bound(prim)
    within = (
        pxr.Usd.PrimRange(material.GetPrim(), pxr.Usd.TraverseInstanceProxies()) if material else ()
    )
    return [
        {
            "path": str(it.GetPath()),
            "id": it.GetIdAttr().Get(),
            "inputs": {port.GetBaseName(): given(port) for port in it.GetInputs()},
        }
        for it in islice(filter(None, map(pxr.UsdShade.Shader, within)), _MOST_ITEMS)
    ]


def _opinions(prim: Any, frame: float) -> dict[str, int]:
    """A checksum of each authored property, by which two stages are compared."""

    def checksum(it: Any) -> int:
        value = it.Get(frame) if isinstance(it, pxr.Usd.Attribute) else it.GetTargets()
        try:
            return zlib.crc32(memoryview(value))
        except (TypeError, ValueError, BufferError):
            return zlib.crc32(repr(value).encode())

    def has_one(it: Any) -> Any:
        is_attribute = isinstance(it, pxr.Usd.Attribute)
        return it.HasAuthoredValue() if is_attribute else it.HasAuthoredTargets()

    return {it.GetName(): checksum(it) for it in filter(has_one, prim.GetAuthoredProperties())}


_DETAILS: dict[str, Callable[[Any, float], Any]] = {
    "material": _material,
    "unresolved": _unresolved,
    "variants": _variants,
    "collections": _collections,
    "shaders": _shaders,
    "opinions": _opinions,
    "relationships": lambda prim, _: {it.GetName(): _paths(it) for it in prim.GetRelationships()},
    "attribute_names": lambda prim, _: [it.GetName() for it in prim.GetAttributes()],
}

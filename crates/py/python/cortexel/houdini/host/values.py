"""Gives a parameter a value, minding its lock and its animation."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from functools import partial
from typing import Any

import hou

from cortexel.houdini.host import guards
from cortexel.houdini.host.run import Missing, Op, Run, components

_CURVE = re.compile(r"\w+\(\)")


def assign(run: Run, parm: hou.Parm, value: Any, op: Op) -> None:
    """Set one component for `op`, and note whatever happened besides."""
    kinds, kind = hou.parmTemplateType, parm.parmTemplate().type()
    if isinstance(value, dict) and "path_of" in value:
        value = value.get("prefix", "") + run.node(value["path_of"]).path()
    if kind == kinds.Button:
        raise TypeError(f"{parm.name()} is a button, and has no value")
    if not op.get("code"):
        guards.refuse_bad_text(parm, value)
    if isinstance(value, str) and kind != kinds.String:
        tokens = guards.menu_of(parm) if kind in (kinds.Menu, kinds.Int) else ()
        if not tokens:
            raise TypeError(f"{parm.name()} takes a number, not text")
        if value not in tokens:
            raise Missing("choice", value, parm.path(), tokens)
    _unlock(run, parm, value)
    refuse_locked(parm)
    if parm.keyframes() and not run.is_new(parm.node().path()):
        what = animation(parm)
        if not (op.get("replace_animation") or has_its_default(parm)):
            advice = "key it with houdini_set_keyframe, or give houdini_set_parm replace_animation"
            raise PermissionError(f"{parm.path()} has {what}; leave it, {advice}")
        run.notes.append(f"{parm.path()} had {what}, which the value replaced")
    _replace(run, parm, value)
    guards.touch(run, parm.node(), parm)
    # Houdini clamps and rounds without a word.
    now = parm.eval() if isinstance(value, int | float) else None
    if isinstance(now, int | float) and not math.isclose(now, value, rel_tol=1e-6, abs_tol=1e-9):
        run.notes.append(f"{parm.path()} cannot be {value}, and is {now}")


def refuse_locked(parm: hou.Parm) -> None:
    """Houdini's own error does not say which parameter, or why."""
    if parm.isLocked():
        raise PermissionError(f"{parm.path()} is locked; ask the artist to unlock it")


def has_its_default(parm: hou.Parm) -> bool:
    """Whether its channel is the one that every new node has, such as $FSTART."""
    return bool(expression_of(parm)) and parm.isAtDefault(compare_expressions=True)


def expression_of(parm: hou.Parm) -> str | None:
    """Its expression, unless that is only the curve through a key, such as bezier()."""
    with suppress(hou.OperationFailed):
        return None if _CURVE.fullmatch(text := parm.expression()) else text
    return None


def animation(parm: hou.Parm) -> str:
    """Its channel, in words."""
    text = expression_of(parm)
    return f"the expression {text[:200]}" if text else f"{len(parm.keyframes())} key(s)"


def _unlock(run: Run, parm: hou.Parm, value: Any) -> None:
    """Some menus lock another parameter and drive it, by a callback that no script's edit runs."""
    node = parm.node()
    for row in guards.TABLE["locks"]:
        if row["mode"] != parm.name() and not parm.name().startswith(row["parm"]):
            continue
        mode, driven, free = node.parm(row["mode"]), node.parmTuple(row["parm"]), row["free"]
        if mode is None or driven is None or mode.evalAsString() == value:
            continue
        is_the_mode = parm.name() == mode.name()
        if is_the_mode and value != free:
            raise ValueError(f"a tool can set {mode.name()} only to {free}; ask the artist")
        if mode.evalAsString() != free and (is_the_mode or parm.isLocked()):
            refuse_locked(mode)
            for part in [it for it in components(driven) if it.isLocked()]:
                part.lock(False)
                run.reversals.append(partial(part.lock, True))
                _replace(run, part, part.eval())
            if not is_the_mode:
                _replace(run, mode, free)
                run.notes.append(f"{mode.path()} is now {free}, since it locked {parm.name()}")


def _replace(run: Run, parm: hou.Parm, value: Any) -> None:
    keys, is_text = parm.keyframes(), parm.parmTemplate().type() == hou.parmTemplateType.String
    earlier = None if keys else parm.unexpandedString() if is_text else parm.eval()
    # With a channel, `set` would add a key, be overruled, or pass the value on to another node.
    if keys:
        run.reversals.append(partial(restore, parm, earlier, keys))
        parm.deleteAllKeyframes()
    parm.set(value, follow_parm_reference=False)
    if not keys:
        run.reversals.append(partial(restore, parm, earlier, keys))


def restore(parm: hou.Parm, value: Any, keys: Any) -> None:
    """Give a parameter back its keyframes, or with none its value."""
    parm.deleteAllKeyframes()
    if keys:
        parm.setKeyframes(keys)
    else:
        parm.set(value)

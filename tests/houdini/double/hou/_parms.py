"""Parameters, their templates and their keyframes."""

from hou import _application
from hou._base import OperationFailed, PermissionError, parmTemplateType, strict
from hou._undos import undos

__all__ = ["Keyframe", "Parm", "ParmTemplate", "ParmTuple"]


@strict
class Keyframe:
    def __init__(self, value=0.0):
        self._frame, self._value = 1.0, value

    def frame(self):
        return self._frame

    def setFrame(self, frame):
        self._frame = float(frame)

    def value(self):
        return self._value

    def setValue(self, value):
        self._value = float(value)

    def asCode(self):
        return f"hou.Keyframe({self._value})"


@strict
class ParmTemplate:
    def __init__(self, name, spec):
        self._name = name
        self._spec = spec if isinstance(spec, dict) else {"default": spec}
        default = self._spec.get("default", 0)
        self._defaults = default if isinstance(default, list) else [default]

    def name(self):
        return self._name

    def label(self):
        return self._spec.get("label", self._name)

    def numComponents(self):
        return len(self._defaults)

    def tags(self):
        return self._spec.get("tags", {})

    def type(self):
        kinds = parmTemplateType
        if self._spec.get("button"):
            return kinds.Button
        plain = kinds.Menu if "menu" in self._spec else kinds.Int
        by_class = {str: kinds.String, bool: kinds.Toggle, float: kinds.Float, int: plain}
        return by_class[type(self._defaults[0])]


@strict
class ParmTuple:
    def __init__(self, node, template):
        self._node, self._template = node, template
        name, defaults = template._name, template._defaults
        suffixes = template._spec.get("suffixes", "xyzw") if len(defaults) > 1 else [""]
        self._parms = [Parm(self, name + end, it) for end, it in zip(suffixes, defaults)]
        for parm, text in zip(self._parms, template._spec.get("expressions", ())):
            if text:
                parm._keys = parm._default_keys = (Keyframe(parm._value),)
                parm._keys[0]._expression = text
        for parm, is_locked in zip(self._parms, template._spec.get("locked", ())):
            parm._is_locked = is_locked

    def __len__(self):
        return len(self._parms)

    def __getitem__(self, index):
        return self._parms[index]

    def name(self):
        return self._template._name

    def node(self):
        return self._node

    def parmTemplate(self):
        """A copy, as in Houdini."""
        return ParmTemplate(self._template._name, self._template._spec)

    def eval(self):
        return tuple(it.eval() for it in self._parms)

    def isSpare(self):
        return self._template._spec.get("spare", False)

    def isAtDefault(self):
        return all(it.isAtDefault() for it in self._parms)


@strict
class Parm:
    _default_keys, _is_locked = (), False

    def __init__(self, owner, name, default):
        self._tuple, self._name, self._keys = owner, name, ()
        self._default = self._value = int(default) if isinstance(default, bool) else default

    @property
    def _is_deleted(self):
        return self._tuple._node._is_deleted

    def name(self):
        return self._name

    def node(self):
        return self._tuple._node

    def path(self):
        return f"{self.node().path()}/{self._name}"

    def isSpare(self):
        return self._tuple.isSpare()

    def tuple(self):
        return self._tuple

    def parmTemplate(self):
        return self._tuple._template

    def isMultiParmParent(self):
        counts = {it["count"] for name, it in self.node()._specs.items() if "#" in name}
        return bool(counts & {self._name, self._name.rstrip("0123456789") + "#"})

    def menuItems(self):
        if not self._menu:
            raise OperationFailed("Parameter is not a menu.")
        return self._menu

    @property
    def _menu(self):
        return tuple(self.parmTemplate()._spec.get("menu", ()))

    def isLocked(self):
        return self._is_locked

    def lock(self, on):
        undos._assign("Lock Parameter", self, "_is_locked", on)

    def _assign(self, label, name, value):
        if self._is_locked:
            raise PermissionError(
                "Failed to modify node or parameter because of a permission error."
            )
        undos._assign(label, self, name, value)

    def set(self, value, language=None, follow_parm_reference=True):
        if isinstance(value, Parm):
            key = Keyframe()
            key._expression, key._follows = f'ch("../{value._name}")', value
            self._assign("Parameter Change", "_keys", (key,))
            return
        is_text = isinstance(self._default, str)
        if not is_text and value in self._menu:
            value = self._menu.index(value)
        if not isinstance(value, str if is_text else int | float):
            given, own = ("numeric", "string") if is_text else ("non-numeric", "numeric")
            raise TypeError(f"Cannot set a {own} parm to a {given} value")
        if self._keys and hasattr(self._keys[0], "_expression"):
            # The expression goes on driving it.
            self._assign("Parameter Change", "_keys", self._keys)
        elif self._keys:
            self.setKeyframe(Keyframe(value), _application.frame())
        else:
            self._assign("Parameter Change", "_value", type(self._default)(value))

    def eval(self):
        return self.evalAtFrame(_application.frame())

    def evalAtFrame(self, frame):
        if self._keys and hasattr(self._keys[0], "_follows"):
            return self._keys[0]._follows.evalAtFrame(frame)
        if self._keys:
            before = [it for it in self._keys if it._frame <= frame] or self._keys[:1]
            return before[-1]._value
        if isinstance(self._value, str):
            return _application.expand(self._value, frame, self.node())
        return self._value

    def evalAsString(self):
        value = self.eval()
        return self._menu[value] if self._menu and type(value) is int else str(value)

    def evalAsStringAtFrame(self, frame):
        return str(self.evalAtFrame(frame))

    def rawValue(self):
        return self._value if isinstance(self._value, str) else self.evalAsString()

    def setExpression(self, expression):
        """The double does not evaluate it."""
        key = Keyframe(self.eval())
        key._expression = expression
        self._assign("Parameter Change", "_keys", (key,))

    def expression(self):
        if len(self._keys) != 1:
            raise OperationFailed("The parameter must have exactly one keyframe.")
        return getattr(self._keys[0], "_expression", "bezier()")

    def unexpandedString(self):
        if self._keys or not isinstance(self._value, str):
            raise OperationFailed("Only string parms without keyframes have an unexpanded string.")
        return self._value

    def isAtDefault(self, compare_temporary_defaults=True, compare_expressions=False):
        return self._value == self._default and self._keys == self._default_keys

    def keyframes(self):
        return self._keys

    def setKeyframe(self, key, _frame=None):
        if isinstance(self._default, str):
            raise TypeError("A string parm takes a StringKeyframe")
        key._frame = key._frame if _frame is None else _frame
        others = [it for it in self._keys if it._frame != key._frame]
        keys = tuple(sorted([*others, key], key=Keyframe.frame))
        self._assign("Set Keyframe", "_keys", keys)

    def setKeyframes(self, keys):
        for key in keys:
            self.setKeyframe(key)

    def deleteAllKeyframes(self):
        if self._keys:
            self._assign("Delete Channels", "_keys", ())

"""Digital assets. As in Houdini, each change is saved at once, with a backup, and is not undone.

The double's asset file is JSON.
"""

import enum
import json
from pathlib import Path

from hou import _types
from hou._base import OperationFailed, parmTemplateType, strict
from hou._nodes import CLASSES, OpNode
from hou._parms import ParmTemplate
from hou._undos import undos

__all__ = [
    "FolderParmTemplate",
    "HDADefinition",
    "ParmTemplateGroup",
    "SubnetIndirectInput",
    "hda",
    "parmCondType",
    "scriptLanguage",
]

parmCondType = enum.Enum("parmCondType", "DisableWhen HideWhen")
scriptLanguage = enum.Enum("scriptLanguage", "Python Hscript")


def _adds_to(kind):
    """Give a class of the double the methods that concern assets."""

    def add(methods):
        for name, method in vars(strict(methods)).items():
            if not name.startswith("__"):
                setattr(kind, name, method)

    return add


@_adds_to(ParmTemplate)
class _TemplateMethods:
    def _with(self, **fields):
        self.__init__(self._name, {**self._spec, **fields})

    def setName(self, name):
        self._name = name

    def setLabel(self, label):
        self._with(label=label)

    def setDefaultValue(self, value):
        takes_one = self.type() in (parmTemplateType.Toggle, parmTemplateType.Menu)
        if takes_one == isinstance(value, list | tuple):
            raise TypeError("a toggle or menu takes one value, and the others a sequence")
        self._with(default=value)

    def setDefaultExpression(self, expressions):
        self._with(expressions=list(expressions))

    def setConditional(self, kind, conditional):
        self._with(**{kind.name: conditional})

    def conditionals(self):
        return {it: self._spec[it.name] for it in parmCondType if self._spec.get(it.name)}

    def setScriptCallback(self, script):
        self._with(callback=script)

    def scriptCallback(self):
        return self._spec.get("callback", "")

    def setScriptCallbackLanguage(self, language):
        self._with(language=language.name)


@strict
class FolderParmTemplate:
    def __init__(self, name, label, parm_templates=()):
        self._label, self._templates = label, list(parm_templates)

    def parmTemplates(self):
        return tuple(self._templates)


@strict
class ParmTemplateGroup:
    def __init__(self, specs):
        self._specs = dict(specs)

    def append(self, template):
        if isinstance(template, FolderParmTemplate):
            for inner in template._templates:
                self._specs[inner._name] = {**inner._spec, "folder": template._label}
        else:
            self._specs[template._name] = template._spec

    def findFolder(self, label):
        templates = [ParmTemplate(*it) for it in self._specs.items()]
        inside = [it for it in templates if it._spec.get("folder") == label]
        return FolderParmTemplate("folder", label, inside) if inside else None

    def appendToFolder(self, label, template):
        if not self.findFolder(label):
            raise OperationFailed("Invalid folder")
        self.append(FolderParmTemplate("folder", label, [template]))


@strict
class SubnetIndirectInput:
    def __init__(self, subnet, number):
        self._parent, self._number, self._name = subnet, number, str(number + 1)
        self._type = subnet._type

    def number(self):
        return self._number

    def parent(self):
        return self._parent

    def path(self):
        return f"{self._parent.path()}/{self._name}"


def _contents(network):
    def value(parm):
        follows = parm._keys and getattr(parm._keys[0], "_follows", None)
        return {"follows": follows._name} if follows else parm._value

    return {
        child._name: {
            "type": child._type._name,
            "parms": {it._name: value(it) for it in child.parms()},
            "wires": [[at, it._source._name, it._output] for at, it in child._wires.items()],
            "flags": [it.name for it in child._flags],
        }
        for child in network.children()
    }


@strict
class HDADefinition:
    def __init__(self, file):
        self._file, self._backs_up, self._parms = file, True, {}
        self._read()

    def _read(self):
        self._data = data = json.loads(Path(self._file).read_text())
        self._parms.clear()
        self._parms.update(data["parms"])

    def _save(self, backs_up=True, **changes):
        file = Path(self._file)
        if backs_up and self._backs_up:
            (file.parent / "backup").mkdir(exist_ok=True)
            (file.parent / "backup" / file.name).write_bytes(file.read_bytes())
        file.write_text(json.dumps({**self._data, **changes}))
        self._read()

    def _fill(self, node):
        from hou import nodeFlag

        contents, node._locked, node._children = self._data["contents"], False, {}
        with undos.disabler():
            made = {name: node.createNode(it["type"], name, True) for name, it in contents.items()}
            sources = {**made, **{it._name: it for it in node.indirectInputs()}}
            for name, child in made.items():
                child._flags = frozenset(nodeFlag[it] for it in contents[name]["flags"])
                for parm, it in contents[name]["parms"].items():
                    child.parm(parm).set(node.parm(it["follows"]) if isinstance(it, dict) else it)
                for at, source, output in contents[name]["wires"]:
                    child.setInput(at, sources[source], output)
        node._locked = True

    def nodeTypeName(self):
        return self._data["name"]

    def nodeTypeCategory(self):
        return _types.category(self._data["category"])

    def description(self):
        return self._data["label"]

    def version(self):
        return self._data["version"]

    def minNumInputs(self):
        return self._data["inputs"][0]

    def maxNumInputs(self):
        return self._data["inputs"][1]

    def libraryFilePath(self):
        return self._file

    def userInfo(self):
        return self._data.get("user_info", "")

    def setUserInfo(self, text):
        self._save(user_info=text)

    def icon(self):
        return self._data.get("icon", "")

    def setIcon(self, icon):
        self._save(icon=icon)

    def embeddedHelp(self):
        return self._data["sections"].get("Help", "")

    def addSection(self, name, contents=""):
        self._save(sections={**self._data["sections"], name: contents})

    def isCreateBackupsEnabled(self):
        return self._backs_up

    def enableCreateBackups(self, create_backups):
        self._backs_up = create_backups

    def parmTemplateGroup(self):
        return ParmTemplateGroup(self._parms)

    def setParmTemplateGroup(self, group, rename_conflicting_parms=False, create_backup=True):
        self._save(create_backup, parms=group._specs)

    def updateFromNode(self, node):
        if node._locked:
            raise OperationFailed("The node is locked.")
        self._save(contents=_contents(node))


def _installed():
    kinds = [it for category in _types.CATEGORIES.values() for it in category._types.values()]
    return [it._definition for it in kinds if it._definition]


@strict
class _Hda:
    def installFile(self, file_path):
        definition = HDADefinition(file_path)
        category = definition._data["category"]
        spec = {"inputs": definition.maxNumInputs(), "holds": category, "parms": definition._parms}
        _types.add(f"{category}/{definition.nodeTypeName()}", spec)._definition = definition

    def uninstallFile(self, file_path):
        for definition in self.definitionsInFile(file_path):
            del definition.nodeTypeCategory()._types[definition.nodeTypeName()]

    def reloadFile(self, file_path):
        from hou import node

        for definition in self.definitionsInFile(file_path):
            definition._read()
            for it in node("/").allSubChildren():
                if it._type._definition is definition and it._locked:
                    definition._fill(it)

    def loadedFiles(self):
        return tuple(it._file for it in _installed())

    def definitionsInFile(self, file_path):
        if not Path(file_path).is_file():
            raise OperationFailed("The file is not a valid asset library.")
        return tuple(it for it in _installed() if it._file == file_path)


hda = _Hda()


@_adds_to(_types.NodeType)
class _TypeMethods:
    def definition(self):
        return self._definition


@_adds_to(OpNode)
class _NodeMethods:
    def indirectInputs(self):
        return tuple(SubnetIndirectInput(self, it) for it in range(self._type.maxNumInputs()))

    def spareParms(self):
        return ()

    def canCreateDigitalAsset(self):
        return self._type._name == "subnet"

    def createDigitalAsset(
        self,
        name,
        hda_file_name,
        description,
        min_num_inputs=0,
        max_num_inputs=0,
        version="",
        change_node_type=True,
        create_backup=True,
    ):
        data = {"name": name, "category": self._type._category._name, "label": description}
        data |= {"version": version, "inputs": [min_num_inputs, max_num_inputs]}
        data |= {"parms": {}, "sections": {}, "contents": _contents(self)}
        Path(hda_file_name).write_text(json.dumps(data))
        hda.installFile(hda_file_name)
        return self.changeNodeType(name) if change_node_type else self

    def changeNodeType(self, new_node_type, keep_network_contents=True):
        """The node is replaced, so the old object is of no more use."""
        parent, category = self._parent, self._type._category
        made = CLASSES.get(category._name, OpNode)(
            parent, category.nodeType(new_node_type), self._name
        )
        made._flags, fed, wires = self._flags, self.outputConnections(), self.inputConnections()
        with undos.group("Change Type"):
            self.destroy()
            undos._do("Create Node", lambda: made._place(True), lambda: made._place(False))
            for wire in wires:
                made.setInput(wire._index, wire._source, wire._output)
            for wire in fed:
                wire._target.setInput(wire._index, made, wire._output)
        return made

    def matchCurrentDefinition(self):
        if self._type._definition and not self._locked:
            before = self._children
            undos._do(
                "Match Definition",
                lambda: self._type._definition._fill(self),
                lambda: vars(self).update(_children=before, _locked=False),
            )

"""The installed package, loaded as Houdini would, by a Python that has only the doubles."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import cortexel
import pxr
import pytest

# Houdini's documented rules for packages, search paths and startup hooks.
HOUDINI = """
import glob, json, os, runpy, sys
double, holds_pxr, packages, has_ui, script = sys.argv[1:]
sys.path += [double, holds_pxr]
import hou
sys.path.remove(holds_pxr)
hou._control.reset(has_ui=has_ui == "True")
roots = []
for folder in packages.split(os.pathsep):
    for file in glob.glob(os.path.join(folder, "*.json")):
        with open(file, encoding="utf-8") as text:
            package = json.loads(text.read().replace("$HOUDINI_PACKAGE_PATH", folder))
        for variables in package["env"]:
            os.environ.update(variables)
        roots.append(package["hpath"])
libraries = [os.path.join(it, "python%d.%dlibs" % sys.version_info[:2]) for it in roots]
sys.path += [*libraries, *(os.path.join(it, "scripts", "python") for it in roots)]
exec(os.environ.get("BEFORE", ""))
for name in ["pythonrc.py", "ready.py", "uiready.py"]:
    for hook in filter(os.path.exists, (os.path.join(it, name) for it in libraries)):
        runpy.run_path(hook)
exec(script)
"""
MAKE_A_NODE = """
import cortexel.houdini
session = cortexel.houdini.current()
print(session.call("houdini_create_node", {"parent": "/obj", "type": "geo"})["path"])
print(cortexel._native.__file__)
"""
PROBLEM = """
import cortexel.houdini
cortexel.houdini.current().wait_until_open()
print(cortexel.houdini.current().problem)
"""
# Stands in for Qt, which Houdini brings.
PANEL = """
import types, xml.etree.ElementTree as xml
class Text:
    def setReadOnly(self, _): pass
    def setPlainText(self, text): self.text = text
sys.modules["PySide6.QtWidgets"] = types.SimpleNamespace(QPlainTextEdit=Text)
panel = {"kwargs": {"paneTab": "tab"}}
file = os.path.join(roots[0], "python_panels", "cortexel.pypanel")
exec(xml.parse(file).find("interface/script").text, panel)
widget = panel["onCreateInterface"]()
panel["onDestroyInterface"]()
"""


def install(*arguments):
    command = [sys.executable, "-m", "cortexel", "houdini", "install", "--json", *arguments]
    return json.loads(subprocess.check_output(command))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    assert install("--prefs", folder / "prefs")["self_contained"]
    install("--studio", folder / "studio")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def moved(installed, tmp_path):
    """A copy elsewhere. Its files are links, so replace one rather than write to it."""
    folder = shutil.copytree(installed, tmp_path / "moved to é", copy_function=os.link)
    yield folder
    for path in filter(Path.is_dir, [folder, *folder.rglob("*")]):
        path.chmod(0o755)
    shutil.rmtree(folder)


@pytest.fixture
def launch(tmp_path):
    def run(*packages, script="", has_ui=True, **variables):
        double, folders = Path(__file__).parent / "double", os.pathsep.join(map(str, packages))
        arguments = [double, Path(pxr.__file__).parents[1], folders, str(has_ui), script]
        command = [sys.executable, "-SIB", "-c", HOUDINI, *arguments]
        variables |= {"HOME": str(tmp_path / "home"), "JOB": str(tmp_path / "job")}
        done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.mark.parametrize("packages", ["prefs/packages", "studio"])
def test_it_works_once_moved_and_read_only_and_exits_quietly(moved, launch, packages):
    paths = sorted(moved.rglob("*"))
    for path in filter(Path.is_dir, paths):
        path.chmod(0o555)
    done = launch(moved / packages, script=MAKE_A_NODE)
    node, native = done.stdout.splitlines()
    assert node == "/obj/geo1" and native.startswith(str(moved)) and done.stderr == ""
    assert sorted(moved.rglob("*")) == paths


def test_it_installs_from_a_wheel(tmp_path, launch):
    package = Path(cortexel.__file__).parent
    with zipfile.ZipFile(tmp_path / "cortexel.whl", "w") as wheel:
        for file in [*package.rglob("*.py"), Path(cortexel._native.__file__)]:
            wheel.write(file, file.relative_to(package.parent))
    install("--prefs", tmp_path / "prefs", "--wheel", tmp_path / "cortexel.whl")
    assert "/obj/geo1" in launch(tmp_path / "prefs/packages", script=MAKE_A_NODE).stdout
    (tmp_path / "cortexel.whl").unlink()
    shutil.rmtree(tmp_path / "prefs")


def test_hython_starts_nothing(installed, launch, tmp_path):
    script = "print('cortexel' in sys.modules, hou.hipFile.eventCallbacks())"
    assert launch(installed / "studio", script=script, has_ui=False).stdout == "False ()\n"
    assert not (tmp_path / "home").exists()


def test_the_studios_policy_binds_an_artists_own_copy_too(moved, launch, tmp_path):
    policy, lax = moved / "studio/cortexel/policy.json", tmp_path / "lax.json"
    shutil.copy(policy.with_name("policy.sample.json"), policy)
    lax.write_text("{}")
    script = PROBLEM + "print(vars(cortexel.houdini.current().policy))"
    both = moved / "prefs/packages", moved / "studio"
    printed = launch(*both, script=script, CORTEXEL_HOUDINI_POLICY=str(lax)).stdout
    assert printed.startswith("None") and "'allows_mcp': False" in printed
    (moved / "prefs/cortexel/policy.json").write_text('{"mpc": false}')
    assert "nearest are mcp" in launch(both[0], script=PROBLEM).stdout


def test_the_panels_file_hands_its_tab_to_the_panel(installed, launch):
    fake = """
import types
sys.modules["cortexel.houdini.panel"] = types.SimpleNamespace(create=str.upper, destroy=print)
"""
    assert (
        launch(installed / "studio", script=fake + PANEL + "print(widget)").stdout == "tab\nTAB\n"
    )


def remove_the_native_module(package):
    next(package.glob("_native.*.so")).unlink()


def damage_the_native_module(package):
    remove_the_native_module(package)
    (package / "_native.abi3.so").write_bytes(b"for another system" * 100)


@pytest.mark.parametrize(
    ("damage", "before", "words"),
    [
        (remove_the_native_module, "", "native module is missing"),
        (damage_the_native_module, "", "native module does not load"),
        (shutil.rmtree, "", "neither in the plugin nor on Houdini's Python path"),
        (str, "sys.version_info = (3, 9, 10)", "this Houdini has 3.9"),
    ],
)
def test_a_plugin_that_cannot_load_says_why_in_three_places(moved, launch, damage, before, words):
    damage(next(moved.glob("studio/cortexel/*/scripts/python/cortexel")))
    script = "print(hou.ui._status[0])" + PANEL + "print(widget.text)"
    done = launch(moved / "studio", script=script, BEFORE=before)
    assert [words in it for it in (*done.stdout.splitlines(), done.stderr)] == [True] * 3


def test_the_notice_uses_the_qt_that_is_loaded_and_reports_even_without_one(moved, launch):
    shutil.rmtree(next(moved.glob("studio/cortexel/*/scripts/python/cortexel")))
    script = PANEL.replace("PySide6", "PySide2") + "print(widget.text)"
    assert "cannot load" in launch(moved / "studio", script=script).stdout
    script = "import cortexel_loader as it\ntry: it.notice(OSError('why'))\nexcept ImportError: 0"
    assert "OSError: why" in launch(moved / "studio", script=script).stderr


def test_installing_again_keeps_a_studios_edits(moved):
    file = moved / "studio/cortexel.json"
    package = json.loads(file.read_text())
    build = package["env"][0]["CORTEXEL_HOUDINI_BUILD"]
    package["env"].append({"CORTEXEL_HOUDINI_POLICY": "/site/policy.json"})
    package |= {"enable": "houdini_version < '22'", "hpath": ["/site/otls", package["hpath"]]}
    file.unlink()
    file.write_text(json.dumps(package).replace(build, "0.0.1-00000000"), "utf-8-sig")
    install("--studio", moved / "studio")
    assert json.loads(file.read_text()) == package


@pytest.mark.parametrize(
    ("folder", "variable"), [("studio", "HOUDINI_PACKAGE_DIR"), ("21.0", "HOUDINI_USER_PREF_DIR")]
)
def test_the_command_finds_the_store_that_a_policy_moved(moved, tmp_path, folder, variable):
    (moved / "prefs").rename(moved / "21.0")
    (moved / folder / "cortexel/policy.json").write_text(json.dumps({"stores": str(moved / "in")}))
    value = f"/none;{moved / folder}" if folder == "studio" else str(moved / "__HVER__")
    command = [sys.executable, "-m", "cortexel", "houdini", "store", "/shows/harbour"]
    variables = {**os.environ, "HOME": str(tmp_path), variable: value}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(str(moved / "in")) and "no store there yet" in done.stderr

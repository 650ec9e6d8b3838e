"""A strict double of Houdini's `hou`, for tests only.

It has only names that real Houdini has, and each raises off the main thread. What a test needs
besides, such as starting afresh or turning the event loop, is in `hou._control`.
"""

from hou import _control  # noqa: F401
from hou._application import *
from hou._assets import *
from hou._base import *
from hou._cops import *
from hou._lops import *
from hou._nodes import *
from hou._parms import *
from hou._rops import *
from hou._sops import *
from hou._tops import *
from hou._types import *
from hou._undos import *

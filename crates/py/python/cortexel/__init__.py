"""A runtime for an agent's memory and for the working state of the person beside it.

>>> import cortexel
>>> with cortexel.Runtime.in_memory() as runtime:
...     _ = runtime.deposit("The hero's rim light stays at 5600 K")
...     runtime.query("how warm is the rim light?")[0].payload
"The hero's rim light stays at 5600 K"
"""

from cortexel._native import VERSION, Hit, Memory
from cortexel.acting import Approval, Call, ToolContext
from cortexel.clock import ManualClock
from cortexel.errors import (
    Error,
    InvalidCallError,
    InvalidInputError,
    NotDoneError,
    ProtectedQuotaExceededError,
    StoreError,
    ToolError,
    WrongTypeError,
)
from cortexel.inspector import Inspector
from cortexel.results import Outlook, SleepReport, State
from cortexel.runtime import Runtime
from cortexel.serving import McpServer
from cortexel.turns import Turn, TurnResult
from cortexel.verification import Question
from cortexel.what_if import Row, Sweep, diff, sweep

__version__ = VERSION

__all__ = [
    "Approval",
    "Call",
    "Error",
    "Hit",
    "Inspector",
    "InvalidCallError",
    "InvalidInputError",
    "ManualClock",
    "McpServer",
    "Memory",
    "NotDoneError",
    "Outlook",
    "ProtectedQuotaExceededError",
    "Question",
    "Row",
    "Runtime",
    "SleepReport",
    "State",
    "StoreError",
    "Sweep",
    "ToolContext",
    "ToolError",
    "Turn",
    "TurnResult",
    "WrongTypeError",
    "diff",
    "sweep",
]

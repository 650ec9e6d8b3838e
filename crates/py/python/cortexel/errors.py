"""Everything that a call can raise. A call that is refused has changed nothing."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Error(Exception):
    """The base of every error of Cortexel's."""


class InvalidInputError(Error, ValueError):
    """A bad vector, text, id, signal, setting or file."""


class WrongTypeError(Error, TypeError):
    """An argument of the wrong type."""


class ProtectedQuotaExceededError(Error):
    """No more memories may have a floor; see `memory.protected_quota`."""


class StoreError(Error):
    """The store is damaged, too new, read-only, busy or out of space."""


class ToolError(Error):
    """A tool call gave no result. `details` is what a model is told.

    `outcome` is "failed", "refused", "cancelled", "timed_out" or "unknown". `error_type` is the
    class of what the tool raised, or the gate's reason, such as "Rejected" or "NotApproved".
    """

    def __init__(self, details: dict[str, Any]) -> None:
        super().__init__(details)
        self.details = details
        self.outcome: str = details["outcome"]
        self.error_type: str = details["error_type"]

    def __str__(self) -> str:
        return f"{self.details['tool']}: {self.error_type}: {self.details['error']}"


class InvalidCallError(ToolError, InvalidInputError):
    """There is no such tool, or the arguments do not fit it."""


class NotDoneError(Error, TimeoutError):
    """The wait ran out. The call or turn goes on."""


def checked(call: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Turn the errors that Python raises while converting arguments into ours."""

    @functools.wraps(call)
    def guarded(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return call(*args, **kwargs)
        except Error:
            raise
        except TypeError as error:
            raise WrongTypeError(f"{call.__name__}: {error}") from None
        except (ValueError, OverflowError) as error:
            raise InvalidInputError(f"{call.__name__}: {error}") from None

    return guarded

"""The keys that the artist has pasted. They are kept in memory only. Any thread may use them."""

from __future__ import annotations

import threading

from cortexel import InvalidInputError, Runtime, Turn, _native

_REFUSAL = "the model endpoint refused the key"


class Keys:
    """Each key is for one destination, and lasts until that refuses it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._keys: dict[str, str] = {}
        self._on_trial: list[tuple[Turn, str]] = []

    def needed(self, runtime: Runtime) -> str | None:
        """The variable that would hold the model's key, if there is no key."""
        _, destination = _keyless(runtime)
        return destination.split()[-1] if destination and not self._for(destination) else None

    def pasted(self, runtime: Runtime) -> tuple[str, str] | tuple[None, None]:
        """The delegate that would answer now and its key, if that was pasted."""
        delegate, destination = _keyless(runtime)
        key = self._for(destination)
        return (delegate, key) if key else (None, None)

    def set(self, runtime: Runtime, text: str) -> None:
        """Use this key for the model's present destination."""
        key = text.strip()
        if not key or not key.isascii() or not key.isprintable() or " " in key:
            raise InvalidInputError("that is not a key: paste the key alone, with no spaces in it")
        _, destination = _keyless(runtime)
        if not destination:
            raise InvalidInputError("the model needs no key, or has one from the environment")
        with self._lock:
            self._keys[destination] = key
            # The same key may have been given its permissions since it was refused.
            self._on_trial = [it for it in self._on_trial if it[1] != key]

    def watch(self, turn: Turn, key: str) -> None:
        """Drop `key` if it is refused in this turn."""
        with self._lock:
            self._on_trial.append((turn, key))

    def clear(self) -> None:
        """Drop them all."""
        with self._lock:
            self._keys, self._on_trial = {}, []

    def _for(self, destination: str) -> str | None:
        with self._lock:
            for turn, key in [it for it in self._on_trial if it[0].done()]:
                self._on_trial.remove((turn, key))
                if _REFUSAL in (turn.result().error or ""):
                    self._keys = {place: it for place, it in self._keys.items() if it != key}
            return self._keys.get(destination)


def _keyless(runtime: Runtime) -> tuple[str, str]:
    return _native.missing_key(runtime._native) or ("", "")

"""Claims and their verdicts, safeguards, and the barrier that a model's output passes."""

from __future__ import annotations

import inspect
import json
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

from cortexel import _native
from cortexel._convert import to_json
from cortexel._native import Claims
from cortexel.acting import Acting, Call, _guarded
from cortexel.errors import checked

Json = dict[str, Any]
Verdict = bool | str | Mapping[str, str]


@dataclass(frozen=True)
class Question:
    """All that a verifier is given. How the answer was reached is no part of it."""

    intent: str
    answer: str
    domain: str


def _judgement(verdict: Verdict) -> Json:
    if isinstance(verdict, bool):
        return {"outcome": "verified" if verdict else "rejected"}
    if isinstance(verdict, str):
        return {"outcome": verdict}
    if isinstance(verdict, Mapping):
        return dict(verdict)
    raise TypeError(f"a verdict is a bool, an outcome or a dict, not {type(verdict).__name__}")


def _object(text: str) -> Json:
    return cast("Json", json.loads(text))


class Verifying(Acting):
    """The part of `Runtime` that concerns claims."""

    _native: _native.Runtime

    @property
    def _claims(self) -> Claims:
        return Claims(self._native)

    @checked
    def claim(
        self,
        intent: str,
        answer: str,
        *,
        domain: str | None = None,
        scope: str | None = None,
        session: str | None = None,
        call: Call | None = None,
    ) -> Json:
        """Keep `answer` as an unverified memory, and queue it. Gives `claim_id` and `trace_id`.

        `call` is one that served the intent; once the claim is verified, it is a motor reflex.
        """
        claim = {
            "intent": intent,
            "answer": answer,
            "domain": domain,
            "scope": scope,
            "session": session,
        }
        return _object(self._claims.claim(to_json(claim), None if call is None else call._native))

    @checked
    def get_claim(self, claim: str) -> Json:
        """The claim with this id."""
        return _object(self._claims.get(claim))

    @checked
    def claims(self, *, resolved: bool = False) -> list[Json]:
        """The claims that wait, and perhaps the resolved ones too, oldest first."""
        return cast("list[Json]", json.loads(self._claims.list(resolved)))

    @checked
    def judge(self, claim: str, verdict: Verdict, **words: str) -> Json:
        """Give a verdict, and return the claim. `words` are `reason` and `what_would_help`.

        A verdict is True, False, "verified", "rejected", "fixable", "spec_gamed" or "unprovable".
        """
        return _object(self._claims.judge(claim, to_json(_judgement(verdict) | words)))

    @checked
    def resolve_verifications(self, verdicts: Iterable[Mapping[str, Any]], **who: Any) -> Json:
        """Give verdicts as a model does: each has `claim_id` and a bool `verdict`."""
        arguments = {"verdicts": [dict(it) for it in verdicts]}
        return cast("Json", self.call("resolve_verifications", arguments, **who))

    @checked
    def revise(self, claim: str, answer: str) -> Json:
        """Give a fixable claim another answer, and return the claim."""
        return _object(self._claims.revise(claim, answer))

    @checked
    def retire_reflex(self, claim: str) -> None:
        """Stop a claim from acting as a reflex, for good. Its memory stays."""
        self._claims.retire(claim)

    @checked
    def trust(self) -> Json:
        """The trust `score` and `tier`, and how many claims were `verified` and `refuted`."""
        return _object(self._claims.trust())

    @checked
    def register_verifier(
        self, verifier: Callable[[Question], Verdict] | None, *, timeout: float = 60
    ) -> None:
        """Have `verifier` judge each pending claim, on a thread of its own. None removes it.

        It returns what `judge` takes, or a dict of `outcome`, `reason` and `what_would_help`. If
        it raises or outlasts `timeout` seconds, the claim stays pending, with the reason.
        """
        if verifier is None:
            self._claims.unregister()
            return
        if not callable(verifier) or inspect.iscoroutinefunction(verifier):
            raise TypeError("verifier must be a function, and not async")
        self._claims.register(_guarded(lambda it: _judgement(verifier(Question(**it)))), timeout)

    @checked
    def add_safeguard(
        self,
        reason: str,
        *,
        kind: Literal["safety", "consent"],
        effect: Literal["forbid", "warn"],
        tool: str | None = None,
    ) -> str:
        """Make a decision of the person's hold at once, and return its id."""
        safeguard = {"reason": reason, "kind": kind, "effect": effect, "tool": tool}
        added = self._claims.add_safeguard(to_json(safeguard))
        if tool is not None and (doubt := self._claims.doubt_about_tool(tool)):
            warnings.warn(doubt, stacklevel=3)
        return added

    @checked
    def lift_safeguard(self, safeguard: str) -> None:
        """End the decision with this id."""
        self._claims.lift_safeguard(safeguard)

    @checked
    def safeguards(self) -> list[Json]:
        """Every decision that holds, oldest first."""
        return cast("list[Json]", json.loads(self._claims.safeguards()))

    @checked
    def keep_output(self, output: str | Mapping[str, Any], *, scope: str | None = None) -> Json:
        """Keep the facts and decisions in a model's JSON output, all or none, and drop the rest."""
        text = output if isinstance(output, str) else to_json(dict(output))
        return _object(self._claims.keep_output(text, scope))

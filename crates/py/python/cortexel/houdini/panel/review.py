"""The Review face: what the last turn did, the render's verdict, undo and publishing."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import hou

from cortexel import TurnResult
from cortexel.houdini.panel import look
from cortexel.houdini.panel.conversation import MARKS, Exchange, ending
from cortexel.houdini.panel.qt import Qt, QtGui

_UNDO_MARK = "Cortexel: "
_MOST_FLAGS = 8
_MOST_REPLY = 600


@dataclass(frozen=True)
class Provenance:
    """A turn's result, the audit's records since it was asked for, and whether those are whole."""

    result: TurnResult
    records: list[dict[str, Any]]
    is_sound: bool


@dataclass(frozen=True)
class Render:
    """A render job, as the face shows it."""

    words: str = "Nothing has been rendered."
    tone: str = "quiet"
    is_running: bool = False
    issues: list[str] = field(default_factory=list)
    image: bytes = b""

    @classmethod
    def of(cls, status: dict[str, Any]) -> Render:
        """From the result of the tool that reports on the render job."""
        if status["state"] == "idle":
            return cls()
        progress, last = status.get("progress"), status.get("last_frame")
        evaluation = (status.get("report") or {}).get("evaluation") or {}
        words = [f"{status['plan']['rop']}: {status['state']}"]
        if status["running"] and progress:
            words.append(f"{progress['done']} of {progress['total']}, round {progress['round']}")
        if evaluation.get("score") is not None:
            words.append(f"score {evaluation['score']:.2f}")
        if last:
            words.append(f"last frame {last['frame']}")
        frames = evaluation.get("frames", [last] if last else [])
        issues = [f"Frame {at['frame']}: {it['message']}" for at in frames for it in at["issues"]]
        issues += [it["message"] for it in evaluation.get("sequence_issues", ())]
        error = (status.get("report") or {}).get("error")
        return cls(
            " · ".join(words) + (f"\n{error}" if error else ""),
            {"passed": "good", "failed": "bad"}.get(status["state"], ""),
            status["running"],
            issues,
            base64.b64decode(status["image"]["base64"]) if "image" in status else b"",
        )


class Review(look.Page):
    """What was done, for the artist to judge."""

    def __init__(self, publish: Callable[[], None]) -> None:
        super().__init__()
        self.reply, self.verdict, self.preview = look.Label(), look.Label(), look.Label()
        self.flags, self.provenance = look.Lines("None."), look.Lines("No calls yet.")
        self._turn_flags: list[str] = []
        self._render, self._step = Render(), ""
        self.step, self.undo = look.Label(tone="quiet"), look.button("Undo", self._undo)
        undoing = look.row(self.step, self.undo)
        undoing.setStretch(0, 1)

        def confirmed() -> None:
            self._ask(False)
            publish()

        self.publish = look.button("Publish memories…", lambda: self._ask(True))
        self.confirm = look.button("Publish", confirmed)
        self.keep = look.button("Cancel", lambda: self._ask(False))
        self._question = look.group(
            look.Label(
                "Write your own memories of this project to $JOB/cortexel, in place of those you published "
                "before? Everyone on the project can read them. Your states are left out.",
                "warn",
            ),
            look.row(self.confirm, self.keep, None),
        )
        self.published = look.Label(tone="quiet")
        self.fill(
            look.section("Last turn", self.reply, undoing),
            look.section("Render", self.verdict, self.preview),
            look.section("Quality flags", self.flags),
            look.section("Provenance", self.provenance),
            look.section("Team", look.row(self.publish, None), self._question, self.published),
            None,
        )
        self.start_afresh()

    def start_afresh(self) -> None:
        """Show nothing."""
        self._ask(False)
        self.published.say_or_hide("")
        self.clear_work()

    def clear_work(self) -> None:
        """Show no turn or render, but keep the artist's place in publishing."""
        self.provenance.show_lines([])
        self.show_exchange(None)
        self.show_render(Render())

    def show_exchange(self, exchange: Exchange | None) -> None:
        """The last turn that called tools."""
        if exchange is None:
            self.reply.say("Nothing has been done yet.", "quiet")
            self._turn_flags = []
        else:
            reply = "".join(exchange.reply).strip()
            reply = reply if len(reply) <= _MOST_REPLY else f"{reply[:_MOST_REPLY]}… (see Direct)"
            self.reply.say(reply or ending(exchange) or "No reply yet.", "" if reply else "quiet")
            failed = [f"{it.title}: {it.error}" for it in exchange.steps.values() if it.error]
            self._turn_flags = failed + ([ending(exchange)] if reply and ending(exchange) else [])
        self._show_flags()

    def show_render(self, render: Render) -> None:
        """The verdict, and the last frame."""
        self._render = render
        self.verdict.say(render.words, render.tone)
        picture = QtGui.QPixmap.fromImage(QtGui.QImage.fromData(render.image))
        self.preview.setVisible(not picture.isNull())
        if not picture.isNull():
            fit = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            self.preview.setPixmap(picture.scaled(look.px(240), look.px(180), *fit))
        self._show_flags()

    def show_provenance(self, provenance: Provenance) -> None:
        """Who did what, and on whose consent."""
        result, lines = provenance.result, list[tuple[str, str]]()
        for it in sorted(provenance.records, key=lambda it: it["index"]):
            mark = MARKS["done" if it["outcome"] == "done" else "failed"]
            words = [it["tool"], it["outcome"]]
            words += [f"by {it['consent']}"] if it["consent"] not in ("", "not_needed") else []
            lines.append((f"{mark} {' · '.join(words)}", ""))
        counts = f"calls: {result.tool_calls_made} · memories used: {len(result.memories_used)}"
        lines.append((f"Delegate: {result.delegate} · {counts}", "quiet"))
        if not provenance.is_sound:
            lines.append(("The record has been altered: run cortexel audit.", "bad"))
        self.provenance.show_lines(lines)

    def look_at_undo(self) -> None:
        """Offer to undo Houdini's next step, if that is ours."""
        self._step = _our_next_step()
        name = self._step.removeprefix(_UNDO_MARK).rpartition(" (")[0]
        self.step.say(f"Last step: {name}" if self._step else "No step of ours is next to undo.")
        self.undo.setEnabled(bool(self._step))

    def _undo(self) -> None:
        # The artist may have edited since the button was drawn, and their edit is not ours to undo.
        if self._step and self._step == _our_next_step():
            try:
                hou.undos.performUndo()
            except hou.Error as error:
                self.step.say(error.instanceMessage())
                return
        self.look_at_undo()

    def _show_flags(self) -> None:
        flags = self._render.issues + self._turn_flags
        more = [(f"{len(flags) - _MOST_FLAGS} more", "quiet")] if flags[_MOST_FLAGS:] else []
        self.flags.show_lines([(it, "warn") for it in flags[:_MOST_FLAGS]] + more)

    def _ask(self, is_asking: bool) -> None:
        self._question.setVisible(is_asking)
        self.publish.setVisible(not is_asking)


def _our_next_step() -> str:
    return next((it for it in hou.undos.undoLabels()[:1] if it.startswith(_UNDO_MARK)), "")

"""SWE-agent's `.traj` files, 0.x and 1.x."""

from typing import Any

from msgspec import Raw, Struct, field

from otel_agentfail.model import Place, Usage
from otel_agentfail.readers.core import records
from otel_agentfail.readers.core.tools import argument, arguments_of
from otel_agentfail.readers.swe.console import Console
from otel_agentfail.readers.swe.trajectories import TrajectoryReader, end_reason, text_of
from otel_agentfail.regexes import regex

_UPLOADED = regex(r"<uploaded_files>\s*(/[^\s<]*)")
_HARNESS_ACTION = regex(r"\s*(?:exit(?:_[a-z_]+)?\s*)?")


class _Step(Struct):
    action: str | None = None
    observation: str | None = None
    thought: str | None = ""
    state: str | dict[str, Any] | None = None


class _Entry(Struct):
    role: str = ""
    content: Raw = Raw()
    is_demo: bool | None = False


class _Totals(Struct):
    tokens_sent: int = 0
    tokens_received: int = 0


class _Info(Struct):
    exit_status: str | None = ""
    swe_agent_version: str | None = ""
    model_stats: _Totals = field(default_factory=_Totals)


class Trajectory(Struct):
    trajectory: list[_Step]
    history: list[_Entry] = []
    info: _Info = field(default_factory=_Info)
    replay_config: str | dict[str, Any] | None = None


def uploaded_folder(prompt: str) -> str:
    found = _UPLOADED.search(prompt)
    return found[1] if found else ""


class SweAgent(TrajectoryReader[Trajectory]):
    format = agent = "swe-agent"
    record_type = Trajectory
    steps_key = "trajectory"

    @staticmethod
    def identify(record: dict[str, Any]) -> str | None:
        steps = record.get("trajectory")
        empty = steps == [] and "history" in record and "info" in record
        acts = any("action" in step and "observation" in step for step in records.objects(steps))
        return "" if empty or acts else None

    def read(self, record: Trajectory, at: Place) -> None:
        info, console = record.info, Console()
        asked = (each.content for each in record.history if each.role == "user" and not each.is_demo)
        prompt = text_of(records.part(next(asked, Raw()), object))
        turn = self.timeline.prompt(prompt, 0, at)
        turn.model = _model(record.replay_config)
        self.session.version = info.swe_agent_version or ""
        self.session.workspace = console.cwd = uploaded_folder(prompt)
        reason = end_reason(info.exit_status)
        for index, step in enumerate(record.trajectory):
            folder = argument(arguments_of(step.state), "working_dir")
            self.session.workspace = self.session.workspace or folder
            # 0.x notes the state before the action, as text; 1.x notes it afterwards.
            console.cwd = folder if isinstance(step.state, str) else console.cwd or folder
            if step.action is None and step.observation:
                self.not_understood("step without `action`", self.place(index, at))
            elif not _HARNESS_ACTION.fullmatch(step.action or ""):
                call = console.typed(step.action or "", step.observation)
                self.act(step.thought or "", [call], self.place(index, at), submits=call.tool == "submit")
            elif reason == "completed" and index == len(record.trajectory) - 1:
                self.act(step.thought or "", [], self.place(index, at))
            console.cwd = folder or console.cwd
        turn = self.timeline.turn(0, self.place(len(record.trajectory) - 1, at))
        self.timeline.spend(turn, Usage(info.model_stats.tokens_sent, info.model_stats.tokens_received))
        self.timeline.stop(reason)


def _model(config: object) -> str:
    return argument(arguments_of(arguments_of(arguments_of(config).get("agent")).get("model")), "name")

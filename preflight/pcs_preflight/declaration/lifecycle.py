"""Lifecycle actions, and the MIG layout that their arguments may spell out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..hardware.mig import Layout, is_profile_name
from .values import Properties, Unresolved, Value

BEFORE_SLURMD, AFTER_REGISTRATION = STAGES = ("NodeBootstrapped", "NodeReady")
WHOLE_GPU = "whole"


class Action(NamedTuple):
    stage: str
    name: Value
    location: Value
    arguments: tuple[Value, ...] = ()
    execution_policy: Value | None = None

    @property
    def partitions_gpus(self) -> bool:
        """Whether its name, its script's name or its arguments speak of MIG."""
        script = str(self.location).rpartition("/")[2]
        return bool(re.search(r"(?i:(?<![a-z])mig)(?![a-z])|Mig(?![a-z])", f"{self.name} {script}")) or any(
            isinstance(argument, str) and _profiles_in(argument.rpartition("=")[2]) for argument in self.arguments
        )


class MigPlan(NamedTuple):
    """One layout for every GPU, or one per GPU index, where an empty layout leaves the GPU whole."""

    every_gpu: Layout | None = None
    per_gpu: tuple[Layout, ...] = ()

    def layouts(self, gpus: int) -> tuple[Layout, ...]:
        return (self.every_gpu,) * gpus if self.every_gpu else self.per_gpu

    def arguments(self) -> list[str]:
        if self.every_gpu:
            return [",".join(self.every_gpu)]
        return [f"{index}={','.join(layout) or WHOLE_GPU}" for index, layout in enumerate(self.per_gpu)]


def read_actions(lifecycle: Properties) -> tuple[Action, ...]:
    return tuple(
        Action(
            stage,
            script["Name"].text() or "",
            script["ScriptSource"]["ScriptLocation"].text() or "",
            script["Arguments"].texts(),
            script["ExecutionPolicy"].text(),
        )
        for stage in STAGES
        for script in lifecycle["Stages"][stage].items()
    )


def read_mig_plan(arguments: Sequence[Value]) -> MigPlan | None:
    """AWS's form (one list of profiles) or `INDEX=LIST` per GPU. Anything else could mean anything."""
    if any(isinstance(argument, Unresolved) for argument in arguments):
        return None
    values = [re.sub(r"^--(mig-)?(profiles?|layout)(=|$)", "", str(argument)) for argument in arguments]
    values = [value for value in values if value]
    if len(values) == 1 and "=" not in values[0]:
        layout = _profiles_in(values[0])
        return MigPlan(every_gpu=layout) if layout else None
    by_index = {index: text for index, _, text in (value.partition("=") for value in values)}
    texts = [by_index.get(str(index), "") for index in range(len(values))]
    if not texts or not all(text == WHOLE_GPU or _profiles_in(text) for text in texts):
        return None
    return MigPlan(per_gpu=tuple(map(_profiles_in, texts)))


def _profiles_in(text: str) -> Layout:
    """The items of a list of profile names. Numeric profile IDs differ by model and are not read."""
    items = tuple(text.lower().replace(",", " ").split())
    return items if any(map(is_profile_name, items)) and not any(map(str.isdigit, items)) else ()

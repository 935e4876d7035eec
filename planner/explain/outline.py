"""A physical plan in words and figures. Its text, its JSON and its drawing are all made from this."""

from dataclasses import dataclass, field

# A stage, a pipeline within it, and a step within that; shorter for a whole pipeline or the stage's sink.
Place = tuple[int, ...]


@dataclass
class Step:
    """A source, an operator or a sink. Its line is the `name` and then the `detail`.

    `activity` says in plain words what time spent here goes on. It takes rows from the stage `reads`, if any.
    A run fills in the figures. A sink's `rows` are those that it took, and any other's those that it yielded.
    """

    name: str
    detail: str
    activity: str
    reads: int | None = None
    notes: list[str] = field(default_factory=list)
    rows: int | None = None
    skew: str = ""
    seconds: float | None = None
    spilled_bytes: int = 0

    @property
    def bare_detail(self) -> str:
        return self.detail.lstrip(":, ")


@dataclass
class Pipeline:
    steps: list[Step]
    run: str = ""


@dataclass
class Stage:
    pipelines: list[Pipeline]
    sink: Step
    on_demand: bool

    @property
    def steps(self) -> list[Step]:
        return [*(step for pipeline in self.pipelines for step in pipeline.steps), self.sink]


@dataclass
class ViewUse:
    """What a query takes of a materialized view: the files that kept `states` stand for, and the others.

    A `note` says why it takes no states, if it doesn't.
    """

    name: str
    reused: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    states: int = 0
    note: str = ""


@dataclass
class Outline:
    """A plan. Once it has run, its `summary` says where the `seconds` went."""

    stages: list[Stage]
    functions: list[str]
    seconds: float | None = None
    summary: list[str] = field(default_factory=list)
    stats: dict[str, object] = field(default_factory=dict)
    views: list[ViewUse] = field(default_factory=list)

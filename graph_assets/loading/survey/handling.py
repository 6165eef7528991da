"""How one run treats one struct, which follows from the run's mode and the input's kind."""

from dataclasses import dataclass

from graph_assets.loading.ledger.manifest import Contribution, Status
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import InputKind, Struct

_MEANINGS = {
    InputKind.SNAPSHOT: "the input is the whole truth: what changed or went is taken back",
    InputKind.INBOX: "a changed row is taken back, but the rows of a file that is gone stay",
    InputKind.LOG: "nothing is taken back: rewritten content is a new batch",
}


@dataclass(frozen=True)
class InputHandling:
    """Whether a run reads a struct's input on top, again, or only where it has changed."""

    struct: Struct
    declared: tuple[InputKind, ...]  # What the input may stand for.
    on_top: bool  # Every row is applied once more, and nothing is taken back.
    rereads: bool  # Every row is read again, in place of its earlier reading.

    @classmethod
    def of(cls, struct: Struct, mode: Mode) -> "InputHandling":
        kinds = (InputKind.LOG,) if struct.input.is_stream and len(struct.kinds) > 1 else struct.kinds
        whole = mode in (Mode.FULL, Mode.ON_TOP) and not struct.input.resumes
        on_top = whole and (kinds == (InputKind.LOG,) or (mode is Mode.ON_TOP and InputKind.LOG in kinds))
        return cls(struct, kinds, on_top, whole and not on_top)

    @property
    def kinds(self) -> tuple[InputKind, ...]:
        """The kinds that the input may have in this run. The run stops if they lead to different graphs."""
        return (InputKind.LOG,) if self.on_top else self.declared

    @property
    def is_log(self) -> bool:
        return self.kinds == (InputKind.LOG,)

    def skips_probing(self, mapping: Mapping) -> bool:
        """Whether to read without checking for changes. A load on top checks only where rows could count twice."""
        return self.on_top and not (mapping.write.accumulates and len(self.declared) > 1)

    def keeps(self, old: Contribution) -> bool:
        """Whether rows that the input no longer has may stay in the graph."""
        return any(keeps(kind, old) for kind in self.kinds)

    def same_content(self, source: Contribution, options: RunOptions, *, stopped_early: bool) -> str:
        """The message for content that would be loaded a second time under SUM or APPEND."""
        done = "was loaded in part" if stopped_early else "was loaded before, and has not changed"
        return (
            f"{source.split} {done}. Under SUM or APPEND, {source.mapping} would count its rows twice."
            f"\n  To load only what is new, {options.how_to_go_incremental}. Or {self.how_to_settle()}"
        )

    def how_to_settle(self) -> str:
        lines = [f"\n    kind: {kind.value:9} # {_MEANINGS[kind]}" for kind in self.declared]
        place = f"structs.{self.struct.id} in pipeline.yaml"
        return f"say what the input stands for, with one of these lines under {place}:{''.join(lines)}"


def keeps(kind: InputKind, old: Contribution) -> bool:
    """Whether an input of this kind keeps a contribution whose file was rewritten or is gone."""
    if old.status is Status.SUPERSEDED:
        return kind is InputKind.LOG
    return old.status is not Status.ARCHIVED or kind is not InputKind.SNAPSHOT or bool(old.window)

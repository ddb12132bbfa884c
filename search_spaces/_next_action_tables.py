"""What `ablate` writes for the next-action sweeps. `_epic_figures.py` has the published rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.ablation.tables import Column, Place, Published, Question, Row, Table
from search_spaces._a_act_tables import COMPARISON, CYCLES, LOSSES, MODELS, data_table
from search_spaces._epic_figures import EPIC55_FIGURES, EPIC100_FIGURES

_PARTS = ("verb", "noun", "action")


def _columns(label: str, metric: str, parts: Sequence[str] = _PARTS) -> list[Column]:
    return [Column(f"{label} {part}", f"{metric}_{part}") for part in parts]


_TOP_ACTION = [*_columns("Top-1", "top1", ["action"]), *_columns("Top-5", "top5", ["action"])]
_TOP = [*_columns("Top-1", "top1"), *_columns("Top-5", "top5")]
_MANY_SHOT = [
    *_columns("Many-shot precision", "precision_many_shot"),
    *_columns("Many-shot recall", "recall_many_shot"),
]
_RECALL = _columns("Overall MT5R", "recall5_overall")
_RARE = [*_columns("Unseen MT5R", "recall5_unseen"), *_columns("Tail MT5R", "recall5_tail")]


def _horizons(k: int) -> Table:
    columns = [
        Column(
            f"At {seconds:g} s",
            f"horizon_{seconds:.2f}s/top{k}_action",
            place=Place(f"Top-{k} action", "Time before the action (s)", seconds),
        )
        for seconds in (2, 1.75, 1.5, 1.25, 1, 0.75, 0.5, 0.25)
    ]
    title = f"Top-{k} action by anticipation time"
    return replace(MODELS, name="horizons", title=title, columns=columns, numbers=["fig4"])


def _of_one_modality(brief: Sequence[Column], horizons: Table) -> tuple[Table, ...]:
    """`brief` ends with the sweep's metric."""
    return (
        replace(MODELS, columns=brief, numbers=["II"]),
        replace(CYCLES, columns=brief),
        replace(LOSSES, columns=brief, numbers=["IV"]),
        data_table(brief[-1], pretraining_needs={}),
        horizons,
        replace(COMPARISON, columns=brief),
    )


def _tables(
    brief: Sequence[Column],
    full: Sequence[Column],
    modalities: Sequence[str],
    figures: Mapping[str, Sequence[Published]],
) -> tuple[Table, ...]:
    """`full` are the leaderboard's columns."""
    fusion = Table(
        "fusion",
        "Modalities and their late fusion",
        rows=[*(Row(name, {"modality": name}) for name in modalities), Row("Fused", kind="fusion")],
        columns=full,
        reference="rgb",
        questions=[Question("Fusing rgb with the other modalities", "rgb", "Fused")],
        numbers=["VI"],
    )
    tables = (*_of_one_modality(brief, _horizons(5)), fusion)
    return tuple(replace(table, published=figures.get(table.name, ())) for table in tables)


_ALL_THREE = ("rgb", "flow", "obj")

EPIC55_TABLES = _tables(_TOP_ACTION, [*_TOP, *_MANY_SHOT], _ALL_THREE, EPIC55_FIGURES)
EPIC100_TABLES = _tables(
    [*_TOP_ACTION, _RECALL[-1]], [*_RECALL, *_RARE], _ALL_THREE, EPIC100_FIGURES
)
EGTEA_TABLES = _tables(_TOP_ACTION, _TOP_ACTION, ("rgb", "flow"), figures={})
PLAIN_LABEL_TABLES = _of_one_modality(_TOP_ACTION[::-1], _horizons(1))

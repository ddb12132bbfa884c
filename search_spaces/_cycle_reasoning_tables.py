"""Tables 4, 5 and 6 of the Cycle-Reasoning paper, and controls that it lacks."""

from dataclasses import replace

from orchestrator.ablation.tables import Benchmark, Column, Place, Published, Question, Row, Table

NUM_CYCLES = 3  # As far as the paper went.
_NAMES = {"E": "effect", "P": "precondition", "S": "superclass", "A": "action"}
_TRUNKS = {"Frozen": "frozen", "Fine-tuned": "finetune"}
ONLY, FULL = "Action-Only", "Model(E,P,S,A)"


def _cycled(label: str, annotations: str, groups: str = "table") -> Row:
    """All such rows get the same training, and none may fall back on the base model."""
    rule = {"cycles": NUM_CYCLES, "patience": NUM_CYCLES, "keep": "best", "force_cycles": True}
    sources = {"annotations": annotations, "annotation_groups": groups}
    return Row(label, {"model": "action-only", **sources, **rule})


def _model(letters: str) -> Row:
    return _cycled(f"Model({','.join(letters)})", ",".join(_NAMES[letter] for letter in letters))


_BY_TRUNK = [Column(label, "top1", {"trunk": trunk}) for label, trunk in _TRUNKS.items()]
_BY_CYCLE = [
    Column(
        f"{label}, cycle {cycle}",
        "top1",
        {"trunk": trunk, "cycles": cycle, "keep": "last"},
        Place("Accuracy", "Cycle", cycle, label),
    )
    for label, trunk in _TRUNKS.items()
    for cycle in range(1, NUM_CYCLES + 1)
]
_ACTION_ONLY = Row(ONLY, {"model": "action-only"})
_FOLLOWED = [_model(letters) for letters in ("EPSA", "EPS", "EP")]

MODELS = Table(
    "models",
    "Top-1 accuracy of the action",
    rows=[
        _ACTION_ONLY,
        Row("Action-Effect-Joint", {"model": "action-effect-joint"}),
        Row("Effect-to-Action", {"model": "effect-to-action"}),
        *map(_model, ("E", "P", "S", "EP", "EPS", "EPSA")),
    ],
    columns=_BY_TRUNK,
    reference=ONLY,
    questions=[
        Question("Predicting the effect jointly", ONLY, "Action-Effect-Joint"),
        Question("Cycle-Reasoning", ONLY, FULL),
    ],
    numbers=["4"],
)
ANNOTATIONS = Table(
    "annotations",
    "Accuracy of the annotations by cycle",
    rows=[
        replace(row, label=f"{name.capitalize()}, {row.label}", metric=f"accuracy/{name}")
        for name in ("precondition", "effect", "superclass")
        for row in _FOLLOWED
        if name in row.changes["annotations"]
    ],
    columns=_BY_CYCLE,
    numbers=["5"],
)
CYCLES = Table(
    "cycles",
    "Top-1 accuracy of the action by cycle",
    rows=_FOLLOWED,
    columns=_BY_CYCLE,
    reference=FULL,
    numbers=["6"],
)
CONTROLS = Table(
    "controls",
    "Cycle-Reasoning beside its controls",
    rows=[
        _ACTION_ONLY,
        _cycled("Longer training", "none"),
        _cycled("Action alone", "action"),
        _cycled("Random groups", ",".join(_NAMES.values()), groups="random"),
        _model("EPSA"),
    ],
    columns=_BY_TRUNK,
    reference=ONLY,
    questions=[
        Question("Training for longer", ONLY, "Longer training"),
        Question("Cycle-Reasoning, in place of equally long training,", "Longer training", FULL),
        Question("Adding the annotations to the action's own probabilities", "Action alone", FULL),
        Question("Using the table's groups in place of random ones", "Random groups", FULL),
    ],
)
TABLES = (MODELS, ANNOTATIONS, CYCLES, CONTROLS)


def _beside_the_paper(table: Table, rows: dict[str, tuple[float, ...]]) -> Table:
    """The paper fine-tunes, and scores on the validation list."""
    labels = [column.label for column in table.columns if column.changes["trunk"] == "finetune"]
    published = Published(
        f"the Cycle-Reasoning paper, Table {table.numbers[0]}, which states no number of test "
        "views and uses its authors' own annotations",
        Benchmark("Something-Something v2", num_splits=1, unit="samples", size=[24_777]),
        {"backbone": "microsoft/resnet-50", "freeze_backbone": False, "data_share": 1}
        | {"width": None, "size": 224, "frames": 8, "shuffle_frames": False},
        {label: dict(zip(labels, figures, strict=False)) for label, figures in rows.items()},
    )
    return replace(table, subset="validation", published=[published])


_TABLE_4 = (60.75, 61.14, 60.14, 63.35, 63.33, 61.78, 64.08, 64.50, 65.40)
SSV2_TABLES = (
    _beside_the_paper(MODELS, {r.label: (x,) for r, x in zip(MODELS.rows, _TABLE_4, strict=True)}),
    replace(ANNOTATIONS, subset="validation"),  # The paper's classes are not ours.
    _beside_the_paper(
        CYCLES,
        {FULL: (65.15, 65.40, 65.29), "Model(E,P,S)": (64.21, 64.50), "Model(E,P)": (64.08, 64.00)},
    ),
    replace(CONTROLS, subset="validation"),
)

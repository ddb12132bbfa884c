"""The ablations of the A-ACT paper, for either task. A task gives them columns and numbers."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.ablation.tables import Column, Place, Question, Row, SameAs, Table, Values

SEMANTIC = ("observed_action", "semantic_action")  # L_S
PATTERN = ("future_features", "pattern_action")  # L_P


def _model(label: str, *terms: str, model: str = "a-act") -> Row:
    """It states all that tells rows apart, whatever the sweep fixed. No terms means all."""
    return Row(label, {"model": model, "terms": ",".join(terms) or "all", "pretrain_epochs": 0})


MODELS = Table(
    "models",
    "Anticipation models",
    rows=[_model("SE", model="se"), _model("PV", model="pv"), _model("A-ACT")],
    columns=(),
    reference="PV",
    questions=[
        Question("Going from SE to PV", "SE", "PV"),
        Question("Adding A-ACT's reverse path and cycle losses to PV", "PV", "A-ACT"),
    ],
)

CYCLES = Table(
    "cycles",
    "Cycle transformations",
    rows=[
        _model("No cycle", *SEMANTIC, *PATTERN),
        _model("Semantic", *SEMANTIC, *PATTERN, "semantic_cycle"),
        _model("Feature", *SEMANTIC, *PATTERN, "feature_cycle"),
        _model("Both"),
    ],
    columns=(),
    reference="No cycle",
    questions=[
        Question("Adding both cycle losses", "No cycle", "Both"),
        Question("The semantic cycle alone", "No cycle", "Semantic"),
        Question("The feature cycle alone", "No cycle", "Feature"),
    ],
    numbers=["III"],
)

TWO_TERMS, THREE_TERMS, SIX_TERMS = (
    "Feature cycle, future action",
    "Also observed action",
    "All six terms",
)
LOSSES = Table(
    "losses",
    "Loss terms",
    rows=[
        _model(TWO_TERMS, "feature_cycle", "pattern_action"),
        _model(THREE_TERMS, "feature_cycle", "pattern_action", "observed_action"),
        _model(SIX_TERMS),
    ],
    columns=(),
    reference=TWO_TERMS,
    questions=[
        Question("Adding the observed action's loss", TWO_TERMS, THREE_TERMS),
        Question("Adding the last three terms to those", THREE_TERMS, SIX_TERMS),
    ],
)

COMPARISON = Table(
    "comparison", "Comparison with other methods", [Row("cyclesweep", kind="sweep")], columns=()
)

WITHOUT, WITH, PRETRAINED = "No cycle losses", "Cycle losses", "Cycle losses, pretrained"


def data_table(score: Column, *, pretraining_needs: Values) -> Table:
    """Pretraining lasts as many epochs as training, on all the training data without labels."""
    pretraining = {**_model(WITH).changes, "pretrain_epochs": SameAs("epochs")}
    return Table(
        "data",
        f"{score.label} by share of the training data",
        rows=[
            _model(WITHOUT, *SEMANTIC, *PATTERN),
            _model(WITH),
            Row(PRETRAINED, pretraining, only_for=pretraining_needs),
        ],
        columns=[
            replace(
                score,
                label=f"{percent}% of data",
                changes={"data_share": percent / 100},
                place=Place(score.label, "Share of the training data (%)", percent),
            )
            for percent in (10, 20, 30, 50)
        ],
        reference=WITHOUT,
        questions=[
            Question("Adding the cycle losses", WITHOUT, WITH),
            Question("Pretraining", WITH, PRETRAINED),
        ],
        numbers=["V"],
    )


def by_column(columns: Sequence[Column], *figures: float) -> dict[str, float]:
    return {column.label: figure for column, figure in zip(columns, figures, strict=True)}

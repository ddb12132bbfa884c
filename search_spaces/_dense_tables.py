"""What `ablate` writes for the dense sweeps, and the published figures that may stand beside it."""

from dataclasses import replace
from statistics import fmean

from orchestrator.ablation.tables import Benchmark, Column, Place, Published, Table
from search_spaces._a_act_tables import (
    COMPARISON,
    CYCLES,
    LOSSES,
    MODELS,
    SIX_TERMS,
    THREE_TERMS,
    TWO_TERMS,
    by_column,
    data_table,
)

_MEAN = Column("Mean MoC", "moc")
_COLUMNS = [
    *(
        Column(
            f"Obs {observed}%, pred {predicted}%",
            f"moc_obs{observed}_pred{predicted}",
            place=Place("MoC", "Predicted (% of the video)", predicted, f"{observed}% observed"),
        )
        for observed in (20, 30)
        for predicted in (10, 20, 30, 50)
    ),
    _MEAN,
]

_Cells = tuple[float, ...]
"""20% observed and 10, 20, 30 and 50% predicted, then the same for 30% observed."""


def _published(
    benchmark: Benchmark, observed: str, source: str, rows: dict[str, _Cells]
) -> Published:
    figures = {label: by_column(_COLUMNS, *cells, fmean(cells)) for label, cells in rows.items()}
    return Published(source, benchmark, {"observed": observed, "data_share": 1}, figures)


_MODELS = replace(MODELS, columns=_COLUMNS, numbers=["II", "fig5", "fig6"])
_CYCLES = replace(CYCLES, columns=_COLUMNS)
_LOSSES = replace(LOSSES, columns=_COLUMNS, numbers=["IV", "VII", "IX"])
_DATA = data_table(_MEAN, pretraining_needs={"observed": "features"})
_COMPARISON = replace(COMPARISON, columns=_COLUMNS, numbers=["VIII", "X"])

DENSE_TABLES = (_MODELS, _CYCLES, _LOSSES, _DATA, _COMPARISON)


def _beside_the_paper(
    benchmark: Benchmark,
    *,
    figure: str,
    losses: str,
    comparison: str,
    two_terms: _Cells,
    three_terms: _Cells,
    a_act: _Cells,
    ltcc: _Cells,
    futr: _Cells,
    time_conditioned: _Cells,
    rnn: _Cells,
) -> tuple[Table, ...]:
    def features(source: str, rows: dict[str, _Cells]) -> Published:
        return _published(benchmark, "features", source, rows)

    def recognised(source: str, rows: dict[str, _Cells]) -> Published:
        return _published(benchmark, "recognised", source, rows)

    compared = f"the A-ACT paper, Table {comparison}"
    terms = {TWO_TERMS: two_terms, THREE_TERMS: three_terms, SIX_TERMS: a_act}
    others = [
        features(compared, {"LTCC": ltcc, "A-ACT": a_act}),
        features("FUTR's README", {"FUTR": futr}),
        recognised("second-hand, from Table 2 of the SymAnt paper", {"2018 RNN": rnn}),
        recognised(compared, {"Time-conditioned": time_conditioned}),
    ]
    return (
        replace(_MODELS, numbers=["II", figure], published=[features(compared, {"A-ACT": a_act})]),
        replace(_CYCLES, published=[features(compared, {"Both": a_act})]),
        replace(
            _LOSSES,
            numbers=["IV", losses],
            published=[features(f"the A-ACT paper, Table {losses}", terms)],
        ),
        _DATA,
        replace(_COMPARISON, numbers=[comparison], published=others),
    )


BREAKFAST_TABLES = _beside_the_paper(
    Benchmark("Breakfast", num_splits=4, unit="videos", size=[1712]),
    figure="fig5",
    losses="VII",
    comparison="VIII",
    two_terms=(25.3, 23.2, 21.4, 19.2, 28.9, 26.2, 24.1, 21.9),
    three_terms=(26.0, 23.6, 22.1, 20.6, 29.7, 27.2, 25.3, 23.4),
    a_act=(26.7, 24.3, 23.2, 21.7, 30.8, 28.3, 26.1, 25.8),
    ltcc=(25.9, 23.4, 22.4, 21.6, 29.7, 27.4, 25.6, 25.2),
    futr=(27.7, 24.6, 22.8, 22.0, 32.3, 29.9, 27.5, 25.9),
    time_conditioned=(18.4, 17.2, 16.4, 15.8, 22.8, 20.4, 19.6, 19.8),
    rnn=(18.1, 17.2, 15.9, 15.8, 21.6, 20.0, 19.7, 19.2),
)

SALADS_TABLES = _beside_the_paper(
    Benchmark("50Salads", num_splits=5, unit="videos", size=[50]),
    figure="fig6",
    losses="IX",
    comparison="X",
    two_terms=(33.9, 25.7, 19.6, 13.1, 32.8, 22.3, 16.5, 13.7),
    three_terms=(34.8, 27.1, 21.0, 14.4, 33.2, 22.6, 17.2, 14.8),
    a_act=(35.4, 29.6, 22.5, 16.1, 35.7, 25.3, 20.1, 16.3),
    ltcc=(34.8, 28.4, 21.8, 15.3, 34.4, 23.7, 19.0, 15.9),
    futr=(37.0, 27.8, 22.5, 16.8, 33.3, 23.2, 22.1, 15.5),
    time_conditioned=(32.5, 27.6, 21.3, 16.0, 35.1, 27.1, 22.1, 15.6),
    rnn=(30.1, 25.4, 18.7, 13.5, 30.8, 17.2, 14.8, 9.8),
)

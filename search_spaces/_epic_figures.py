"""Published figures on EPIC-KITCHENS with RU-LSTM's features, by the name of their table."""

from collections.abc import Mapping, Sequence

from orchestrator.ablation.tables import Benchmark, Published, Values
from search_spaces._a_act_tables import (
    PRETRAINED,
    SIX_TERMS,
    THREE_TERMS,
    TWO_TERMS,
    WITH,
    WITHOUT,
)

# Readers leave out the few validation rows that start too early to be anticipated.
_EPIC55 = Benchmark("EPIC-KITCHENS-55", num_splits=1, unit="samples", size=range(4970, 4980))
_EPIC100 = Benchmark("EPIC-KITCHENS-100", num_splits=1, unit="samples", size=range(9600, 9669))

_FUSED = {"data_share": 1}
_RGB = {**_FUSED, "modality": "rgb"}
_TOP = ("Top-1 action", "Top-5 action")
_SHARES = [f"{percent}% of data" for percent in (10, 20, 30, 50)]
_TEST = [f"{subset} {label.lower()}" for subset in ("S1", "S2") for label in _TOP]
_A_ACT = (14.70, 34.83)
_DCR = "DCR's README and model zoo"

_Rows = Mapping[str, Sequence[float]]


def _epic55(
    source: str, rows: _Rows, columns: Sequence[str] = _TOP, needs: Values = _RGB, apart: str = ""
) -> Published:
    figures = {label: dict(zip(columns, row, strict=True)) for label, row in rows.items()}
    return Published(source, _EPIC55, needs, figures, apart)


def _paper(table: str) -> str:
    return f"the A-ACT paper, Table {table}, whose figures are unconfirmed"


def _epic100(source: str, rows: Mapping[str, float], needs: Values = _RGB) -> Published:
    figures = {label: {"Overall MT5R action": figure} for label, figure in rows.items()}
    return Published(source, _EPIC100, needs, figures)


EPIC55_FIGURES = {
    "models": [
        _epic55(_paper("II"), {"SE": (12.11, 31.35), "PV": (12.54, 32.70), "A-ACT": _A_ACT})
    ],
    "cycles": [
        _epic55(
            _paper("III"), {"Semantic": (12.24, 31.80), "Feature": (12.63, 33.07), "Both": _A_ACT}
        )
    ],
    "losses": [
        _epic55(
            _paper("IV"),
            {TWO_TERMS: (13.22, 32.19), THREE_TERMS: (13.47, 32.67), SIX_TERMS: _A_ACT},
        )
    ],
    "data": [
        _epic55(
            _paper("V"),
            {
                WITHOUT: (15.76, 22.83, 25.11, 26.84),
                WITH: (17.23, 24.37, 26.16, 28.02),
                PRETRAINED: (18.90, 26.14, 28.20, 29.71),
            },
            _SHARES,
        )
    ],
    "comparison": [
        _epic55(_DCR, {"RU-LSTM": (13.1, 30.8), "TempAgg": (12.7, 28.6), "DCR": (13.6, 30.8)}),
        _epic55("AVT's model zoo", {"AVT on TSN features": (13.1, 28.1)}),
        _epic55(_paper("II"), {"A-ACT": _A_ACT}),
    ],
    "fusion": [
        _epic55(_DCR, {"RU-LSTM, fused": (15.3, 35.3)}, needs=_FUSED),
        _epic55(
            "the A-ACT paper, Table VI",
            {
                "RU-LSTM": (14.39, 33.73, 8.16, 21.10),
                "ActionBanks": (16.64, 36.06, 10.04, 23.42),
                "Ego-OMG": (16.02, 34.53, 11.81, 23.76),
                "A-ACT": (16.64, 36.73, 10.31, 23.46),
            },
            _TEST,
            _FUSED,
            apart="Percent, on the private test sets. Only an upload gives our figures there",
        ),
    ],
}

EPIC100_FIGURES = {
    "comparison": [
        _epic100(_DCR, {"RU-LSTM": 13.3, "DCR": 14.6}),
        _epic100("TempAgg's README", {"TempAgg": 13.02}),
        _epic100("AVT's README", {"AVT on TSN features": 13.6}),
        _epic100("S-GEAR's README", {"S-GEAR": 14.9}),
    ],
    "fusion": [_epic100("AFFT's README", {"AFFT, fused": 16.4}, _FUSED)],
}

"""Turn one column of a user's table into numbers, labels or flags, or say why it cannot be."""

import unicodedata
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_LOOKS_NUMERIC = r"[-+−(]?[$€£]?\s?[-+−]?[\d.,'’\s]*\d[\d.,]*(?:[eE][-+]?\d+)?\s?[%$€£)-]?"
_LOOKS_NUMERIC += r"|\d{1,4}[-/]\d{1,2}[-/]\d{1,4}\b.*"  # A date.


def refuse(column: pd.Series, bad: Any, problem: str) -> None:
    """Raise for the first bad cell, if there is one. ``{}`` in ``problem`` stands for its value."""
    if (bad := np.asarray(bad, bool)).any():
        i = int(bad.argmax())
        problem = problem.replace("{}", repr(column.iloc[i : i + 1].tolist()[0]))
        raise ValueError(f"Column {column.name!r}, row {column.index[i]}: {problem}")


def plain_name(text: Any) -> str:
    """Reduce a name to what people see in it, whatever its case and spacing."""
    return "".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def _folded(label: Any) -> str:
    """Reduce a label to what stays the same however it is typed."""
    return " ".join(unicodedata.normalize("NFKD", str(label).casefold()).split())


def select(frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """Return the named columns, with cells that hold only spaces made blank."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(
            f"Expected a pandas DataFrame, but got a {type(frame).__module__.split('.')[0]} "
            f"{type(frame).__name__}. Read a file with pandas.read_csv, or convert another "
            "library's table, as with .to_pandas()."
        )
    found, columns = list(frame.columns), {}
    for name in names:
        places = [j for j, other in enumerate(found) if other == name] or [
            j
            for j, other in enumerate(found)
            if plain_name(other) == plain_name(name) and other not in names
        ]
        if not places:
            raise ValueError(
                f"There is no column {name!r}. The columns found are {found}. If these look wrong, "
                "check the separator (sep=) and any title line above the header (skiprows=). If "
                "it is the index, call reset_index()."
            )
        if len(places) > 1:
            raise ValueError(f"There are several columns named {name!r}. Rename all but one.")
        column = frame.iloc[:, places[0]]
        if column.dtype == object:
            refuse(
                column,
                [isinstance(cell, ndarray | list | tuple | dict | set) for cell in column],
                "the cell holds several values. Give each its own column, as with "
                f"pandas.DataFrame(frame[{name!r}].tolist()).",
            )
        if column.dtype.kind == "O":
            distinct = column.drop_duplicates()
            if len(blanks := distinct[distinct.astype(str).str.strip() == ""]):
                column = column.mask(column.isin(blanks))
        columns[name] = column
    return pd.DataFrame(columns)


def numbers(column: pd.Series) -> pd.Series:
    """Read finite numbers. Dates and durations become seconds."""
    refuse(column, column.isna(), "the cell is blank. Fill it in; a blank is not read as 0.")
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    values = column
    if column.dtype.kind == "O":
        values = pd.to_numeric(column.astype(object), errors="coerce")
        refuse(
            column,
            values.isna(),
            "{} is text where a number is expected. For decimal commas or thousands separators, "
            "read the file with decimal= or thousands=, and for dates, parse_dates=. "
            'If a state or action column holds labels, convert it with .astype("category").',
        )
        if values.dtype.kind == "f":
            values = column.astype(object).astype(float)  # pandas 2 lost the last digit above.
    refuse(column, ~np.isfinite(values.to_numpy(float)), "{} is not a finite number.")
    return values


def plain_values(values: Any) -> Any:
    """Turn a column or an index into numbers or text, which a file can hold."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.dtype.categories.dtype)
    return values.astype(str) if values.dtype.kind in "OMm" else values


def labels(column: pd.Series) -> pd.Series:
    """Read labels, giving each its commonest spelling. A ``category`` column keeps them apart."""
    values = plain_values(column)
    if values.dtype.kind != "O":
        return values
    counts = values.value_counts()
    bare = counts.index.str.strip()
    if column.dtype == "category":
        return values.str.strip() if bare.is_unique else values
    usual: dict[str, str] = {}
    for label in counts.groupby(bare).sum().sort_values(ascending=False, kind="stable").index:
        usual.setdefault(_folded(label), label)
    return values.map({label: usual[_folded(label)] for label in counts.index})


def match(column: pd.Series, known: list[Any]) -> ndarray:
    """Return the place of each label in ``known``, or -1. Spelling counts only where it must."""
    codes, given = pd.factorize(plain_values(column))
    exact = {label: j for j, label in enumerate(known)}
    loose: dict[str, int] = {}
    for j, label in enumerate(known):
        loose[_folded(label)] = -1 if _folded(label) in loose else j
    places = [
        exact.get(label, exact.get(str(label).strip(), loose.get(_folded(label), -1)))
        for label in given.tolist()
    ]
    return np.array(places, np.int64)[codes]


def holds_labels(column: pd.Series) -> bool:
    """Say whether a column is categorical, or text in which no cell looks like a number."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    distinct = pd.Series(column.dropna().unique()) if column.dtype.kind == "O" else []
    if len(distinct) == 0 or pd.api.types.infer_dtype(distinct) == "boolean":
        return False
    return not pd.Series(distinct).astype(str).str.strip().str.fullmatch(_LOOKS_NUMERIC).any()


def flags(column: pd.Series) -> ndarray:
    """Read 0/1, true/false or yes/no, in any case."""
    refuse(column, column.isna(), "the terminal flag is blank. Write 0, false or no if it is off.")
    values = column.astype(str).str.strip().str.lower().str.replace(r"\.0+$", "", regex=True)
    refuse(column, ~values.isin(_FLAGS), "{} is not a flag. Use 0/1, true/false or yes/no.")
    return values.map(_FLAGS).to_numpy(bool)


def _dates(text: pd.Series) -> pd.Series:
    """Read dates that have one reading, whether the day or the month comes first."""
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    unclear = dates.isna()
    if unclear.any() and text.astype(str).str.contains(r"\d{4}").all():
        with warnings.catch_warnings(action="ignore"):  # pandas warns of what is checked below.
            for form in (None, "mixed"):
                tries = (
                    pd.to_datetime(text, "coerce", d, utc=True, format=form) for d in (False, True)
                )
                if whole := [reading for reading in tries if reading.notna().all()]:
                    dates, unclear = whole[0], whole[0] != whole[-1]
                    break
    refuse(
        text,
        unclear,
        "{} is neither a number nor a date with one reading, so its order is unclear. Convert the "
        "column with pandas.to_datetime and an explicit format.",
    )
    return dates


def times(column: pd.Series) -> ndarray:
    """Read numbers, dates or dates as text into something that sorts by time."""
    refuse(column, column.isna(), "the time is blank. Fill it in.")
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return column.cat.codes.to_numpy()
    text = column.astype(object) if column.dtype.kind == "O" else None
    if text is not None and pd.to_numeric(text, errors="coerce").isna().all():
        column = _dates(text)
    return numbers(column).to_numpy()

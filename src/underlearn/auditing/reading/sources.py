"""Opening the user's tables with the columns that a question needs."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from underlearn.auditing.question import OWN_MODEL, TableQuestion
from underlearn.auditing.reading.labels import UNSEEN, places
from underlearn.base.errors import InputError
from underlearn.tables.grids import column_key
from underlearn.tables.reading import TableSource, read_table
from underlearn.tables.table import Table


def read_tables(
    table: TableSource, applicants: TableSource | None, question: TableQuestion, own_model: Any = None
) -> list[Table]:
    """The main table, and that of applicants if there is one."""
    main = open_table(table, question.columns, question, own_model)
    if applicants is None:
        return [main]
    needed = [*question.group_columns, *question.predictors, *filter(None, [question.weights])]
    return [main, open_table(applicants, needed, question, own_model, main, question.period is not None)]


def open_table(
    source: TableSource,
    needed: Sequence[str],
    question: TableQuestion,
    own_model: Any,
    beside: Table | None = None,
    needs_others: bool = False,
) -> Table:
    """A table with these columns. If the user's score is a fitted object, it fills a column of its own."""
    if question.score != OWN_MODEL:
        return read_table(source, needed, needs_others, question.encoding, beside)
    if not (hasattr(own_model, "predict") or hasattr(own_model, "predict_proba")):
        remedy = "In Python, give score= a column's name, or an object with predict or predict_proba."
        raise InputError("the fitted model that makes the scores is missing", remedy, "score")
    inputs = model_inputs(own_model, question)
    needed = [*(name for name in needed if name != OWN_MODEL), *inputs]
    table = read_table(source, needed, needs_others, question.encoding, beside)
    return table.with_column(OWN_MODEL, _scores(own_model, _frame(source, table, inputs), question))


def model_inputs(own_model: Any, question: TableQuestion) -> list[str]:
    """The columns that a fitted object is given."""
    return [str(name) for name in getattr(own_model, "feature_names_in_", question.features)]


def _frame(source: TableSource, table: Table, columns: Sequence[str]) -> pd.DataFrame:
    """A model meets the user's own types where there is a frame to take them from."""
    if isinstance(source, pd.DataFrame) and set(columns) <= set(source) and len(source) == len(table):
        return source[list(columns)]
    return pd.DataFrame({name: table.values(name) for name in columns})


def _scores(model: Any, frame: pd.DataFrame, question: TableQuestion) -> Any:
    try:
        predict = getattr(model, "predict_proba", None) or model.predict
        scores = np.asarray(predict(frame), np.float64).reshape(len(frame), -1)
    except Exception as error:
        remedy = "It is called with a data frame of the features, and must give a number for each row."
        raise InputError(f"the model failed ({error})", remedy, "score") from error
    if scores.shape[1] > 2:
        remedy = "Put one score for each row in a column, and name that."
        raise InputError(f"the model gives {scores.shape[1]} numbers for each row", remedy, "score")
    classes = [str(name) for name in getattr(model, "classes_", ())]
    [wanted] = places([question.good], classes) if question.good and scores.shape[1] == 2 else [UNSEEN]
    return scores[:, -1 if wanted == UNSEEN else wanted]


def digest(source: TableSource | None, question: TableQuestion) -> str | None:
    """A fingerprint of a file or a pandas frame, by which to see that it has not changed."""
    if isinstance(source, pd.DataFrame):
        wanted = set(map(column_key, question.columns))
        frame = source.loc[:, [column_key(str(name)) in wanted for name in source.columns]]
        try:
            rows = pd.util.hash_pandas_object(frame, index=False).to_numpy()
        except (TypeError, ValueError):
            # Such cells are refused when the table is read.
            return None
        return hashlib.sha256(str(frame.dtypes.to_dict()).encode() + rows.tobytes()).hexdigest()
    if stamp(source) is not None:
        with open(str(source), "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def stamp(source: TableSource | None) -> str | None:
    """A file's size and time. While they stand, even its digest need not be read."""
    if isinstance(source, str | os.PathLike) and os.path.isfile(source) and os.access(source, os.R_OK):
        status = os.stat(source)
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return None

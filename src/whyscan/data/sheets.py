"""A table file to rows of text, as a spreadsheet shows them."""

import csv
import io
import json
import math
import re
import warnings
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

from whyscan.errors import WhyscanError
from whyscan.fence import inside
from whyscan.progress import log

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".jsonl", ".ndjson", ".xls", ".ods")
MOST_BYTES = 200 * 10**6
SAVE_AS = "Save it as xlsx, or as CSV UTF-8"

type Rows = list[tuple[int, list[str]]]
"""Each row that is not empty, with its number in the file."""


def read_sheets(file: Path) -> dict[str, Rows]:
    """Each visible sheet by its name. A text file has one, named ""."""
    data = _bytes_of(file)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise WhyscanError(f"The table {file} is an old or a password-protected Excel file. {SAVE_AS}.")
    sheets = _workbook(file, data) if data.startswith(b"PK\3\4") else {"": _text_rows(file, _decoded(file, data))}
    stripped = {name: [(n, [cell.strip() for cell in row]) for n, row in rows] for name, rows in sheets.items()}
    return {name: [(number, row) for number, row in rows if any(row)] for name, rows in stripped.items()}


def read_text(file: Path) -> str:
    return _decoded(file, _bytes_of(file))


def _bytes_of(file: Path) -> bytes:
    try:
        _check_size(file, inside(file).stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise WhyscanError(f"The table {file} cannot be read: {error.strerror}. Check its name.") from error


def _text_rows(file: Path, text: str) -> Rows:
    if re.match(r"\s*\[\s*[{\]]", text):
        return _json_list(file, text)
    is_json = file.suffix.lower() in (".jsonl", ".ndjson") or text.lstrip().startswith("{")
    return _json_lines(file, text) if is_json else _delimited(file, text)


def _check_size(file: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise WhyscanError(f"The table {file} is above the limit of {MOST_BYTES // 10**6} MB. Keep fewer columns.")


def _decoded(file: Path, data: bytes) -> str:
    if (text := decode(file, data)) is None:
        raise WhyscanError(f"The table {file} is not text that whyscan can read. {SAVE_AS}.")
    return text


def decode(file: Path, data: bytes) -> str | None:
    """None if it is not text."""
    from bs4.dammit import UnicodeDammit

    if not data.strip(b"\xef\xbb\xbf\xff\xfe"):
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.contains_replacement_characters:
        return None
    if not (decoded.original_encoding or "utf").startswith("utf"):
        log.warning("%s is read as Western European text. If names look wrong, save it as UTF-8.", file)
    return text.removesuffix("\x1a")


def _delimited(file: Path, text: str) -> Rows:
    start = text[:100_000].splitlines()[:200]

    def regularity(delimiter: str) -> tuple[int, int]:
        """How many rows split into the same number of cells."""
        widths = Counter(len(row) for row in csv.reader(start, delimiter=delimiter) if len(row) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    delimiter = max(",;\t|", key=regularity)
    rows: Rows = []
    try:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        rows.extend(enumerate(reader, 1))
    except csv.Error as error:
        raise WhyscanError(f"The table {file} is broken at row {len(rows) + 1} ({error}). {SAVE_AS}.") from error
    width, unpaired = regularity(delimiter)[1], text.count('"') % 2
    for number, row in rows:
        if any("\n" in cell and (unpaired or _holds_rows(cell, delimiter, width)) for cell in row):
            raise WhyscanError(f"The table {file} has a quotation mark in row {number} that is not closed. Mend it.")
    return rows


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    """A stray quotation mark, such as a ditto, swallows all up to the next one. A note of several lines is fine."""
    first, *lines = cell.split("\n")
    like_rows = sum(line.count(delimiter) == width - 1 > 0 for line in lines)
    return first.startswith(delimiter) or like_rows > (0 if not first else max(1, len(lines) / 2))


def _json_lines(file: Path, text: str) -> Rows:
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            records[number] = dict(json.loads(line.strip() or "{}", parse_int=str, parse_float=str).items())
        except (ValueError, AttributeError, RecursionError) as error:
            raise WhyscanError(f"Line {number} of {file} is not a JSON object. Write one on each line.") from error
    return _record_rows(records)


def _json_list(file: Path, text: str) -> Rows:
    try:
        listed = json.loads(text, parse_int=str, parse_float=str)
        return _record_rows({number: dict(record.items()) for number, record in enumerate(listed, 1)})
    except (ValueError, AttributeError, RecursionError) as error:
        raise WhyscanError(f"{file} is not a whole JSON list of objects ({error}). Mend it.") from error


def _record_rows(records: dict[int, dict[str, Any]]) -> Rows:
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    return [(0, names), *((n, [_as_text(record.get(name)) for name in names]) for n, record in records.items())]


def _workbook(file: Path, data: bytes) -> dict[str, Rows]:
    import openpyxl

    try:
        _check_size(file, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists, which are not needed
            book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except WhyscanError:
        raise
    except Exception as error:  # the reader raises all kinds for a damaged file
        raise WhyscanError(f"The table {file} is damaged, or is not an xlsx file. {SAVE_AS}.") from error
    return {sheet.title: _cells(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _cells(sheet: Any) -> Rows:
    # Only the stored cells: one stray format in Excel's last row would make `iter_rows` walk a million empty ones.
    shown = {place: _shown(cell) for place, cell in sheet._cells.items() if cell.value is not None}
    last_row, width = (max((place[axis] for place in shown), default=0) for axis in (0, 1))
    for merged in sheet.merged_cells.ranges:  # a label that is merged down several rows is each row's label
        for row in range(merged.min_row, min(merged.max_row, last_row) + 1):
            shown[row, merged.min_col] = shown.get((merged.min_row, merged.min_col), "")
    numbers = sorted({row for row, _ in shown})
    return [(row, [shown.get((row, column), "") for column in range(1, width + 1)]) for row in numbers]


def _shown(cell: Any) -> str:
    """The number 7 with the format 000 is the key 007, as its author sees it."""
    text = _as_text(cell.value)
    padded = cell.data_type == "n" and text.isdigit() and re.fullmatch("0+", cell.number_format)
    return text.zfill(len(cell.number_format)) if padded else text


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, list):
        return "; ".join(map(_as_text, value))
    if isinstance(value, float) and math.isnan(value):  # pandas writes an empty cell as NaN
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).removesuffix(" 00:00:00")

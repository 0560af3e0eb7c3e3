"""A PACS export, joined to a sheet with a row for each patient or study."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from whyscan.data.files import list_scans, no_scans
from whyscan.data.label_rows import GROUPS_OUTSIDE, Row, label_rows
from whyscan.data.patients import patient_ids
from whyscan.data.records import Dataset, Layout, LeftOut, name_key
from whyscan.data.table import Table, column_key
from whyscan.errors import UnreadableImageError, WhyscanError, some
from whyscan.images.read import fetch
from whyscan.images.series import Scan

ZEROS = "its key matches only without leading zeros, so it is not guessed"
CONFLICT = "its rows disagree on the label or the split"


def read_matched(table: Table, folder: Path, layout: Layout, series: str | None) -> Dataset:
    """Keys are text, and match exactly or not at all."""
    column, kind = _parse(layout.match or "")
    rows = label_rows(table, table.choose("key", "--match COLUMN=" + kind, column, ()), layout)
    by_key: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_key[row.key].append(row)
    listing = list_scans(folder, series, without_masks=True)
    if not listing.scans:
        raise no_scans(folder, listing.left_out)
    keys = _keys(listing.scans, folder, kind, {_unpadded(key) for key in by_key})
    unmatched_rows = {_unpadded(key) for key in by_key.keys() - set(keys) if key}
    unmatched_images = {_unpadded(key) for key in set(keys) - by_key.keys() if key}

    cases, unlabelled, unreadable = [], [], []
    left_out = [item for item in listing.left_out if item.what != table.file]
    tagged = patient_ids(listing.scans)
    for scan, key, has_id in zip(listing.scans, keys, tagged, strict=True):
        own = by_key.get(key, []) if key else []
        if not own:
            gap: str | None = ZEROS if _unpadded(key) in unmatched_rows else f"no row has its {kind}"
        else:
            gap = CONFLICT if len({(name_key(row.label), row.split) for row in own}) > 1 else own[0].gap
        if not key and (error := _damage(scan)):
            unreadable.append(error)
        elif gap:
            left_out.append(LeftOut(scan.source, gap, key))
            unlabelled.append(scan.source)
        else:
            # The scans of one row stay together, also in an anonymized export.
            case = replace(own[0].case(scan.source), study=key)
            cases.append(replace(case, patient=key) if kind == "folder" and not (has_id or case.patient) else case)
    seen = set(keys) - {""}
    for row in rows:
        if row.key not in seen:
            reason = ZEROS if _unpadded(row.key) in unmatched_images else "a row without images"
            left_out.append(LeftOut(f"row {row.number}", reason, row.key))
    if not seen & by_key.keys():
        hint = "They differ by leading zeros: format the column as text and restore them"
        raise WhyscanError(
            f"No {column} in {table.file} ({some(filter(None, by_key), 3)}) is the {kind} of an image in {folder} "
            f"({some(sorted(seen), 3) or 'they have none'}). "
            f"{hint if unmatched_rows & unmatched_images else 'Check --match'}."
        )
    return Dataset(folder, cases, left_out, [table.file], unlabelled, unreadable=unreadable)


def _damage(scan: Scan) -> UnreadableImageError | None:
    try:
        fetch(scan.source)
    except UnreadableImageError as error:
        return error.kept()
    return None


def _parse(match: str) -> tuple[str, str]:
    column, _, kind = match.rpartition("=")
    kinds = {column_key(name): name for name in GROUPS_OUTSIDE}
    if not column.strip() or column_key(kind) not in kinds:
        raise WhyscanError(f"--match is {match!r}. Write COLUMN=KEY, where KEY is one of: {some(GROUPS_OUTSIDE)}.")
    return column.strip(), kinds[column_key(kind)]


def _keys(scans: Sequence[Scan], root: Path, kind: str, wanted: set[str]) -> list[str]:
    if kind != "folder":
        return [scan.header.identifiers[kind] if scan.header else "" for scan in scans]
    # One depth serves the whole export: a series in a folder called 2 is not patient 2.
    folders = [scan.path.relative_to(root).parts[:-1] for scan in scans]
    depths = range(max(1, *map(len, folders)))
    levels = [[names[depth].strip() if depth < len(names) else "" for names in folders] for depth in depths]
    return max(levels, key=lambda names: len(wanted.intersection(map(_unpadded, filter(None, names)))))


def _unpadded(key: str) -> str:
    return key.lstrip("0") or key[:1]

"""Files to scans: the single-slice DICOM files of one series are one volume."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from whyscan.images.dicom_header import Header, read_header
from whyscan.progress import track

OTHER_SERIES = "another series,"


@dataclass(frozen=True)
class Series:
    files: tuple[Path, ...]
    """In order of position."""
    key: str
    """Tells it from the others in its folder, and gives no identifier away."""
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Scan:
    source: Path | Series
    header: Header | None

    @property
    def path(self) -> Path:
        """Its file, or one of them."""
        return self.source.files[0] if isinstance(self.source, Series) else self.source


@dataclass
class Gathered:
    scans: list[Scan] = field(default_factory=list)
    left_out: list[tuple[Path, str]] = field(default_factory=list)


def gather(paths: Sequence[Path], series: str | None = None) -> Gathered:
    """Scans in the order of their first files. `series` keeps only the DICOM series with that in their description."""
    found = Gathered()
    members: dict[object, list[tuple[Path, Header]]] = defaultdict(list)
    in_order: dict[object, Scan] = {}
    for path in track(paths, "Reading headers"):
        header = read_header(path)
        if header and series and series.casefold() not in header.description.casefold():
            found.left_out.append((path, header.not_a_scan or f"{OTHER_SERIES} {header.description!r}"))
        elif header and header.not_a_scan:
            found.left_out.append((path, header.not_a_scan))
        elif header and header.is_slice and header.identifiers["SeriesInstanceUID"]:
            # With the patient and the study, since some anonymizers give every file the same series.
            key = (path.parent, *header.identifiers.values())
            members[key].append((path, header))
            in_order.setdefault(key, Scan(path, header))
        else:
            in_order[path] = Scan(path, header)
    in_folder = Counter(scan.path.parent for scan in in_order.values())
    for place, scan in in_order.items():
        if len(members[place]) > 1:
            files, extra = _volume(members[place])
            found.left_out += [(path, "in a series, but no slice of its volume") for path in extra]
            # A folder that holds more than one scan cannot stand for this one.
            name = scan.path.parent if in_folder[scan.path.parent] == 1 else scan.path
            hashed = hashlib.sha256(repr(members[place][0][1].identifiers).encode()).hexdigest()
            scan = Scan(Series(files, f"s{hashed[:12]}", str(name)), scan.header)
        found.scans.append(scan)
    return found


def _volume(members: list[tuple[Path, Header]]) -> tuple[tuple[Path, ...], list[Path]]:
    """The slices in order, and the other files: reference pictures, later echoes and phases, and files sent twice."""
    ordered = sorted(members, key=lambda member: member[1].instance)
    plane, times = Counter(header.plane for _, header in members).most_common(1)[0]
    if times > len(members) / 2:
        ordered = [member for member in ordered if member[1].plane == plane]
        positions = [round(header.position, 2) for _, header in ordered if header.position is not None]
        if len(positions) == len(ordered) and len(set(positions)) > 1:
            first = dict(zip(reversed(positions), reversed(ordered), strict=True))
            ordered = [first[position] for position in sorted(first)]
    files = tuple(path for path, _ in ordered)
    return files, sorted({path for path, _ in members} - set(files))

"""Reading a corpus: text, Markdown, and MedRAG's JSON Lines."""

import hashlib
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from whyscan.data.sheets import decode
from whyscan.errors import WhyscanError, some
from whyscan.knowledge.literature.passages import Passage, passages, sections
from whyscan.progress import log, track

TEXTS, LINES = (".txt", ".md", ".markdown"), (".jsonl", ".ndjson")
MOST_BYTES = 2 * 10**9
MOST_IN_A_FILE = 200 * 10**6


@dataclass(frozen=True)
class Corpus:
    files: dict[str, Path]
    """By their names inside the corpus, which is all that a concepts file says of them."""

    @classmethod
    def at(cls, place: Path) -> Corpus:
        if not place.exists():
            raise WhyscanError(f"The corpus {place} does not exist. Give a folder of text, or a JSON Lines file.")
        found = {place.name: place}
        if place.is_dir():
            named = {file.relative_to(place): file for file in sorted(place.rglob("*")) if file.is_file()}
            found = {
                name.as_posix(): file
                for name, file in named.items()
                if not any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)
            }
        files = {name: file for name, file in found.items() if file.suffix.lower() in TEXTS + LINES}
        if not files:
            raise WhyscanError(f"The corpus {place} has no {some(TEXTS + LINES)} file. Save its documents as text.")
        if others := [name for name in found if name not in files]:
            log.warning("Left out of the corpus, since they are not text: %s.", some(others, 3))
        sizes = [file.stat().st_size for file in files.values()]
        if sum(sizes) > MOST_BYTES or max(sizes) > MOST_IN_A_FILE:
            raise WhyscanError(
                f"The corpus {place} is above the limit of {MOST_BYTES // 10**9} GB, or of "
                f"{MOST_IN_A_FILE // 10**6} MB in one file. Split it, and give the part that is about your subject."
            )
        return cls(files)

    def digest(self) -> str:
        whole = hashlib.sha256()
        for name, file in self.files.items():
            with file.open("rb") as opened:
                whole.update(json.dumps([name, hashlib.file_digest(opened, "sha256").hexdigest()]).encode())
        return whole.hexdigest()

    def __iter__(self) -> Iterator[Passage]:
        for name, file in track(self.files.items(), "Indexing the corpus"):
            text = decode(file, file.read_bytes())
            if text is None:
                raise WhyscanError(f"{file} is not text that whyscan can read. Save it as UTF-8, or take it out.")
            lines = io.StringIO(text, newline=None)
            if file.suffix.lower() in TEXTS:
                for title, section in sections(_text(file.stem), lines.read()):
                    yield from passages(_text(name), title, section)
                continue
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield from _record(line, name, number, file)


def _record(line: str, name: str, number: int, file: Path) -> Iterator[Passage]:
    try:
        record = json.loads(line)
        content = next(record[key] for key in ("content", "contents", "text") if isinstance(record.get(key), str))
    except (ValueError, AttributeError, StopIteration, RecursionError) as error:
        raise WhyscanError(
            f'Line {number} of {file} is not a document. Write each as {{"id": ..., "title": ..., "content": ...}}.'
        ) from error
    source = f"{name}, {record['id']}" if record.get("id") not in (None, "") else f"{name}, line {number}"
    return passages(_text(source), _text(record.get("title"))[:400], _text(content), _text(record.get("url")))


def _text(value: object) -> str:
    """JSON and file names can hold half a character, which no encoder takes."""
    return str(value or "").encode(errors="replace").decode()

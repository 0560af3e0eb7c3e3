"""BM25 over passages, by SQLite's full-text search: on disk, so that memory does not grow with the corpus."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import astuple

from whyscan.errors import WhyscanError
from whyscan.knowledge.literature.corpus import Corpus
from whyscan.knowledge.literature.passages import Passage
from whyscan.knowledge.terms import terms
from whyscan.outputs import whole_file
from whyscan.store import Store

VERSION = 1  # raise it when passages are cut, or terms are made, in another way


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @classmethod
    def of(cls, passages: Iterable[Passage]) -> Index:
        """In memory."""
        return cls(_fill(sqlite3.connect(":memory:"), passages))

    @classmethod
    def open(cls, corpus: Corpus) -> Index:
        """Built once for each content, and again if the file in the cache is damaged."""
        file = Store("indexes").path(f"{VERSION}/{corpus.digest()}")
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as old:
            if old.execute("SELECT 1 FROM passages ORDER BY rowid DESC LIMIT 1").fetchone():
                return cls(sqlite3.connect(file))
        try:
            with whole_file(file) as partial, closing(sqlite3.connect(partial)) as database:
                _fill(database, corpus)
        except sqlite3.Error as error:
            raise WhyscanError(f"The index cannot be written to {file.parent} ({error}). Free some space.") from error
        return cls(sqlite3.connect(file))

    def search(self, required: Sequence[str], wanted: Sequence[str], most: int) -> list[Passage]:
        """The best passages among those with all `required` terms. `wanted` terms raise their rank."""
        if not required:
            return []
        query = f"{' AND '.join(map(_quoted, required))} AND ({' OR '.join(map(_quoted, [required[0], *wanted]))})"
        rows = self._database.execute(
            "SELECT source, title, text, url FROM passages JOIN "
            "(SELECT rowid AS number, rank FROM terms WHERE terms MATCH ? ORDER BY rank, rowid LIMIT ?) "
            "ON passages.rowid = number ORDER BY rank, number",
            (query, most),
        )
        return [Passage(*row) for row in rows]

    def close(self) -> None:
        self._database.close()


def _fill(database: sqlite3.Connection, passages: Iterable[Passage]) -> sqlite3.Connection:
    database.executescript(
        "PRAGMA journal_mode = OFF; CREATE TABLE passages (source, title, text, url);"
        "CREATE VIRTUAL TABLE terms USING fts5 (words, content = '');"
    )
    with database:
        for passage in passages:
            number = database.execute("INSERT INTO passages VALUES (?, ?, ?, ?)", astuple(passage)).lastrowid
            words = " ".join(terms(f"{passage.title} {passage.text}"))
            database.execute("INSERT INTO terms (rowid, words) VALUES (?, ?)", (number, words))
    return database


def _quoted(term: str) -> str:
    """A class called NOT or NEAR is no operator."""
    return '"' + term.replace('"', '""') + '"'

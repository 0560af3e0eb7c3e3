"""Abstracts from PubMed, through NCBI's E-utilities. Only a class's name and the modality are sent."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import astuple
from xml.etree import ElementTree

import httpx2

from whyscan.knowledge.http import Service
from whyscan.knowledge.literature.passages import Passage, passages
from whyscan.knowledge.literature.retrieval import Topic
from whyscan.store import Store

EUTILS = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"
ARTICLES = 400  # for each class: one page of ESearch, which gives at most the first 10,000 for PubMed
AT_ONCE = 200  # of EFetch
RATE, RATE_WITH_KEY = 3, 10  # requests a second


class PubMed:
    def __init__(self) -> None:
        self._url, key = os.environ.get("WHYSCAN_PUBMED_URL", EUTILS).rstrip("/"), os.environ.get("NCBI_API_KEY")
        self._service = Service(
            self._url, "PubMed", key=key, bearer=False, interval=1 / (RATE_WITH_KEY if key else RATE)
        )
        told = {"db": "pubmed", "tool": "whyscan", "api_key": key, "email": os.environ.get("NCBI_EMAIL")}
        self._always = {name: value for name, value in told.items() if value}
        self._store = Store("pubmed")

    def passages(self, topic: Topic) -> list[Passage]:
        # In lower case and without brackets, no word of a name is an operator or a field.
        words = " ".join(re.findall(r"\w[\w-]*", f"{topic.name} {topic.modality}".lower()))
        search = {"term": f"({words}) AND hasabstract", "retmax": str(ARTICLES), "sort": "relevance"}
        numbers = [row[0] for row in self._rows("esearch", search | {"retmode": "json"})]
        batches = (",".join(numbers[start : start + AT_ONCE]) for start in range(0, len(numbers), AT_ONCE))
        return [Passage(*row) for batch in batches for row in self._rows("efetch", {"id": batch, "retmode": "xml"})]

    def _rows(self, utility: str, fields: dict[str, str]) -> list[list[str]]:
        """Each reply is stored as it comes. POST has no limit on length, and keeps the key out of URLs."""
        key, read = json.dumps([1, self._url, utility, fields]), _numbers if utility == "esearch" else _abstracts
        if stored := self._store.get(key):
            return json.loads(stored)
        rows = self._service.ask("POST", f"{self._url}/{utility}.fcgi", read, data=self._always | fields)
        if rows:
            self._store.put(key, json.dumps(rows).encode())
        return rows


def _numbers(response: httpx2.Response) -> list[list[str]]:
    """NCBI reports many errors with status 200, some of them with raw line breaks inside the JSON."""
    document = dict(json.loads(response.text, strict=False))
    result = dict(document.get("esearchresult") or {})
    if "idlist" not in result or "ERROR" in result:
        raise ValueError(result.get("ERROR") or document.get("error") or "it lists no articles")
    return [[str(number)] for number in result["idlist"]]


def _abstracts(response: httpx2.Response) -> list[list[str]]:
    try:
        root = ElementTree.fromstring(response.content)
    except ElementTree.ParseError as error:
        raise ValueError(f"it is not whole XML, and begins {response.text[:80]!r}") from error
    if root.tag != "PubmedArticleSet" or root.find("ERROR") is not None:
        raise ValueError(root.findtext(".//ERROR") or "it holds no articles")
    return [list(astuple(passage)) for article in root for passage in _of_article(article)]


def _of_article(article: ElementTree.Element) -> Iterator[Passage]:
    """Titles and abstracts can have markup inside, and an abstract several parts."""
    number, title = article.findtext(".//PMID"), article.find(".//ArticleTitle")
    for part in article.iterfind(".//Abstract/AbstractText"):
        heading = "" if title is None else "".join(title.itertext())
        url = f"https://pubmed.ncbi.nlm.nih.gov/{number}/"
        yield from passages(f"PMID {number}", heading, "".join(part.itertext()), url)

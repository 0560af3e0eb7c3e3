"""`whyscan cache`."""

from collections import Counter
from typing import Annotated

from typer import Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import say, say_json, say_table
from whyscan.settings import cache_folder, cache_limit


def cache(
    clear: Annotated[bool, Option("--clear", help="Empty it. Models and downloads stay.")] = False,
    json: shared.Json = False,
) -> None:
    """Show what is kept of images and engines, or clear it."""
    from whyscan import cache_size

    folder, limit = cache_folder(), cache_limit()
    freed, sizes = cache_size.clear(folder) if clear else 0, Counter[str]()
    for shelf, kind in cache_size.SHELVES.items():
        sizes[kind] += sum(entry.size for entry in cache_size.entries(folder, shelf))
    if json:
        say_json({"folder": str(folder), "bytes": sizes.total(), "limit": limit, "parts": sizes, "freed": freed})
    elif clear:
        say(f"Cleared {_size(freed)} from {folder}.")
    else:
        say(f"{folder} holds {_size(sizes.total())}.")
        say_table([(kind, _size(size)) for kind, size in sizes.items() if size], numbers=True)
        say(f"Past {_size(limit)} (WHYSCAN_CACHE_GB), what was used least lately is dropped. Engines stay.")


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"

"""Requests to a server that the user has named, with patience for one that is busy."""

import ipaddress
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2

from whyscan.errors import WhyscanError
from whyscan.progress import log

PAUSES = (0.5, 2.0, 8.0, 20.0)  # seconds before each further try
LONGEST_PAUSE = 60
TIMEOUT = 180.0
BUSY = (408, 429, 500, 502, 503, 504)


class Service:
    def __init__(
        self, url: str, name: str, *, key: str | None = None, bearer: bool = True, interval: float = 0
    ) -> None:
        """`key` is kept out of messages, though servers echo it. `interval` is the least time between two requests."""
        self._key = key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise WhyscanError(f"{name}'s key has a letter that no key has. Copy it again.")
        address = parse_url(url)
        self.name = f"{name} at {address.netloc.decode()}"  # a password or a token in the URL stays out of messages
        self._interval, self._next = interval, 0.0
        # Redirects are not followed, and no proxy gets what is meant for this computer.
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {key}"} if key and bearer else None,
            timeout=httpx2.Timeout(_timeout(), connect=10),
            trust_env=not _is_local(address.host),
        )

    def ask[T](self, method: str, url: str, read: Callable[[httpx2.Response], T], **content: Any) -> T:
        """`read` raises a ValueError for a reply that is not what was asked for, which is then asked for again."""
        timeouts = 0
        for pause in (*PAUSES, None):
            time.sleep(max(0, self._next - time.monotonic()))
            try:
                response = self._client.request(method, url, **content)
                if response.is_success:
                    return read(response)
                cause = f"status {response.status_code}: {self._quoted(response.text) or 'no reason given'}"
                if response.status_code not in BUSY:
                    raise RefusedError(f"{self.name} refused the request ({cause}). Check the URL and the key.")
                if pause and (wanted := response.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, min(int(wanted), LONGEST_PAUSE))
            except WhyscanError:
                raise
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                raise WhyscanError(f"{self.name} cannot be reached ({error}). Check that it is running.") from error
            except httpx2.TimeoutException:
                cause, timeouts = f"no reply in {_timeout():g} seconds, which WHYSCAN_TIMEOUT sets", timeouts + 1
            except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
                cause = f"a reply that cannot be used: {self._quoted(str(error))}"
            finally:
                self._next = time.monotonic() + self._interval
            if pause is None or timeouts > 1:
                break
            log.info("Asking %s again in %g seconds (%s).", self.name.removeprefix("The "), pause, cause)
            time.sleep(pause)
        raise WhyscanError(f"{self.name} keeps failing ({cause}). Its replies so far are kept: try again later.")

    def _quoted(self, text: str) -> str:
        return " ".join((text.replace(self._key, "KEY") if self._key else text).split())[:200]


class RefusedError(WhyscanError):
    """The server is there, and asking again would not help."""


def parse_url(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        if url.lower().startswith(("http://", "https://")) and (address := httpx2.URL(url)).host:
            return address
    raise WhyscanError("That is not a server's URL. Write it like http://localhost:11434/v1.")


def _timeout() -> float:
    given = os.environ.get("WHYSCAN_TIMEOUT") or TIMEOUT
    with suppress(ValueError):
        if 0 < float(given) < 10**6:
            return float(given)
    raise WhyscanError(f"WHYSCAN_TIMEOUT is {given}. Set it to a number of seconds.")


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return (address := ipaddress.ip_address(host)).is_loopback or address.is_unspecified
    return host == "localhost"

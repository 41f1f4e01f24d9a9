"""Fetching one file so that it is either whole and readable, or absent."""

import gzip
import time
from pathlib import Path

import requests
from urllib3.exceptions import HTTPError

from gograph.core.errors import GographError
from gograph.core.files import replacing
from gograph.core.progress import progress, say
from gograph.formats.text import blocks

ATTEMPTS = 5
PAUSE_SECONDS = 2.0  # doubled after each failure
LONGEST_PAUSE_SECONDS = 300  # of those that a server asks for
TIMEOUT_SECONDS = 120
NOT_THERE = (404, 410)
BUSY = (408, 429, 500, 502, 503, 504)


class _Transient(Exception):
    """A failure that may pass: the server is busy, or its answer is not the whole file."""

    def __init__(self, problem: str, pause: float = 0) -> None:
        super().__init__(problem)
        self.pause = pause


class _Empty(Exception):
    """A header and no rows, which is how UniProt answers for a taxon without proteins."""


def fetch(url: str, path: Path, *, compress: bool = False) -> bool:
    """Whether the server has the file. If it does, the file is now at `path`.

    A refusal, such as 400 or 403, does not show that a file is absent, and is an error.
    """
    for attempt in range(1, ATTEMPTS + 1):
        try:
            return _attempt(url, path, compress)
        except _Empty:
            return False
        except (requests.RequestException, HTTPError, _Transient) as error:
            problem = str(error)
            asked = error.pause if isinstance(error, _Transient) else 0
        if attempt < ATTEMPTS:
            say(f"{url} did not arrive whole; trying again")
            time.sleep(max(asked, PAUSE_SECONDS * 2 ** (attempt - 1)))
    raise GographError(
        f"cannot download {url} ({problem}); run the command again later, which keeps the files "
        "that are finished"
    )


def _attempt(url: str, path: Path, compress: bool) -> bool:
    headers = {"Accept-Encoding": "identity", "User-Agent": "gograph"}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        status = f"{response.status_code} {response.reason}"
        if response.status_code in NOT_THERE:
            return False
        if response.status_code in BUSY:
            asked = response.headers.get("Retry-After", "")
            raise _Transient(
                status, min(int(asked) if asked.isdecimal() else 0, LONGEST_PAUSE_SECONDS)
            )
        if response.status_code != requests.codes.ok:
            raise GographError(
                f"cannot download {url}: the server refused with {status}; check the species, and "
                "any proxy or firewall, or try --mirror. The files that are finished are kept"
            )
        size = int(response.headers.get("Content-Length", 0)) or None
        # A server may label a .gz file as gzip-encoded; it must stay compressed.
        chunks = response.raw.stream(1 << 20, decode_content=compress or path.suffix != ".gz")
        with replacing(path) as draft:
            with (
                gzip.GzipFile(draft, "wb", 6, mtime=0) if compress else draft.open("wb") as file,
                progress(f"{path.parent.name}/{path.name}", size) as advance,
            ):
                for chunk in chunks:
                    advance(file.write(chunk))
            _check(draft)
    return True


def _check(path: Path) -> None:
    first, last, lines = "", "", 0
    try:
        for last in blocks(path):
            first, lines = first or last[:200], lines + last.count("\n")
    except GographError:
        raise _Transient("it is cut short, or not the kind of file expected") from None
    if first.lstrip().startswith("<") or not first:
        raise _Transient("the server sent a web page, or nothing, in place of the file")
    if "Error encountered when streaming data" in last[-300:]:
        raise _Transient("the server broke off its answer")
    if lines < 2 and first.startswith("Entry\t"):
        raise _Empty

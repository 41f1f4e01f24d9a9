"""Fetching one file so that it is either whole and readable, or absent."""

import time
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from gograph.core.errors import GographError
from gograph.core.files import replacing
from gograph.core.progress import progress, say
from gograph.formats.text import blocks

ATTEMPTS = 5
PAUSE_SECONDS = 2.0  # doubled after each failure
TIMEOUT_SECONDS = 120
NOT_THERE = (400, 403, 404, 410)  # UniProt answers 400 for an unknown taxon, and S3 buckets 403


class _Broken(Exception):
    """The answer began well but is not the whole file."""


class _Empty(Exception):
    """A header and no rows, which is how UniProt answers for a taxon without proteins."""


def fetch(url: str, path: Path) -> bool:
    """Whether the server has the file. If it does, the file is now at `path`."""
    retry = Retry(
        ATTEMPTS - 1, backoff_factor=PAUSE_SECONDS, status_forcelist=(429, 500, 502, 503, 504)
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        # urllib3 retries up to the answer's headers; a body that breaks off is retried here.
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return _attempt(session, url, path)
            except requests.RequestException as error:
                problem = str(error)
                break
            except (HTTPError, _Broken) as error:
                problem = str(error)
                if attempt < ATTEMPTS:
                    say(f"{url} arrived incomplete; trying again")
                    time.sleep(PAUSE_SECONDS * 2 ** (attempt - 1))
    raise GographError(
        f"cannot download {url} ({problem}); run the command again later, which keeps the files "
        "that are finished"
    )


def _attempt(session: requests.Session, url: str, path: Path) -> bool:
    headers = {"Accept-Encoding": "identity", "User-Agent": "gograph"}
    with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code in NOT_THERE:
            return False
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0)) or None
        try:
            with replacing(path) as draft:
                name = f"{path.parent.name}/{path.name}"
                with draft.open("wb") as file, progress(name, size) as advance:
                    # A server may label a .gz file as gzip-encoded; it must stay compressed.
                    for chunk in response.raw.stream(1 << 20, path.suffix != ".gz"):
                        advance(file.write(chunk))
                _check(draft)
        except _Empty:
            return False
    return True


def _check(path: Path) -> None:
    first, last, lines = "", "", 0
    try:
        for last in blocks(path):
            first, lines = first or last[:200], lines + last.count("\n")
    except GographError:
        raise _Broken("it is cut short, or not the kind of file expected") from None
    if first.lstrip().startswith("<") or not first:
        raise _Broken("the server sent a web page, or nothing, in place of the file")
    if "Error encountered when streaming data" in last[-300:]:
        raise _Broken("the server broke off its answer")
    if lines < 2:
        raise _Empty

"""Fetching one model file from huggingface.co, or from the server that HF_ENDPOINT names."""

import os
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from edge.errors import EdgetagError
from edge.vision.manifest import sha256_of

TIMEOUT_S = 120
CHUNK_BYTES = 1 << 16


def _chunks(response: HTTPResponse) -> Iterator[bytes]:
    """Yield a response's body. Any cut is an HTTPException, which tells it from a fault of the disk."""
    try:
        yield from iter(lambda: response.read1(CHUNK_BYTES), b"")
    except OSError as error:
        raise HTTPException(error) from None
    if response.length:
        raise HTTPException("the connection was closed")


def _save(response: HTTPResponse, path: Path, what: str) -> None:
    """Write a response to a file, after what is there if the server sends only the rest. Shows the progress."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    with path.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
        done = file.tell()
        total = done + int(response.headers.get("content-length", 0))
        console = Console(stderr=True, highlight=False, soft_wrap=True)
        console.print(
            f"Downloading {what} ({total / 1e6:,.1f} MB, " + (f"from {done / 1e6:,.1f})" if done else "once)")
        )
        columns = BarColumn(), DownloadColumn(), TimeRemainingColumn()
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task(what, total=total, completed=done)
            for chunk in _chunks(response):
                progress.advance(task, file.write(chunk))


def _fetch_the_rest(source: Mapping[str, Any], path: Path, what: str, advice: str) -> None:
    server = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{server}/{source['repository']}/resolve/{source.get('revision', 'main')}/{source['file']}"
    had_bytes = path.stat().st_size if path.exists() else 0
    headers = {"User-Agent": "edgetag"} | ({"Range": f"bytes={had_bytes}-"} if had_bytes else {})
    try:
        response = urlopen(Request(url, headers=headers), timeout=TIMEOUT_S)
    except HTTPError as error:
        error.close()
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # which says that all is here
            return
        raise EdgetagError(
            f"huggingface.co, or a proxy before it, answered HTTP {error.code} for {what}.\nTry again later. {advice}"
        ) from None
    except (OSError, HTTPException, ValueError) as error:
        raise EdgetagError(
            f"there is no network connection to huggingface.co to get {what} ({getattr(error, 'reason', error)}).\n"
            f"Connect once, and try again. {advice}"
        ) from None
    try:
        with response:
            _save(response, path, f"{source['file']} of {source['repository']}")
    except HTTPException as error:
        saved = f"{path.stat().st_size / 1e6:,.1f} MB"
        raise EdgetagError(f"the download of {what} was cut after {saved} ({error}).\nTry again. {advice}") from None
    except OSError as error:
        raise EdgetagError(f"{what} could not be saved in {path.parent.parent}: {error.strerror}") from None


def download(source: Mapping[str, Any], folder: Path, what: str, advice: str) -> Path:
    """Download a file into a folder, and check its hash. What an earlier try has left there is not fetched again."""
    folder.mkdir(parents=True, exist_ok=True)
    path: Path = folder / source["file"]
    _fetch_the_rest(source, path, what, advice)
    if sha256_of(path) != source["sha256"]:
        path.unlink()
        raise EdgetagError(f"the download of {what} does not have the expected SHA-256, and is not used; try again")
    return path

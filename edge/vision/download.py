"""Fetching one model file from huggingface.co, or from the server that HF_ENDPOINT names."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge.errors import EdgetagError
from edge.util.extras import is_installed
from edge.vision.manifest import sha256_of

if TYPE_CHECKING:
    from httpx import Response

CONNECT_TIMEOUT_S, READ_TIMEOUT_S = 60, 300


def _save(response: "Response", path: Path, what: str) -> None:
    """Write a response to a file, after what is there if the server sends only the rest. Shows the progress."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    with path.open("ab" if response.status_code == 206 else "wb") as file:
        done = file.tell()
        total = done + int(response.headers.get("content-length", 0))
        console = Console(stderr=True, highlight=False, soft_wrap=True)
        console.print(
            f"Downloading {what} ({total / 1e6:,.1f} MB, " + (f"from {done / 1e6:,.1f})" if done else "once)")
        )
        columns = BarColumn(), DownloadColumn(), TimeRemainingColumn()
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task(what, total=total, completed=done)
            for chunk in response.iter_bytes():
                progress.advance(task, file.write(chunk))


def _fetch_the_rest(source: Mapping[str, Any], path: Path, what: str, advice: str) -> None:
    import httpx

    server = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{server}/{source['repository']}/resolve/{source.get('revision', 'main')}/{source['file']}"
    had_bytes = path.stat().st_size if path.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={had_bytes}-"} if had_bytes else {})
    timeout, response = httpx.Timeout(READ_TIMEOUT_S, connect=CONNECT_TIMEOUT_S), None
    try:
        with httpx.stream("GET", url, headers=headers, timeout=timeout, follow_redirects=True) as response:
            if response.status_code != httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:  # which says that all is here
                _save(response.raise_for_status(), path, f"{source['file']} of {source['repository']}")
    except httpx.HTTPStatusError as error:
        raise EdgetagError(
            f"huggingface.co, or a proxy before it, answered HTTP {error.response.status_code} for {what}.\n"
            f"Try again later. {advice}"
        ) from None
    except httpx.HTTPError as error:
        if response:
            saved = f"{path.stat().st_size / 1e6:,.1f} MB"
            raise EdgetagError(
                f"the download of {what} was cut after {saved} ({error}).\nTry again. {advice}"
            ) from None
        raise EdgetagError(
            f"there is no network connection to huggingface.co to get {what} ({error}).\n"
            f"Connect once, and try again. {advice}"
        ) from None
    except OSError as error:
        raise EdgetagError(f"{what} could not be saved in {path.parent.parent}: {error.strerror}") from None


def download(source: Mapping[str, Any], folder: Path, what: str, advice: str) -> Path:
    """Download a file into a folder, and check its hash. What an earlier try has left there is not fetched again."""
    if not is_installed("httpx"):
        raise EdgetagError(f"this platform lacks the library that downloads {what}.\n{advice}")
    folder.mkdir(parents=True, exist_ok=True)
    path: Path = folder / source["file"]
    _fetch_the_rest(source, path, what, advice)
    if sha256_of(path) != source["sha256"]:
        path.unlink()
        raise EdgetagError(f"the download of {what} does not have the expected SHA-256, and is not used; try again")
    return path

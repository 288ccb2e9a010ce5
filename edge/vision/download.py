"""Fetching one model file from huggingface.co, or from the server that HF_ENDPOINT names."""

import errno
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from edge.errors import EdgetagError
from edge.util.extras import is_installed
from edge.vision.manifest import sha256_of

CONNECT_TIMEOUT_S = 60
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)


def _explanation(error: BaseException, what: str, scratch: Path, advice: str) -> str:
    """Tell a refusal and a fault of this disk from a network that is down."""
    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    for cause in causes:
        if status := getattr(getattr(cause, "response", None), "status_code", None):
            return (
                f"huggingface.co, or a proxy before it, answered HTTP {status} for {what}.\nTry again later. {advice}"
            )
        if isinstance(cause, OSError) and cause.errno in _DISK_ERRORS:
            return f"{what} could not be saved in {scratch.parent}: {cause.strerror}"
    detail = str(error.__cause__ or error).strip().partition("\n")[0]
    return (
        f"there is no network connection to huggingface.co to get {what} ({detail}).\n"
        f"Connect once, and try again. {advice}"
    )


def download(source: Mapping[str, str], scratch: Path, what: str, advice: str) -> Path:
    if not is_installed("huggingface_hub"):
        raise EdgetagError(f"this platform lacks the library that downloads {what}.\n{advice}")
    # Read as the library is imported. Its Xet client would also keep logs in the user's cache folder.
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1", HF_HUB_VERBOSITY="error")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    repository, file, revision = source["repository"], source["file"], source.get("revision")
    try:
        # The download itself would retry for half a minute before saying that there is no network.
        url = hf_hub_url(repository, file, revision=revision)
        size = get_hf_file_metadata(url, token=False, timeout=CONNECT_TIMEOUT_S).size or 0
        print(f"Downloading {repository} ({size / 1e6:.2g} MB, once)", file=sys.stderr)
        path = Path(hf_hub_download(repository, file, revision=revision, cache_dir=scratch, token=False))
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise EdgetagError(_explanation(error, what, scratch, advice)) from None
    if sha256_of(path) != source["sha256"]:
        raise EdgetagError(f"the download of {what} does not have the expected SHA-256, and is not used; try again")
    return path

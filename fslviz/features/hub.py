"""Download model files from the Hugging Face hub. No request is made once a file is on disk."""

import errno
import io
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from fslviz.errors import FslvizError
from fslviz.progress import progress
from fslviz.storage import SEALED

T = TypeVar("T")
_SECONDS_TO_ANSWER = 20
_UNREACHABLE = "ConnectError", "ConnectTimeout", "ReadTimeout"
_DISK_ERRORS = errno.ENOSPC, errno.EACCES, errno.EROFS, errno.ENOTDIR
_MEGABYTES = {
    "timm/resnet18.tv_in1k": 47,
    "timm/vit_small_patch14_dinov2.lvd142m": 88,
    "timm/vit_base_patch14_dinov2.lvd142m": 346,
    "timm/vit_base_patch32_clip_224.openai": 605,
    "sentence-transformers/all-MiniLM-L6-v2": 91,
}


def _on_disk(repo: str, filename: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # a name that no repository can have
        if isinstance(cached := try_to_load_from_cache(repo, filename), str):
            return Path(cached)
    return None


def download_size(repo: str, filename: str) -> str | None:
    """Return the size of the download as text, such as "88 MB", or None if the file is already on disk."""
    if _on_disk(repo, filename):
        return None
    return f"{_MEGABYTES[repo]} MB" if repo in _MEGABYTES else "size unknown"


def hub_file(repo: str, filename: str, way_out: str = "give --backbone a folder of weights") -> Path:
    if cached := _on_disk(repo, filename):
        return cached
    if SEALED.is_set():
        raise FslvizError(f"This needs {repo}, which is not on the server, and visitors cannot download it.")
    import huggingface_hub as hub

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # Otherwise the library logs every retry.
    bars: list[tqdm] = []

    class Counting(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})
            bars.append(self)

    def ask() -> int:
        """Ask the hub for the file's size, with a timeout. A download would retry a silent hub for minutes."""
        url = hub.hf_hub_url(repo, filename)
        return hub.get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER).size or 0

    megabytes = max(
        1,
        round(
            _request_with_progress(f"Asking huggingface.co for {repo}", ask, repo, filename, way_out) / 1e6
        ),
    )
    download = partial(hub.hf_hub_download, repo, filename, tqdm_class=Counting)
    title = f"Downloading {repo} ({megabytes} MB)"
    return Path(_request_with_progress(title, download, repo, filename, way_out, megabytes, bars))


def _request_with_progress(
    title: str,
    request: Callable[[], T],
    repo: str,
    filename: str,
    way_out: str,
    megabytes: int = 1,
    bars: Sequence[tqdm] = (),
) -> T:
    """Run the request in a thread, and return its result.

    Progress is reported even while nothing arrives, so that the user sees the wait and can stop it.
    """
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(request())
        except Exception as error:  # The errors are those of whichever HTTP library this hub client uses.
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    with progress(title, megabytes, "MB") as advance:
        told = 0
        while not wait([future], 0.5).done:
            done = min(megabytes - 1, int(max((bar.n for bar in bars), default=0) / 1e6))
            advance(done - told)
            told = done
        advance(megabytes - told)
    if error := future.exception():
        raise FslvizError(_reason(error, repo, filename, way_out)) from error
    return future.result()


def _reason(error: BaseException, repo: str, filename: str, way_out: str) -> str:
    from huggingface_hub import errors, get_token

    if isinstance(error, errors.LocalEntryNotFoundError):  # It wraps whatever went wrong.
        error = error.__cause__ or error
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return f"{repo} is a gated model. Accept its terms at huggingface.co/{repo}, and run `hf auth login`."
    if status == 429:
        return f"huggingface.co refused {repo} because of its rate limit. Wait some minutes, or run `hf auth login`."
    # Without a token, the hub also answers 401 for a repository that does not exist.
    if status == 401 and get_token():
        return f"huggingface.co rejected your token for {repo}. Correct or unset HF_TOKEN, or run `hf auth login`."
    if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
        return f"huggingface.co does not serve {filename} of {repo}. Check the model's name."
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        return f"Cannot store {repo}: {error.strerror}. HF_HOME can move it."
    if isinstance(error, errors.OfflineModeIsEnabled) or type(error).__name__ in _UNREACHABLE:
        return f"Cannot reach huggingface.co to download {repo}. Connect once, or {way_out}."
    return (
        f"The download of {repo} failed ({f'HTTP {status}' if status else type(error).__name__}). "
        f"Check the connection and any proxy, or {way_out}."
    )

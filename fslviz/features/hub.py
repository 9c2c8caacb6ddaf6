"""Model files from the Hugging Face hub, with no request once they are on disk."""

import errno
import logging
from contextlib import suppress
from pathlib import Path

from fslviz.errors import FslvizError
from fslviz.progress import progress
from fslviz.storage import SEALED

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
    """Such as "88 MB", or None if the file is here."""
    if _on_disk(repo, filename):
        return None
    return f"{_MEGABYTES[repo]} MB" if repo in _MEGABYTES else "size unknown"


def hub_file(repo: str, filename: str, way_out: str = "give --backbone a folder of weights") -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HFValidationError, LocalEntryNotFoundError

    if cached := _on_disk(repo, filename):
        return cached
    if SEALED.is_set():
        raise FslvizError(f"This needs {repo}, which is not on the server, and visitors cannot download it.")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # or it reports every retry
    try:
        size = f" ({_MEGABYTES[repo]} MB)" if repo in _MEGABYTES and filename.endswith(".safetensors") else ""
        with progress(f"Downloading {repo}{size}", 1, "file"):
            return Path(hf_hub_download(repo, filename))
    except LocalEntryNotFoundError as error:
        raise FslvizError(
            f"Cannot reach huggingface.co to download {repo}. Connect once, or {way_out}."
        ) from error
    except Exception as error:  # The errors are those of whichever HTTP library this hub client uses.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if isinstance(error, EntryNotFoundError | HFValidationError) or status in (401, 403, 404):
            raise FslvizError(
                f"huggingface.co does not serve {filename} of {repo}. Check the model's name."
            ) from error
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            raise FslvizError(f"Cannot store {repo}: {error.strerror}. HF_HOME can move it.") from error
        raise FslvizError(
            f"The download of {repo} failed ({f'HTTP {status}' if status else type(error).__name__}). "
            f"Check the connection and any proxy, or {way_out}."
        ) from error

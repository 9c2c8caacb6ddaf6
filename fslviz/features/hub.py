"""Model files from the Hugging Face hub, with no request once they are on disk."""

from pathlib import Path

from fslviz.errors import FslvizError


def hub_file(repo: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, LocalEntryNotFoundError

    cached = try_to_load_from_cache(repo, filename)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repo, filename))
    except LocalEntryNotFoundError as error:
        raise FslvizError(
            f"Cannot reach huggingface.co to download {repo}. Connect once, or name a local weights folder."
        ) from error
    except (HfHubHTTPError, EntryNotFoundError) as error:
        raise FslvizError(
            f"huggingface.co does not serve {filename} of {repo}. Check the model's name."
        ) from error

"""The default node vectors: a sentence encoder's embedding of each synset's lemmas and gloss."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.errors import FslvizError
from fslviz.features.cache import VectorCache
from fslviz.features.hub import download_size, hub_file
from fslviz.features.tensor_names import require_finite
from fslviz.knowledge.glove import Glove
from fslviz.knowledge.wordnet import wordnet
from fslviz.progress import progress
from fslviz.storage import cache_dir, cache_key, digest

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_BATCH = 128


def describe(node: str) -> str:
    """Return the text to embed for a node: a synset's lemmas and gloss, or else the node's own name."""
    nouns = wordnet()
    return f"{', '.join(nouns.lemmas(node))}: {nouns.gloss(node)}" if node in nouns else node


class Sentences:
    title = TEXT_MODEL.partition("/")[2]
    key = TEXT_MODEL

    def __call__(self, nodes: Sequence[str]) -> Tensor:
        """Return unit vectors (nodes, 384), centred on ImageNet's classes so that no data set moves the origin."""
        reference = wordnet().imagenet_1k
        vectors = encode([describe(node) for node in [*reference, *nodes]])
        return normalize(vectors[len(reference) :] - vectors[: len(reference)].mean(0), dim=-1)

    @property
    def at_hand(self) -> bool:
        """Whether the encoder is downloaded and ImageNet's nodes are cached, so that new nodes take only seconds."""
        if download_size(TEXT_MODEL, _FILES[-1]):
            return False
        texts = (describe(node).encode() for node in wordnet().imagenet_1k)
        return not _cache_of([hub_file(TEXT_MODEL, name) for name in _FILES]).missing(map(digest, texts))


NodeVectors = Sentences | Glove


def _cache_of(files: Sequence[Path]) -> VectorCache:
    return VectorCache(cache_dir() / "text" / cache_key([digest(file.read_bytes()) for file in files]))


def encode(texts: Sequence[str]) -> Tensor:
    """Embed texts as unit vectors (texts, 384) by the mean over tokens, as the model prescribes. Results are cached."""
    files = [hub_file(TEXT_MODEL, name, "give GPN word vectors with --glove") for name in _FILES]
    cache = _cache_of(files)
    digests = {text: digest(text.encode()) for text in texts}
    known = cache.read(list(digests.values()))
    missing = sorted((text for text, key in digests.items() if key not in known), key=len)
    if missing:
        tokenizer, model = _load_whole(files[-1].parent)
        fresh: dict[str, Tensor] = {}
        try:
            with progress("Reading WordNet", len(missing), "node") as advance, torch.no_grad():
                for start in range(0, len(missing), _BATCH):
                    batch = missing[start : start + _BATCH]
                    tokens = tokenizer(
                        batch, padding=True, truncation=True, max_length=128, return_tensors="pt"
                    )
                    summed = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
                    fresh.update(
                        zip((digests[text] for text in batch), normalize(summed, dim=-1), strict=True)
                    )
                    advance(len(batch))
        finally:
            cache.write(fresh)
        known.update(fresh)
    return torch.stack([known[digests[text]] for text in texts])


def _load_whole(folder: Path) -> tuple[Any, Any]:
    """Load the tokenizer and the model, and refuse missing tensors, which transformers would leave random."""
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()
    damaged = FslvizError(f"The download of {TEXT_MODEL} is damaged. Delete {folder.parent.parent}.")
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder)
        model, loading = AutoModel.from_pretrained(folder, use_safetensors=True, output_loading_info=True)
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise damaged from error
    finally:
        logging.set_verbosity(verbosity)
    if any(not name.startswith("pooler.") for name in loading["missing_keys"]):  # The pooler is not used.
        raise damaged
    require_finite(model.state_dict(), TEXT_MODEL)
    return tokenizer, model.eval()

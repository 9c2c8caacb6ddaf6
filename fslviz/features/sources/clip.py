"""open_clip models: a frozen image tower, and a text tower that places class names among its features."""

import hashlib
import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn.functional import normalize

from fslviz.data.dataset import Dataset
from fslviz.data.framing import TILED, WHOLE
from fslviz.errors import FslvizError
from fslviz.features.cache import VectorCache
from fslviz.features.embedding import Inputs, embed, framed
from fslviz.features.hub import hub_file
from fslviz.features.inference import QuickNetwork
from fslviz.features.inner_maps import OpenClipWithMaps
from fslviz.features.networks import Normalised
from fslviz.features.sources.timm_models import CONFIG as TIMM_CONFIG
from fslviz.features.sources.timm_models import LARGER, PRESETS, split_size
from fslviz.features.tensor_names import require_finite
from fslviz.progress import progress
from fslviz.storage import cache_dir, cache_key, digest, key_of

RANK = 3
PRESET, PRESET_REPO, PRESET_SIZE = "clip", "timm/vit_base_patch32_clip_224.openai", 224
CONFIG, WEIGHTS = "open_clip_config.json", "open_clip_model.safetensors"
_TOKENIZER_FILES = "tokenizer.json", "tokenizer_config.json"
_PREFIX = re.compile("^open[_-]?clip:", re.IGNORECASE)
_WAY_OUT = "give --backbone another name"
_TEXTS_AT_ONCE = 64
_SHORTEST_CONTEXT = 60  # tokens, of which a text has at most one for each byte
_NO_TEXT = {"context_length": 1, "vocab_size": 1, "width": 1, "heads": 1, "layers": 1}


@dataclass(frozen=True)
class Clip:
    """Nothing is downloaded or loaded until it is needed."""

    name: str
    source: str | Path  # a hub repository, or a folder
    steps: str = WHOLE

    @property
    def title(self) -> str:
        return (
            "CLIP"
            if self.name == PRESET
            else self.source.name
            if isinstance(self.source, Path)
            else self.name
        )

    @property
    def size(self) -> int:
        size = (
            PRESET_SIZE
            if self.source == PRESET_REPO
            else self._config["model_cfg"]["vision_cfg"]["image_size"]
        )
        return size if isinstance(size, int) else min(size)

    @cached_property
    def key(self) -> str:
        with self._file(WEIGHTS).open("rb") as weights:
            return key_of(hashlib.file_digest(weights, "sha256").hexdigest(), self._config, self.steps)

    @property
    def identity(self) -> str:
        """The preset goes by its name, so that the demo needs no download."""
        return key_of(self.source, self.steps) if self.source == PRESET_REPO else self.key

    @property
    def text_identity(self) -> str:
        """As `identity`, for its text vectors, which do not depend on how pictures are framed."""
        return replace(self, steps=TILED).identity if self.source == PRESET_REPO else self.key

    @property
    def has_maps(self) -> bool:
        return True

    def features(self, dataset: Dataset) -> Tensor:
        return embed(dataset, self, self.inputs(dataset))

    def inputs(self, dataset: Dataset) -> Inputs:
        """As the model's own configuration says, except that nothing is cropped away."""
        own = (
            {}
            if self.source == PRESET_REPO or self.steps != WHOLE
            else self._config.get("preprocess_cfg", {})
        )
        mode, picture, size = own.get("resize_mode", "shortest"), dataset.picture, self.size
        resampling = (
            Image.Resampling.BILINEAR if own.get("interpolation") == "bilinear" else Image.Resampling.BICUBIC
        )
        if mode == "shortest":
            return framed(dataset, size, self.steps, resampling)
        assert picture

        def square(row: int) -> Tensor:
            image, fill = picture(row, size), (own.get("fill_color", 0),) * 3
            fitted = (
                ImageOps.pad(image, (size, size), resampling, fill)
                if mode == "longest"
                else image.resize((size, size), resampling)
            )
            return torch.from_numpy(np.array(fitted))[None]

        return square

    def weights_file(self) -> Path:
        return self._file(WEIGHTS)

    def classifier_rows(self) -> None:
        return None

    def network(self, with_maps: bool = False) -> nn.Module:
        tower = self._model(with_text=False).visual
        return QuickNetwork(
            Normalised(
                OpenClipWithMaps(tower) if with_maps else tower,
                tower.preprocess_cfg["mean"],
                tower.preprocess_cfg["std"],
            ).eval()
        )

    def read_texts(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors (texts, dimensions). Only those that the cache has not seen go through the text tower."""
        cache = VectorCache(cache_dir() / "text" / cache_key(self.key))
        digests = {text: digest(text.encode()) for text in texts}
        known = cache.read(list(digests.values()))
        if missing := sorted((text for text, key in digests.items() if key not in known), key=len):
            fresh = dict(zip((digests[text] for text in missing), self._encoded(missing), strict=True))
            cache.write(fresh)
            known |= fresh
        return torch.stack([known[digests[text]] for text in texts])

    def cuts_short(self, text: str) -> bool:
        """Whether the text is longer than the encoder's context, so that its last word is never read."""
        if len(text.encode()) < _SHORTEST_CONTEXT:
            return False
        tokens = self._tokenizer([text, text.rpartition(" ")[0] or text[: -len(text) // 8]])
        return torch.equal(*tokens)

    @cached_property
    def _tokenizer(self) -> Any:
        import open_clip

        # A tokenizer from transformers has files of its own, which open_clip reads from the model's folder.
        if isinstance(self.source, str) and self._text_config.get("hf_tokenizer_name"):
            for filename in _TOKENIZER_FILES:
                self._file(filename)
        try:
            return open_clip.get_tokenizer(self._address)
        except (OSError, ValueError, ImportError, RuntimeError) as error:
            raise FslvizError(
                f"The tokenizer of {self.title} cannot be loaded: {_in_short(error)}"
            ) from error

    def _encoded(self, texts: list[str]) -> Tensor:
        import open_clip

        model, tokenizer, vectors = self._model(), self._tokenizer, []
        # A causal tower reads its answer at the last token, so the padding after it is wasted work.
        causal = (
            type(model) is open_clip.CLIP and model.attn_mask is not None and model.text_pool_type == "argmax"
        )
        places, mask = (model.positional_embedding, model.attn_mask) if causal else (None, None)
        with (
            progress(f"Reading the class names with {self.title}", len(texts), "text") as advance,
            torch.no_grad(),
        ):
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                tokens = tokenizer(texts[start : start + _TEXTS_AT_ONCE])
                if places is not None and mask is not None:
                    length = int(tokens.argmax(1).max()) + 1
                    model.positional_embedding, model.attn_mask = (
                        nn.Parameter(places[:length]),
                        mask[:length, :length],
                    )
                    tokens = tokens[:, :length]
                vectors.append(normalize(model.encode_text(tokens).float(), dim=-1))
                advance(len(tokens))
        return torch.cat(vectors)

    def _model(self, with_text: bool = True) -> Any:
        """With every tensor from the file, or not at all. Without text, the text tower is left empty."""
        import open_clip

        text_tower, path = self._text_tower() if with_text else _NO_TEXT, self._file(WEIGHTS)
        try:
            with _quietly():
                model = open_clip.create_model(
                    self._address, load_weights=False, pretrained_text=False, text_cfg=text_tower
                )
            prefix = "" if with_text else "visual."
            with safe_open(path, framework="pt") as file:
                names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
                weights = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
            require_finite(weights, self.title)
            (model if with_text else model.visual).load_state_dict(weights)
        except FslvizError:
            raise
        except (
            RuntimeError,
            KeyError,
            TypeError,
            ValueError,
            OSError,
            ImportError,
            SafetensorError,
        ) as error:
            raise FslvizError(f"open_clip cannot load {self.title} whole: {_in_short(error)}") from error
        return model.eval()

    def _text_tower(self) -> dict[str, Any]:
        """Return the text tower's configuration, changed so that transformers asks the hub for nothing."""
        if not (base := self._text_config.get("hf_model_name")):
            return self._text_config
        if not Path(base).is_dir():
            base = str(hub_file(base, "config.json", _WAY_OUT).parent)
        return self._text_config | {"hf_model_name": base, "hf_model_pretrained": False}

    @property
    def _text_config(self) -> dict[str, Any]:
        return self._config["model_cfg"]["text_cfg"]

    @property
    def _address(self) -> str:
        """open_clip is always given a folder, so that every download goes through `hub_file`."""
        return f"local-dir:{self._file(CONFIG).parent}"

    @cached_property
    def _config(self) -> dict[str, Any]:
        content = self._file(CONFIG).read_bytes()
        with suppress(json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            config = json.loads(content)
            _require_two_towers(self.title, model := config["model_cfg"])
            if model["vision_cfg"]["image_size"] and isinstance(model["text_cfg"], dict):
                return config
        raise FslvizError(
            f"The {CONFIG} of {self.name} is not open_clip's: it needs vision_cfg and text_cfg."
        )

    def _file(self, filename: str) -> Path:
        if isinstance(self.source, str):
            return hub_file(self.source, filename, _WAY_OUT)
        if not (self.source / filename).is_file():
            raise FslvizError(
                f"{self.source} has no {filename}. Pickled weights (.bin, .pt) are never loaded."
            )
        return self.source / filename


def find(dataset: Dataset, name: str, steps: str) -> Clip | None:
    """`clip`, `MODEL`, `MODEL/TAG`, a hub repository or a folder. What timm knows too is timm's, unless prefixed."""
    base, size = split_size(name)
    source = _source_of(_PREFIX.sub("", base), insisted=bool(_PREFIX.match(base)))
    if source is None:
        return None
    clip = Clip(base, source, steps)
    if size not in (None, clip.size):
        raise FslvizError(f"{clip.title} runs at {clip.size} px alone. Leave out @{size}.")
    return clip


def _source_of(name: str, insisted: bool) -> str | Path | None:
    repo, folder = name.removeprefix("hf-hub:"), Path(name).expanduser()
    if name == PRESET or repo == PRESET_REPO:
        return PRESET_REPO
    if name in PRESETS | LARGER:
        return None
    if folder.exists():
        is_timm = (folder / TIMM_CONFIG).is_file() and (folder / "model.safetensors").is_file()
        return folder.resolve() if (folder / CONFIG).is_file() and (insisted or not is_timm) else None
    import open_clip
    import timm

    model, _, tag = re.sub("[:/]", "/", name, count=1).partition("/")
    model = {each.lower(): each for each in open_clip.list_models()}.get(model.lower(), "")
    if model and (tag or insisted or not timm.is_model(name)):
        return _repo_of(model, tag.lower())
    is_repo = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo)
    return repo if is_repo and (insisted or (not _is_timms(repo) and _has(repo, CONFIG))) else None


def _repo_of(model: str, tag: str) -> str:
    """Return the hub repository that open_clip lists for a model's weights. Without a tag, take the first."""
    import open_clip

    _require_two_towers(model, open_clip.get_model_config(model))
    tags = open_clip.list_pretrained_tags_by_model(model)
    places = {each: open_clip.get_pretrained_cfg(model, each).get("hf_hub") for each in tags}
    places = {each: place for each, place in places.items() if place}
    if not (place := places.get(tag or next(iter(places), ""))):
        raise FslvizError(
            f"open_clip has no such weights for {model}. It has: {', '.join(places) or 'none'}."
        )
    repo, _, filename = place.rpartition("/")  # The file's name is left empty if it is open_clip's usual one.
    if filename and filename != WEIGHTS:
        raise FslvizError(
            f"open_clip lists the weights of {model} as {filename}, and fslviz loads only {WEIGHTS}. "
            "Choose another model, such as ViT-B-16-SigLIP."
        )
    return repo


def _require_two_towers(name: str, config: dict[str, Any]) -> None:
    """Refuse CoCa and MaMMUT, whose towers return tokens for a decoder, and CLAP, which takes sound."""
    if "multimodal_cfg" in config or "audio_cfg" in config:
        raise FslvizError(
            f"{name} is {'an audio' if 'audio_cfg' in config else 'a captioning'} model, which fslviz cannot use. "
            "Choose a CLIP or SigLIP model, such as ViT-B-16-SigLIP."
        )


def _is_timms(repo: str) -> bool:
    return _has(repo, TIMM_CONFIG) and b'"pretrained_cfg"' in hub_file(repo, TIMM_CONFIG).read_bytes()


def _has(repo: str, filename: str) -> bool:
    with suppress(FslvizError):
        return hub_file(repo, filename).is_file()
    return False


@contextmanager
def _quietly() -> Iterator[None]:
    """open_clip warns that it loaded no weights. We load them ourselves."""

    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


def _in_short(error: Exception) -> str:
    return " ".join(str(error).split())[:200]

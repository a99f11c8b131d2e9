"""A model's description as read from its files, without loading it in Keras."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Config = dict[str, Any]

_TRAINING_ONLY = ("_initializer", "_regularizer", "_constraint")
MODEL_CLASSES = ("Sequential", "Functional", "Model")


@dataclass(frozen=True)
class Loss:
    """The loss that a model was compiled with, which shows how to interpret a linear output."""

    name: str = ""  # in lower case without underscores, or empty if unknown
    from_logits: bool = False
    by_output: tuple[tuple[str, "Loss"], ...] = ()  # if each output has its own: by its name, or its index

    def of_output(self, keys: Collection[str]) -> "Loss":
        """Return the loss of the output that has one of these keys."""
        return next((loss for key, loss in self.by_output if key in keys), self)


@dataclass(frozen=True)
class ModelDescription:
    """The architecture and metadata in a model's files."""

    path: Path
    config: Config  # empty for a function, and for a SavedModel that holds only a graph
    saved_by: str  # the version of Keras
    weights: Path | None  # None for a JSON architecture without --weights
    loss: Loss = Loss()
    vocabulary: list[str] | None = None  # of the model's TextVectorization layer
    idf: list[float] | None = None

    @property
    def version(self) -> tuple[int, ...]:
        return version_of(self.saved_by)

    def objects(self) -> Iterator[Config]:
        """Yield every serialized object: the model, its layers, and the objects nested in them."""
        pending: list[Any] = [self.config]
        while pending:
            value = pending.pop()
            if isinstance(value, dict):
                if "class_name" in value:
                    yield value
                value = list(value.values())
            if isinstance(value, list | tuple):
                pending += reversed(value)

    def layers(self, *class_names: str) -> list[Config]:
        """Return the settings of all layers of these classes. Changing them changes `config`."""
        return [each["config"] for each in self.objects() if each["class_name"] in class_names]


def version_of(text: str) -> tuple[int, ...]:
    """Return the major and minor numbers of a version string."""
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _decoded(settings: Config) -> Any:
    if settings.get("class_name") in ("__tuple__", "TensorShape") and "items" in settings:
        return settings["items"] and tuple(settings["items"])
    # Training-only settings do not affect the scores, and may name custom or since-renamed classes.
    return {key: value for key, value in settings.items() if not key.endswith(_TRAINING_ONLY)}


def parse_config(text: str | bytes) -> Config:
    """Parse a Keras JSON config, restoring tuples and dropping training-only settings."""
    return dict(json.loads(text, object_hook=_decoded))


def parse_loss(loss: Any) -> Loss:
    """Return the loss that a Keras config entry, name, function or loss object stands for."""
    if isinstance(loss, list | tuple):
        loss = dict(enumerate(loss))
    if isinstance(loss, dict) and "class_name" not in loss:
        each = tuple((str(output), parse_loss(part)) for output, part in loss.items())
        return each[0][1] if len(each) == 1 else Loss(by_output=each)
    if isinstance(loss, dict):
        settings = loss.get("config")
        from_logits = isinstance(settings, dict) and settings.get("from_logits")
        name = settings if loss.get("class_name") == "function" else loss.get("class_name")
    else:
        from_logits = getattr(loss, "_fn_kwargs", {}).get("from_logits")
        name = getattr(loss, "__name__", type(loss).__name__) if callable(loss) else loss
    return Loss(name.replace("_", "").lower(), bool(from_logits)) if isinstance(name, str) else Loss()


def recorded_loss(config: Config) -> Loss:
    """Return the loss of the model, or else of the nested model that produces its output."""
    loss = parse_loss((config.get("compile_config") or {}).get("loss"))
    layers = config["config"].get("layers") if isinstance(config.get("config"), dict) else None
    return recorded_loss(layers[-1]) if loss == Loss() and layers and isinstance(layers[-1], dict) else loss

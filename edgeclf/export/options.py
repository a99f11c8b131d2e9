"""The options of an export."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any

from edgeclf.data.label_values import as_number
from edgeclf.data.options import NONE_LABEL_HELP, DataOptions
from edgeclf.importers.options import OUTPUT_HELP, WEIGHTS_HELP, CodeOptions, VocabularyOptions
from edgeclf.metrics.comparison import Limits
from edgeclf.network.layers import Counting
from edgeclf.runtime.backends import ALL_FORMATS
from edgeclf.runtime.c_source import C_FORMAT, C_NAME, DEFAULT_C_NAME
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError, check_choice
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.runtime.text_spec import MAX_LENGTH, Side
from edgeclf.support.options import FlagGroup
from edgeclf.support.profiles import find_target
from edgeclf.writers import FORMAT_NAMES

_model, _files, _text, _limits = map(FlagGroup, ("Model", "Output", "Text and labels", "Accuracy limits"))
_answers = FlagGroup("Task")
AUTO = "auto"
# A header of one of these names would hide the standard one from the user's program.
_C_HEADER = re.compile(
    "assert|complex|ctype|errno|fenv|float|inttypes|limits|locale|math|setjmp|signal|threads|time|wchar|"
    "features|strings?|unistd|std(arg|atomic|bool|def|int|io|lib)"
)


@dataclass(frozen=True, kw_only=True)
class ExportOptions(DataOptions, VocabularyOptions, CodeOptions):
    """The flags of `edgeclf export`, under the same names. `model` may also be a Keras model in memory."""

    model: Path | Any = _model(
        MISSING,
        "A .keras, .h5, JSON or pickle file, a SavedModel folder, or FILE.py:FUNCTION.",
        positional=True,
    )
    weights: Path | None = _model(None, WEIGHTS_HELP)
    output: str | None = _model(None, OUTPUT_HELP)

    out: Path = _files(Path("bundle"), "The folder to write the bundle to.", "DIR")
    quantize: QuantizationMode = _files(
        QuantizationMode.INT8, "The precision. int8 quantizes the weights, and int8-full the activations too."
    )
    format: Sequence[str] = _files(
        FORMAT_NAMES, f"The formats to write, from {', '.join(ALL_FORMATS)}.", "LIST", many="commas"
    )
    c_name: str = _files(DEFAULT_C_NAME, "The name of the C files, and the prefix of their symbols.", "NAME")
    device: str = _files("any", "The device to optimize for: any, cpu, or a board from `edgeclf devices`.")
    slim: bool = _files(
        False, "Prune the model as far as the accuracy limits allow. Needs 1,000 texts or more."
    )

    task: TaskName | None = _answers(None, "What the model predicts. Default: from the model and --data.")
    threshold: str | float | None = _answers(
        None,
        "The score that a label must reach, or auto to choose it from --data. "
        "Default: 0.5 for multi-label, and otherwise none.",
        f"SCORE|{AUTO}",
    )
    none_label: str | None = _answers(None, NONE_LABEL_HELP)

    labels: Sequence[str] | Path | None = _text(
        None, "The class names in the order of the outputs, or a file of them.", "A,B,C", many="commas"
    )
    tokenizer: Path | None = _text(None, "The Keras Tokenizer, word index or word list used in training.")
    length: int | None = _text(
        None, "The sequence length, if it is variable. Default: from --data.", bounds=(1, MAX_LENGTH)
    )
    padding: Side | None = _text(None, "The padding side used in training. Default: from --data.")
    truncating: Side | None = _text(None, "The truncating side used in training. Default: from --data.")
    bag: Counting | None = _text(None, "How a bag-of-words model counts words, as in texts_to_matrix.")
    ids_only: bool = _text(False, "Write no tokenizer. The app then passes token ids to predict_ids.")
    insist: bool = _text(False, "Export with the given settings even if the data contradicts them.")
    preprocess: str | Callable[[str], Any] | None = _text(
        None,
        "Your function that training applied to each text, such as a stemmer. Needs --data.",
        "FILE.py:NAME",
    )
    word_list: Path | None = _text(None, "More words to run --preprocess on, such as a dictionary.")
    cleaning: Mapping[str, Any] | None = None  # the table [export.cleaning], which has no flag

    max_drop: float = _limits(
        Limits.max_drop, "The largest allowed loss of accuracy or micro-F1, or rise in RMSE.", "POINTS"
    )
    max_class_drop: float = _limits(
        Limits.max_class_drop, "The largest allowed loss of recall in a class.", "POINTS"
    )
    min_agreement: float = _limits(
        Limits.min_agreement, "The lowest allowed label agreement with Keras.", "PERCENT", bounds=(0, 100)
    )

    @property
    def limits(self) -> Limits:
        return Limits(self.max_drop, self.max_class_drop, self.min_agreement)

    @property
    def has_stricter_limits(self) -> bool:
        """Whether any accuracy limit is stricter than its default."""
        return (
            self.max_drop < Limits.max_drop
            or self.max_class_drop < Limits.max_class_drop
            or self.min_agreement > Limits.min_agreement
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.slim and self.quantize not in (QuantizationMode.INT8, QuantizationMode.FP16):
            raise EdgeclfError(f"--slim does not work with --quantize {self.quantize}. Use int8 or fp16.")
        find_target(self.device)  # raises an error for an unknown device
        for format in self.format or [""]:
            check_choice("--format", format, ALL_FORMATS)
        self._check_c_options()
        if self.word_list and not self.preprocess:
            raise EdgeclfError("--word-list has no effect without --preprocess.")
        if self.preprocess and self.ids_only:
            raise EdgeclfError("With --ids-only, your app runs its own function. Leave out --preprocess.")
        if self.threshold not in (None, AUTO):
            score = as_number(str(self.threshold))
            if score is None or not 0 < score <= 1:
                raise EdgeclfError(
                    f"--threshold must be {AUTO}, or above 0 and at most 1, not {self.threshold}."
                )
            object.__setattr__(self, "threshold", score)
        if not math.isfinite(self.max_drop + self.max_class_drop):
            raise EdgeclfError("--max-drop and --max-class-drop must be finite numbers of percentage points.")

    def _check_c_options(self) -> None:
        if C_FORMAT in self.format and self.quantize not in (QuantizationMode.INT8, QuantizationMode.NONE):
            raise EdgeclfError(f"--format c does not work with --quantize {self.quantize}. Use int8 or none.")
        if C_FORMAT not in self.format and self.c_name != DEFAULT_C_NAME:
            raise EdgeclfError("--c-name has no effect without C. Add c to --format.")
        if not C_NAME.fullmatch(self.c_name) or len(self.c_name) > 64:
            raise EdgeclfError(
                f"--c-name must be a lower-case C identifier, such as spam_filter, but it is {self.c_name!r}."
            )
        if _C_HEADER.fullmatch(self.c_name):
            raise EdgeclfError(f"{self.c_name}.h is a standard header. Choose another --c-name.")

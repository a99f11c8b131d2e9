"""Finds the class names, and makes stratified splits that never share a text."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeclf.data import Data
from edgeclf.data.label_values import check_are_classes
from edgeclf.data.labels import are_indices, checked_names, output_indices, without_case_variants
from edgeclf.importers.tokenizers.tokenizer_files import TOKENIZER_FILTERS
from edgeclf.runtime.errors import EdgeclfError, shortened
from edgeclf.training.options import TrainOptions

_AS_SPACES = bytes.maketrans(TOKENIZER_FILTERS.encode(), b" " * len(TOKENIZER_FILTERS))
_NAMED_CLASSES = 10


@dataclass(frozen=True)
class Splits:
    """The class names in output order, and the data of each split."""

    labels: list[str]
    parts: dict[str, Data]  # train, validation and test


def _class_names(data: Data, given: Sequence[str] | None, notes: list[str]) -> list[str]:
    """Return the class names: those from --labels, or else the data's labels in sorted order.

    Labels that differ only in case are merged, under their most common spelling.
    """
    if given:
        return checked_names(given, len(given))
    check_are_classes(data.labels or (), data.path)
    spellings = [name for name, _ in Counter(data.labels).most_common()]
    if are_indices(spellings):
        names = list(map(str, sorted({int(float(name)) for name in spellings})))
    else:
        names = sorted(without_case_variants(spellings))
        if merged := sorted(set(spellings) - set(names)):
            notes.append(
                f"Labels that differ only in case, such as {merged[0]!r}, count as one. "
                "To keep them apart, name all labels with --labels."
            )
    if len(names) < 2:
        only = shortened(names[0])
        raise EdgeclfError(f"Every text of {data.path} has the label {only!r}. Training needs two or more.")
    if 2 * len(names) > (rows := len(data.labels or ())):
        raise EdgeclfError(
            f"{data.path} has {len(names):,} different labels in {rows:,} rows. Check --label-column."
        )
    return checked_names(names, len(names))


def _with_class_names(data: Data, names: list[str]) -> Data:
    """Return the data with each label replaced by its class name."""
    outputs = output_indices(data, names, advice="")
    assert outputs is not None
    return replace(data, labels=[names[output] for output in outputs])


def _text_hashes(data: Data) -> list[bytes]:
    """Return a hash per text, which is equal for texts that differ only in case, punctuation or spacing."""
    if data.ids:
        contents = [row[row != 0].tobytes() for row in data.ids.rows]
    else:
        texts = [text.lower().encode("utf-8", "surrogatepass") for text in data.texts]
        contents = [b" ".join(text.translate(_AS_SPACES).split()) or text for text in texts]
    return [hashlib.sha256(content).digest() for content in contents]


def split(data: Data, test: Data | None, options: TrainOptions, notes: list[str]) -> Splits:
    """Split the data by class, keeping all duplicates of a text together. Append any warnings to `notes`."""
    for each in filter(None, (data, test)):
        if each.labels is None:
            raise EdgeclfError(f"{each.path} has no labels, and training needs them.")
    if test and bool(test.ids) != bool(data.ids):
        raise EdgeclfError("--data and --test must both hold texts, or both hold token ids.")
    names = _class_names(data, options.labels, notes)
    data, test = _with_class_names(data, names), test and _with_class_names(test, names)

    duplicates: dict[bytes, list[int]] = defaultdict(list)
    labels = data.labels or []
    for row, digest in enumerate(_text_hashes(data)):
        duplicates[digest].append(row)
    if test and (shared := sum(len(duplicates.pop(each, ())) for each in _text_hashes(test))):
        notes.append(f"Left out {shared:,} texts of {data.path} that also occur in the test data.")
    by_class: dict[str, list[list[int]]] = {name: [] for name in names}
    for _, group in sorted(duplicates.items()):  # sorted, so that the order of the file has no effect
        group.sort(key=labels.__getitem__)
        by_class[labels[group[0]]].append(group)

    shares = {"validation": options.validation_share} | ({} if test else {"test": options.test_share})
    rows: dict[str, list[int]] = {"train": []} | {part: [] for part in shares}
    random = np.random.default_rng(options.seed)
    for groups in by_class.values():
        left = [groups[at] for at in random.permutation(len(groups))]
        for part, share in shares.items():
            count = max(round(share * len(groups)), 1) if len(groups) > len(shares) else 0
            for _ in range(min(count, len(left) - 1)):
                rows[part] += left.pop()
        rows["train"] += [row for group in left for row in group]
    if not all(rows.values()):
        found = f"{len(duplicates):,}" + (", without those of --test" if test else "")
        raise EdgeclfError(f"{data.path} has too few different texts to split: {found}. Add more texts.")
    if rare := [name for name, groups in by_class.items() if len(groups) <= len(shares)]:
        examples = ", ".join(rare[:_NAMED_CLASSES])
        notes.append(f"No texts are held out for {len(rare):,} of the rarest labels, such as {examples}.")
    parts = {part: data.part(chosen).sample(None) for part, chosen in rows.items()}
    return Splits(names, parts | ({"test": test} if test else {}))

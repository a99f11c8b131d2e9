"""Makes stratified splits that never share a text."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from edgeclf.data import Data
from edgeclf.importers.tokenizers.tokenizer_files import TOKENIZER_FILTERS
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.tasks import SingleLabel, Task
from edgeclf.training.label_names import task_and_names, with_plain_labels
from edgeclf.training.options import TrainOptions

_AS_SPACES = bytes.maketrans(TOKENIZER_FILTERS.encode(), b" " * len(TOKENIZER_FILTERS))
_NAMED_CLASSES = 10


@dataclass(frozen=True)
class Splits:
    """The label names in output order, and the data of each split."""

    labels: list[str]
    parts: dict[str, Data]  # train, validation and test
    task: Task = field(default_factory=SingleLabel)

    @property
    def without_test(self) -> Data:
        """The training split followed by the validation split."""
        train, other = self.parts["train"], self.parts["validation"]
        ids = train.ids and other.ids and replace(train.ids, rows=train.ids.rows + other.ids.rows)
        return replace(
            train,
            texts=train.texts + other.texts,
            labels=[*(train.labels or ()), *(other.labels or ())],
            ids=ids,
        )

    def truth(self, data: Data) -> Array:
        return np.asarray(self.task.truth(data, self.labels))


def text_hashes(data: Data) -> list[bytes]:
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
    task, names = task_and_names(data, options, notes)
    data, test = with_plain_labels(data, task, names), test and with_plain_labels(test, task, names)
    is_stratified = task.name is TaskName.SINGLE_LABEL

    duplicates: dict[bytes, list[int]] = defaultdict(list)
    labels = data.labels or []
    for row, digest in enumerate(text_hashes(data)):
        duplicates[digest].append(row)
    if test and (shared := sum(len(duplicates.pop(each, ())) for each in text_hashes(test))):
        notes.append(f"Left out {shared:,} texts of {data.path} that also occur in the test data.")
    by_class: dict[str, list[list[int]]] = {name: [] for name in (names if is_stratified else [""])}
    for _, group in sorted(duplicates.items()):  # sorted, so that the order of the file has no effect
        group.sort(key=labels.__getitem__)
        by_class[labels[group[0]] if is_stratified else ""].append(group)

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
    return Splits(names, parts | ({"test": test} if test else {}), task)

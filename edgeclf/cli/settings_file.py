"""Applies edgeclf.toml as the defaults of the flags, except settings that are unsafe or do not apply."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click
from click.core import ParameterSource

from edgeclf.reports.tables import printable
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.settings import DEFAULT_FILE, read_settings

_FUNCTIONS = ("preprocess", "model", "path")  # the settings that can name a function of the user's
_OUTPUTS = ("out", "json", "html")
# These settings of [export] apply to any model. The others describe the tokenizer, labels or data of one.
_FOR_ANY_MODEL = {
    *("model", "out", "quantize", "format", "c_name", "device", "slim"),
    *("max_drop", "max_class_drop", "min_agreement"),
}


def apply_settings(context: click.Context, _: click.Parameter, config: Path | None) -> None:
    """Use the settings from --config, or else from ./edgeclf.toml, as the defaults of the command's flags."""
    if config is None and not DEFAULT_FILE.exists():
        return
    from edgeclf.data.labels import joined  # imported late, so that `predict` starts fast

    file, command = config or DEFAULT_FILE, str(context.command.name)
    if command in ("export", "bench"):
        from edgeclf.support.folder_updates import finish_killed_update

        finish_killed_update(file.parent)
    settings = read_settings(file, command)
    if config is None:
        # Without --config, the file may have come with an untrusted model, so it may not allow code to run.
        settings.pop("trust_code", None)
        settings.pop("custom_objects", None)
        if settings.get("backend") in (C_FORMAT, [C_FORMAT]):
            del settings["backend"]
    if command == "export" and "cleaning" in settings:
        context.meta["cleaning"] = settings.pop("cleaning")  # the only setting without a flag
    if "model" in settings:
        context.meta["model"] = str(settings["model"])
    parameters = {str(parameter.name): parameter for parameter in context.command.params}
    context.default_map, context.meta["settings_file"] = {}, file
    for key, value in settings.items():
        if key not in parameters or key == "config":
            raise EdgeclfError(f"{file}: [{command}] has no setting {key!r}. See edgeclf {command} --help.")
        values = value if isinstance(value, list) else [value]
        if any(isinstance(each, list | dict) for each in values):
            raise EdgeclfError(f"{file}: {key} in [{command}] must be a value or a plain list of values.")
        if config is None and key in _FUNCTIONS and _names_code(key, joined(values)):
            context.default_map[key] = _Refused(key, f"{joined(values)}, which would run that code")
        elif config is None and (destination := _outside_destination(command, key, values)):
            context.default_map[key] = _Refused(key, f"{destination}, outside its own folder")
        elif parameters[key].multiple or parameters[key].nargs == -1:
            context.default_map[key] = list(map(str, values))
        else:
            context.default_map[key] = joined(values) if isinstance(value, list) else str(value)


def _names_code(key: str, value: str) -> bool:
    from edgeclf.importers.models.source import builder_file

    return key == "preprocess" or builder_file(Path(value)) is not None


def _outside_destination(command: str, key: str, values: list[Any]) -> str | None:
    """Return the host or path that this setting writes to, or None if it stays in the working folder."""
    if key == "host" and values:
        return f"the host {values[0]}"
    if key in _OUTPUTS and command != "predict":  # predict's --json is a switch, not a path
        path = Path(",".join(map(str, values)))
        if not path.resolve().is_relative_to(Path.cwd().resolve()):
            return str(path)
    return None


@dataclass(frozen=True)
class _Refused:
    """A default that raises an error. Click calls it only if the flag or argument is absent."""

    key: str
    value: str  # with the reason to refuse it

    def __call__(self) -> NoReturn:
        instead = "it as the argument" if self.key in ("model", "path") else f"--{self.key}"
        raise EdgeclfError(
            f"{DEFAULT_FILE} sets {self.key} to {self.value}. "
            f"To allow that, pass --config {DEFAULT_FILE} or {instead}."
        )


def _is_same_model(first: Path, second: Path) -> bool:
    import filecmp

    with suppress(OSError):
        return (
            first.resolve() == second.resolve()
            or first.samefile(second)
            or filecmp.cmp(first, second, shallow=False)
        )
    return False


def select_export_settings(given: dict[str, Any]) -> dict[str, Any]:
    """Add the cleaning rules to export's options, and drop the settings that describe another model."""
    from edgeclf.importers.tokenizers.training_run import read_training_run, run_that_wrote

    context, model = click.get_current_context(), given["model"]
    given = given | {"cleaning": context.meta.get("cleaning")}
    settings, file = context.default_map or {}, context.meta.get("settings_file")
    in_use = [key for key in settings if context.get_parameter_source(key) is ParameterSource.DEFAULT_MAP]
    own = context.meta.get("model")
    if own and "model" not in in_use and not _is_same_model(model, Path(own)):
        ignored = [key for key in in_use if key not in _FOR_ANY_MODEL]
        if "cleaning" in context.meta:
            if not run_that_wrote(model):
                raise EdgeclfError(
                    f"The cleaning rules in {file} belong to {own}, not to {model}. To use "
                    "them for any model, remove that file's model setting. Or run export in another folder."
                )
            ignored.append("cleaning")
        if ignored:
            notice = f"Ignoring {', '.join(ignored)} in {file}: they belong to {own}."
            print(printable(notice), file=sys.stderr)
        return {key: value for key, value in given.items() if key not in ignored}
    training = read_training_run(Path(settings["tokenizer"])) if "tokenizer" in in_use else None
    if training and model.exists() and not training.wrote(model):
        raise EdgeclfError(
            f"{training.text_file} was written for another model than {model}. If this is the same model, "
            f"saved again or fine-tuned, pass --tokenizer {training.text_file}."
        )
    return given

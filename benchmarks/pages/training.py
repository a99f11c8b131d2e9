"""The page with the accuracy of the recipes, and of `train` with default settings."""

from benchmarks.measurements import Measurements
from benchmarks.pages.markdown import bold_if_missed, table

TITLE = "Accuracy of edgeclf train"
# By recipe: the published accuracy in percent, and the texts that it was measured on.
PUBLISHED: dict[str, tuple[float, str] | None] = {
    "imdb_lstm": (85.72, "test"),
    "imdb_cnn_lstm": (86.72, "test"),
    "imdb_cnn": (88.64, "test"),
    "imdb_bilstm": (88, "1,920 test reviews"),
    "imdb_bilstm2": (85, "test"),
    "c50_crnn": (53.5, "train"),
    "c50_crnn_tuned": None,
    "titles_bow": (89, "other titles"),
    "titles_gru": (89, "other titles"),
    "titles_cnn": (88, "other titles"),
}
# By data set: the target accuracy with default settings, or 0 for none.
DEFAULT_TARGETS = {"imdb": 89, "c50": 60, "titles": 0, "intents": 0, "intents_few": 0}
_NOT_YET = "not measured yet"


def data_of(recipe: str) -> str:
    """Return the name of the data set that a recipe trains on."""
    return recipe.partition("_")[0]


def _exported(measured: Measurements, name: str) -> str:
    """Format the test accuracy after export, for the worse of the two formats."""
    figures = measured.figures("exported").get(name)
    return f"{min(figures['accuracy'].values()):.2f}%" if figures else _NOT_YET


def _recipe_rows(measured: Measurements) -> list[list[str]]:
    rows = []
    for name, ours in measured.figures("recipe").items():
        published = PUBLISHED[name]
        default = measured.figures("default").get(f"{data_of(name)}-{ours['arch']}")
        floor = published[0] - 1 if published and data_of(name) == "imdb" else 0
        rows.append(
            [
                name,
                f"{published[0]:g}% ({published[1]})" if published else "-",
                f"{ours['train']:.2f}%",
                bold_if_missed(f"{ours['test']:.2f}%", ours["test"] >= floor),
                _exported(measured, name),
                bold_if_missed(f"{default['test']:.2f}%", default["test"] >= ours["test"])
                + f" ({ours['arch']})"
                if default
                else _NOT_YET,
            ]
        )
    return rows


def _default_rows(measured: Measurements) -> list[list[str]]:
    rows, recipes = [], measured.figures("recipe")
    for data, target in DEFAULT_TARGETS.items():
        if ours := measured.figures("default").get(f"{data}-bow"):
            best = max((each["test"] for name, each in recipes.items() if data_of(name) == data), default=0)
            every_word = measured.figures("every-word").get(data)
            exported = measured.figures("exported").get(f"{data}-bow")
            rows.append(
                [
                    data,
                    f"{best:.2f}%" if best else "",
                    bold_if_missed(f"{ours['test']:.2f}%", ours["test"] >= max(target, best)),
                    _exported(measured, f"{data}-bow"),
                    f"{min(exported['int8_weights'].values()):.0f}%" if exported else _NOT_YET,
                    f"{target}%" if target else "",
                    f"{every_word['test']:.2f}%" if every_word else _NOT_YET,
                ]
            )
    return rows


def sections(measured: Measurements) -> list[str]:
    recipes = [
        "recipe",
        "published accuracy",
        "train accuracy",
        "test accuracy, float32",
        "test accuracy, int8",
        "test accuracy, same architecture with default settings",
    ]
    defaults = [
        "data set",
        "test accuracy of the best recipe",
        "test accuracy, float32",
        "test accuracy, exported",
        "int8 weights",
        "target",
        "test accuracy with --min-texts 1",
    ]
    return [
        table("Recipes in export/", recipes, _recipe_rows(measured)),
        table("Default architecture and settings", defaults, _default_rows(measured)),
    ]

"""The page with the accuracy of the recipes, and of their architectures with default settings."""

from benchmarks.measurements import Measurements
from benchmarks.pages.markdown import bold_if_missed, table

TITLE = "Accuracy of the recipes of edgeclf train"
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
                else "[bow](defaults.md)"
                if ours["arch"] == "bow"
                else _NOT_YET,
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
    return [table("Recipes in export/", recipes, _recipe_rows(measured))]

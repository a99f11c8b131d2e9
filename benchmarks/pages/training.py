"""The accuracy of the recipes and of train's defaults, and their targets."""

from benchmarks.measurements import Measurements
from benchmarks.pages.markdown import held, table

TITLE = "Results of train"
# In percent, and on which texts.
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
WITHOUT_ARCH = {"imdb": 89, "c50": 60, "titles": 0, "intents": 0, "intents_few": 0}
_NOT_YET = "not measured yet"


def data_of(recipe: str) -> str:
    return recipe.partition("_")[0]


def _exported(measured: Measurements, name: str) -> str:
    """The worse of the two formats."""
    figures = measured.figures("exported").get(name)
    return f"{min(figures['accuracy'].values()):.2f}%" if figures else _NOT_YET


def _recipe_rows(measured: Measurements) -> list[list[str]]:
    rows = []
    for name, ours in measured.figures("recipe").items():
        published, default = (
            PUBLISHED[name],
            measured.figures("default").get(f"{data_of(name)}-{ours['arch']}"),
        )
        floor = published[0] - 1 if published and data_of(name) == "imdb" else 0
        rows.append(
            [
                name,
                f"{published[0]:g}% ({published[1]})" if published else "-",
                f"{ours['train']:.2f}%",
                held(f"{ours['test']:.2f}%", ours["test"] >= floor),
                _exported(measured, name),
                held(f"{default['test']:.2f}%", default["test"] >= ours["test"]) + f" ({ours['arch']})"
                if default
                else _NOT_YET,
            ]
        )
    return rows


def _plain_rows(measured: Measurements) -> list[list[str]]:
    rows, recipes = [], measured.figures("recipe")
    for data, target in WITHOUT_ARCH.items():
        if ours := measured.figures("default").get(f"{data}-bow"):
            best = max((each["test"] for name, each in recipes.items() if data_of(name) == data), default=0)
            every_word = measured.figures("every-word").get(data)
            exported = measured.figures("exported").get(f"{data}-bow")
            rows.append(
                [
                    data,
                    f"{best:.2f}%" if best else "",
                    held(f"{ours['test']:.2f}%", ours["test"] >= max(target, best)),
                    _exported(measured, f"{data}-bow"),
                    f"{min(exported['int8_weights'].values()):.0f}%" if exported else _NOT_YET,
                    f"{target}%" if target else "",
                    f"{every_word['test']:.2f}%" if every_word else _NOT_YET,
                ]
            )
    return rows


def sections(measured: Measurements) -> list[str]:
    recipes = ["recipe", "published", "ours, train", "test, float", "test, int8", "test, default settings"]
    plain = [
        "data",
        "best recipe",
        "test, float",
        "test, exported",
        "int8 weights",
        "target",
        "test, with --min-texts 1",
    ]
    return [
        table("The recipes", recipes, _recipe_rows(measured)),
        table("With no flag but the data", plain, _plain_rows(measured)),
    ]

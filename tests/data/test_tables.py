import gzip

import pytest

from edgeclf import EdgeclfError
from edgeclf.data import Data, DataOptions, read_data

TEXTS, LABELS = ['Café, "très" bien', "NA", "two\nlines"], ["good", "bad", "good"]
CLEAN = 'text,label\n"Café, ""très"" bien",good\nNA,bad\n"two\nlines",good\n'


def read(tmp_path, content, name="data.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_data(DataOptions(data=tmp_path / name, **options))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("good\n", "good\r\n").replace("label\n", "label\r\n"),
        CLEAN.replace(",good", ";good").replace(",bad", ";bad").replace(",label", ";label"),
        CLEAN.replace(",good", "\tgood").replace(",bad", "\tbad").replace(",label", "\tlabel"),
        "My reviews\n\n" + CLEAN.replace("NA", "\n,\nNA") + "\n\n",
        CLEAN.replace("text,label", " Text ,LABEL ").replace(",bad", ", bad "),
        CLEAN.replace("text,label", "review,sentiment,,"),
        '{"label": "good", "text": "Café, \\"très\\" bien"}\n\n{"text": "NA", "label": "bad"}\r\n'
        '{"text": "two\\nlines", "label": "good", "id": 3}',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    data = read(tmp_path, content)
    assert (data.texts, data.labels) == (TEXTS, LABELS)


def test_gzip_encodings_and_named_columns(tmp_path):
    content = gzip.compress(CLEAN.replace("text,label", "a,b").encode("cp1252"))
    data = read(tmp_path, content, "data.csv.gz", encoding="cp1252", text_column="a", label_column="B")
    assert (data.texts, data.labels) == (TEXTS, LABELS)


def test_texts_need_no_labels(tmp_path):
    assert read(tmp_path, "text\none\ntwo\n").labels is None
    assert read(tmp_path, "id,text\n1,one\n", label_column="").labels is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("text,label\n", "no rows"),
        (CLEAN.encode("cp1252"), "--encoding"),
        ("a,b\nx,y\n", "--text-column.*'a', 'b'"),
        ("text,year\nx,1\n", "--label-column.*'year'"),
        ("text,label\nx,y\nwell, yes,good\n", "Line 3 .* more cells"),
        ("text,label\nx,y\nz,\n", "Line 3 .* no label"),
        ('text,label\n"open,y\nz,y\n', "Line 2 .* quote"),
        ('{"text": "a", "label": 1}\n[1]\n', "Line 2 .* not a JSON object"),
    ],
)
def test_an_unclear_file_gets_its_cause(tmp_path, content, message):
    with pytest.raises(EdgeclfError, match=message):
        read(tmp_path, content)


def test_the_sample_does_not_depend_on_the_order_and_spans_a_sorted_file():
    texts, labels = [f"text {row}" for row in range(1000)], ["a"] * 500 + ["b"] * 500
    forward, backward = Data("f", texts, labels), Data("f", texts[::-1], labels[::-1])
    assert forward.sample(200) == backward.sample(200)
    assert forward.digest == backward.digest != forward.sample(200).digest
    assert 80 < forward.sample(200).labels.count("a") < 120


def many(row, count=12):
    return "".join(row.format(n=number, label=number % 2) for number in range(count))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Metin;Durum\n" + many("iyi, çok {n};{label}\n"), {}),
        ("Yorumlar;\n\nMetin;Durum\n" + many("iyi, çok {n};{label}\n"), {}),
        (",Durum,text\n" + many('{n},{label},"iyi, çok {n}"\n'), {}),
        (many("{label}\tiyi, çok {n}\n"), {}),
        (many("{label}\tiyi, çok {n}\tx{label}\n"), {"text_column": "2", "label_column": "1"}),
        ("a\tb\tc\n" + many("{label}\tiyi, çok {n}\tx{label}\n"), {"text_column": "2", "label_column": "1"}),
        (many('{{"yorum": "iyi, çok {n}", "puan": {label}}}\n'), {}),
    ],
)
def test_columns_are_found_without_the_usual_names_or_any_header(tmp_path, content, options):
    data = read(tmp_path, content, **options)
    assert (data.texts, data.labels) == ([f"iyi, çok {number}" for number in range(12)], ["0", "1"] * 6)


def test_two_columns_that_could_be_the_label_are_listed(tmp_path):
    with pytest.raises(EdgeclfError, match=r"--label-column.*'id', 'kind', 'sentence'"):
        read(tmp_path, "id,kind,sentence\n" + many("{label},k{label},text {n}\n"))


@pytest.mark.parametrize("texts", [['" Great " film', "fine"], ['"open', "between", 'closed"']])
def test_quotes_in_a_tsv_that_quotes_nothing_are_text(tmp_path, texts):
    assert read(tmp_path, "label\ttext\n" + "".join(f"a\t{text}\n" for text in texts)).texts == texts


def test_every_skipped_row_is_counted(tmp_path):
    (note,) = read(tmp_path, "Reviews\n\n" + CLEAN + ",\n" + CLEAN).notes
    assert note.endswith("rows above the header: 1, blank rows: 2, repeated headers: 1.")
    assert read(tmp_path, CLEAN).notes == ()
    assert read(tmp_path, CLEAN + ",bad\n").notes[0].endswith("empty texts: 1.")


@pytest.mark.slow
def test_a_small_file_that_unpacks_to_too_much_is_refused(tmp_path):
    with pytest.raises(EdgeclfError, match="1 GiB"):
        read(tmp_path, gzip.compress(bytes(2**24)) * 65, "data.csv.gz")

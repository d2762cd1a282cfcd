import pytest

from handrail.files import tables
from handrail.files.tables import read_table, read_text
from handrail.protocol.errors import InputError

COLUMNS = {"topic": ["subject", "project"], "start_date": ["day"], "note": []}
CLEAN = 'topic,start_date\nAlgebra,Monday\n"Sets, maps",Friday\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, COLUMNS, required=["topic", "start_date"])

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\r\n"),
        CLEAN.replace("\n", " \n"),
        f"```csv\n{CLEAN}```\n",
        "topic;start_date\nAlgebra;Monday\nSets, maps;Friday\n;\n;\n",
        "sep=:\ntopic:start_date\nAlgebra:Monday\nSets, maps:Friday",
        "Term report, by topic\n\nDAY \tRemarks\tSubject\nMonday\tok\tAlgebra\n  \nFriday\t\tSets, maps\n",
        'Project, Subject, Start Date\nx, Algebra, Monday\ny, "Sets, maps", Friday\n',
        'topic,day\nAlgebra,Monday\ntopic,day\n"Sets, maps",Friday\n',
        '[{"Topic": "Algebra", "day": "Monday"}, {"day": "Friday", "topic": " Sets, maps", "x": []}]',
        '{"topic": "Algebra", "day": "Monday"}\n\n{"topic": "Sets, maps", "day": "Friday"}\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert [(row.text("topic"), row.text("start_date"), row.text("note")) for row in read(content)] == [
        ("Algebra", "Monday", ""),
        ("Sets, maps", "Friday", ""),
    ]


def test_rows_know_their_first_line(read):
    rows = read('Title\n\ntopic,day\n"two\nlines",Monday\n\nlast,Friday\n')
    assert [(row.place, row.text("topic")) for row in rows] == [("line 4", "two\nlines"), ("line 7", "last")]
    assert str(rows[1].error("no such day")).endswith("table.csv, line 7: no such day.")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("topic,hours\nAlgebra,2\n", "needs a header row with these columns: 'start_date' or 'day'"),
        ("topic,day\nSets, maps,Friday\n", "line 2: more values than the header"),
        ('topic,day\n"Algebra,Monday\nSets,Friday\n', "line 2: not valid CSV"),
        ("topic,day,Topic\na,b,c\n", "two columns named 'topic'"),
        ('{"topic": "a", "day": "b"}\n{"topic": "a",}', "line 2: not valid JSON"),
        ('[{"topic": "a", "day": "b"}, {"topic": "a"}]', "record 2: missing 'start_date'"),
        ('[["a", "b"]]', "record 1: expected an object"),
        ('{"topic": "a", "topic": "b"}', "'topic' twice"),
        pytest.param("[" * 100_000, "too deeply nested", id="nested"),
        (b"PK\x03\x04\x14\x00", "Save it as CSV"),
        pytest.param(bytes(range(256)) * 8, "not a text file", id="binary"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_list_is_not_read_as_text(read):
    (row,) = read('[{"topic": ["a", "b"], "day": 3}]')
    assert (row.values["topic"], row.text("start_date")) == (["a", "b"], "3")
    with pytest.raises(InputError, match="record 1: topic must be one value"):
        row.text("topic")


def test_limits_and_missing_files(read, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 1)
    with pytest.raises(InputError, match="limit of 1 rows"):
        read(CLEAN)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read_text(tmp_path / "table.csv", max_bytes=10)
    with pytest.raises(InputError, match="No such file"):
        read_text(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("€5 déjà vu", "utf-8"), ("£20", "cp1252"), ("mañana", "cp1252"), ("Алгебра и геометрия", "cp1251")],
)
def test_a_few_letters_outside_ascii_are_read_right(read, words, encoding):
    rows = read(f"topic,day\nI was charged twice,Monday\n{words},Friday\n".encode(encoding))
    assert rows[1].text("topic") == words

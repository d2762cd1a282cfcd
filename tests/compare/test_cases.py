import pytest

from handrail import InputError
from handrail.compare import Case, compare, read_cases


def test_a_spreadsheets_spellings_change_no_result(tmp_path, flow):
    (path := tmp_path / "cases.csv").write_text(
        "Sums\nInput;Answer;Category\n1;2.0;Small.\n;;\n2; 4 ;small\n"
    )
    overall, small = compare([flow()], path).summaries
    assert (overall.correct, small.kind, small.runs) == (2, "small", 2)


def test_json_lines_keep_any_expected_value(tmp_path):
    (path := tmp_path / "cases.jsonl").write_text('{"task": "a\\u00a0b", "expected": {"n": [1]}, "id": 7}')
    assert read_cases(path) == [Case("a b", {"n": [1]}, id="7")]


@pytest.mark.parametrize(("text", "message"), [("task\nhi\n", "'expected'"), ("task,expected\n", "no cases")])
def test_a_file_without_cases_says_what_it_lacks(tmp_path, text, message):
    (path := tmp_path / "cases.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_cases(path)

"""Syllabus files, as text and as PDF."""

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from handrail import InputError
from handrail.apps.study.syllabus import read_syllabus


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.md",
            "# Biology\n## Grading\n- Exam 60%\n- Labs 40%\n## Topics\n1. **Cells**\n   - walls\n2. Genes - 90 min\n",
        ),
        (
            "a.txt",
            "Biology\nOffice hours: Monday.\nWeek 1: Cells\n- read pages 1-9\nWeek 2: Genes (1.5 hours)\n",
        ),
        ("a.md", "# Biology\n## Cells\nSome prose.\n## Genes (1.5h)\nMore prose.\n## Attendance\nCome.\n"),
        ("a.txt", "Cells\nGenes, 1.5h\n"),
        ("a.txt", "Biology\nGrading\n- Exam 60%\n- Labs 40%\nCourse topics\n- Cells\n- Genes (1.5h)\n"),
        ("a.txt", "Biology\nWelcome.\nWeek 1\nCells\nWeek 2:\nGenes (1.5h)\n"),
        (
            "a.md",
            "# Biology\n## Schedule\n| Week | Topic |\n|---|---|\n| 1 | Cells |\n| 2 | Genes | 1.5h |\n",
        ),
        ("a.csv", "Week;Topic;Hours\n1;Cells;\n2;Genes;1,5\n"),
    ],
)
def test_a_syllabus_gives_its_units(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    tasks = read_syllabus(tmp_path / name).tasks
    assert [(task.task_title[-5:], task.estimated_hours) for task in tasks] == [("Cells", 2), ("Genes", 1.5)]


def test_a_syllabus_in_prose_is_left_to_the_model_and_a_broken_one_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("This course covers cells and genes. " * 500)
    assert read_syllabus(tmp_path / "a.txt").startswith("This course covers")
    (tmp_path / "a.pdf").write_text("not a PDF")
    with pytest.raises(InputError, match="not a PDF"):
        read_syllabus(tmp_path / "a.pdf")


def test_house_rules_do_not_crowd_the_subject_out_of_long_prose(tmp_path):
    rules = "Late work loses a grade. Attendance is required. " * 100
    (tmp_path / "a.txt").write_text(f"Biology 101. {rules} We study cells and genes.")
    assert read_syllabus(tmp_path / "a.txt") == "Biology 101. We study cells and genes."


def test_a_bare_list_keeps_a_unit_that_reads_like_a_heading(tmp_path):
    units = ["Loops", "Modules", "Classes", "Files", "References"]
    (tmp_path / "a.txt").write_text("\n".join(units))
    assert [task.task_title for task in read_syllabus(tmp_path / "a.txt").tasks] == units


def write_pdf(path, lines, password=None):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, content = PdfWriter(), StreamObject()
    page = writer.add_blank_page(595, 842)
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F1=font))
    shown = " ".join(f"<{line.encode().hex()}> Tj T*" for line in lines)
    content.set_data(f"BT /F1 10 Tf 14 TL 50 800 Td {shown} ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(path)
    return path


@pytest.mark.parametrize("mark", ["{}. ", "{} ", "- ", "", "Week {}: "])
def test_a_pdf_gives_its_units_whole(tmp_path, mark):
    start, end = "Diffusion, osmosis and the other ways in which molecules cross", "the membranes of cells"
    lines = ["Biology", "Grading", "- Exam 60%", "- Labs 40%", "Topics"]
    lines += [mark.format(1) + start, end, mark.format(2) + "Genes", "Attendance", "Come to class.", "1"]
    plan = read_syllabus(write_pdf(tmp_path / "a.pdf", lines))
    assert plan.topic_name == "Biology"
    assert [task.task_title.split(": ")[-1] for task in plan.tasks] == [f"{start} {end}", "Genes"]


@pytest.mark.parametrize(("lines", "password", "why"), [([], None, "OCR"), (["Cells"], "x", "password")])
def test_a_pdf_that_gives_no_text_says_why(tmp_path, lines, password, why):
    with pytest.raises(InputError, match=why):
        read_syllabus(write_pdf(tmp_path / "a.pdf", lines, password))


def test_a_subject_that_begins_like_a_house_rule_is_kept(tmp_path):
    (tmp_path / "a.txt").write_text("Linguistics. " + "No phones. " * 200 + "We study phonetics.")
    assert read_syllabus(tmp_path / "a.txt") == "Linguistics. We study phonetics."


def test_the_text_under_a_long_heading_stays_out_of_its_title(tmp_path):
    long = "Introduction to the theory of vector spaces over arbitrary fields"
    (tmp_path / "a.md").write_text(f"# Course\n## {long}\nwe cover bases.\n## Maps\nText.\n")
    assert [task.task_title for task in read_syllabus(tmp_path / "a.md").tasks] == [long, "Maps"]

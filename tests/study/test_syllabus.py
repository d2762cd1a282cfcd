"""Finding the schedule in a syllabus, whatever its format."""

from datetime import date

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject
from study.samples import after

from handrail import InputError
from handrail.apps.study.settings import Settings
from handrail.apps.study.syllabus import read_syllabus

TODAY = date(2026, 12, 25)


def items_of(path, text=None):
    if text is not None:
        path.write_text(text)
    return read_syllabus(path, TODAY).goal.items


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
    assert [(item.title, item.hours) for item in items_of(tmp_path / name, text)] == [
        ("Cells", 2),
        ("Genes", 1.5),
    ]


HOUSE_RULES = "# Biology\n- Office: Room 12\n- Email: staff@example.test\n"
HOUSE_RULES += "## Grading\n| Item | Weight |\n|-|-|\n| Labs | 40% |\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"{HOUSE_RULES}## Weekly Schedule\n### Week One: Cells\n- Read it\n### Week Two: Genes\n- Read more"),
        ("a.md", f"{HOUSE_RULES}\nThe topics that we cover are:\n- Cells\n- Genes\n## Books\n- A book\n- Another"),
        ("a.md", f"{HOUSE_RULES}## Plan\n| # | Reading | Theme |\n|-|-|-|\n| 1 | Ch. 1 | Cells |\n"
                 "| 2 | | Cells (continued) |\n| 3 | | Spring break |\n| 4 | Ch. 2 | Genes |"),
        ("a.md", "# 1 Biology\n## 2 Content\n### 2.1 Week 1\nCells\n### 2.2 Week 2\nGenes"),
        ("a.md", "| | Tuesday | Thursday |\n|-|-|-|\n| Week 1 | | Cells |\n| Week 2 | Genes | Holiday |"),
        ("a.md", "- Week 1: Cells 3\n- Week 2: Genes 4\n\n## Week 1: Cells\nWalls.\n## Week 2: Genes\nDNA."),
        ("a.txt", "Topics:\n1. Cells . . . . . . Week 1\n2. No class, the lecturer is away\n3. Genes ........ Week 3"),
        ("a.html", "<style>/*\n * Theme 2\n * Free\n */</style><h2>Plan</h2><ul><li>Week 1: Cells<li>Week 2: Genes"),
        ("a.txt", "BIO 101\nOffice hours: Monday 10:00\n\nUNIT-I Cells\nWalls and more.\nUNIT-II Genes\nDNA and more."),
    ],
)  # fmt: skip
def test_the_house_rules_are_no_tasks(tmp_path, name, text):
    assert [item.title for item in items_of(tmp_path / name, text)] == ["Cells", "Genes"]


def test_a_schedule_keeps_its_dates_and_its_assessments(tmp_path):
    text = """Algorithms
Week 1 (11 January 2027): Sorting
Week 2 (18 January 2027): Graphs (report due 20 January)
Week 3 (25 January 2027): Reading week, no class
Weeks 4-6 (1 February 2027): Dynamic programming
Week 7 (22 February 2027): Final exam"""
    assert [
        (item.title, item.hours, str(item.due), item.is_exam) for item in items_of(tmp_path / "a.txt", text)
    ] == [
        ("Sorting", 2, "2027-01-11", False),
        ("Graphs", 2, "2027-01-18", False),
        ("Report", 4, "2027-01-20", False),
        ("Dynamic programming", 6, "2027-02-01", False),
        ("Final exam", 4, "2027-02-22", True),
    ]


@pytest.mark.parametrize(
    ("term", "first", "second", "due"),
    [
        ("", "Jan 11 - 17", "Jan 18 - 24", ["2027-01-17", "2027-01-24"]),
        ("", "4-Sep", "11-Dec", ["2026-09-04", "2026-12-11"]),
        ("Spring 2019", "1/2", "1/9", ["2019-01-02", "2019-01-09"]),
        ("Spring 2019", "1/2", "8/2", ["2019-02-01", "2019-02-08"]),
        ("Autumn 2026", "14 Dec", "4 Jan", ["2026-12-14", "2027-01-04"]),
        ("", "Tuesday, January 10", "Thursday, January 12", ["2023-01-10", "2023-01-12"]),
    ],
)
def test_the_year_and_the_order_of_dates_come_from_the_whole_file(tmp_path, term, first, second, due):
    text = f"# Biology {term}\n| Date | Topic |\n|-|-|\n| {first} | Cells |\n| {second} | Genes |"
    assert [str(item.due) for item in items_of(tmp_path / "a.md", text)] == due


def facts_of(path, text):
    return [(item.title, item.hours, str(item.due)) for item in items_of(path, text)]


DATED = [("Cells", 3, "2027-01-11"), ("Genes", 1.5, "2027-01-18")]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("46398", "46405"),
        ("46398.375", "46405.375"),
        ("2027-01-11T09:00:00", "2027-01-18T09:00:00Z"),
        ("20270111", "20270118"),
        ("2027.01.11", "2027.01.18"),
        ("11.01.27", "18.01.27"),
    ],
)
def test_a_column_of_dates_is_read_as_a_program_saved_it(tmp_path, first, second):
    assert facts_of(tmp_path / "a.csv", f"Date,Topic,Hours\n{first},Cells,3\n{second},Genes,1.5") == DATED
    assert facts_of(tmp_path / "a.csv", f"Date,Topic,Hours\n{first},Cells,3") == DATED[:1]


@pytest.mark.parametrize(
    "header",
    [
        "When,When,Content,Content\nWeek,Date,Topic,Hours",
        "Week,Class,Lecture,Study\nnumber,date,topic,hours",
        "Week,Date,Topic,Hours\n(no.),(yyyy-mm-dd),(short title),(h)",
        "Week,Date,Topic,Hours\nNo.,Day,Name,Estimate",
    ],
)
def test_the_second_row_of_a_header_is_no_task(tmp_path, header):
    assert facts_of(tmp_path / "a.csv", f"{header}\n1,2027-01-11,Cells,3\n2,2027-01-18,Genes,1.5") == DATED


def test_a_first_unit_without_a_date_is_no_header(tmp_path):
    text = "Date,Kind,Topic\nTBD,Lecture,Welcome\n11 Jan,Lecture,Cells\n18 Jan,Lab,Genes\n25 Jan,Lab,DNA"
    assert [item.title for item in items_of(tmp_path / "a.csv", text)] == ["Welcome", "Cells", "Genes", "DNA"]


def test_a_plain_table_may_have_a_row_of_units_and_a_title_of_two_lines(tmp_path):
    text = 'Topic,Hours\n(name),(h)\n"Cell\nwalls",3\nGenes,1'
    assert facts_of(tmp_path / "a.csv", text) == [("Cell walls", 3, "None"), ("Genes", 1, "None")]


def test_an_exam_takes_the_hours_of_its_own_row(tmp_path):
    text = "Date,Topic,Hours\n2027-01-11,Cells,3\n2027-01-18,Genes,1.5\n2027-01-25,Final exam,9"
    assert facts_of(tmp_path / "a.csv", text) == [*DATED, ("Final exam", 9, "2027-01-25")]


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("Code,Topic\n46398,Cells\n46405,Genes", "Column 1 may hold a spreadsheet's dates"),
        ("Date,Topic\n2027-01-11,Cells\n2027-02-30,Genes", "'2027-02-30' cannot be read as a date"),
        ("Week,Topic,Hours\n1,Cells,3\n2,Genes,lots", "'lots' is not a length of time"),
    ],
)
def test_a_cell_that_is_not_read_is_named(tmp_path, text, doubt):
    (tmp_path / "a.csv").write_text(text)
    read = read_syllabus(tmp_path / "a.csv", TODAY)
    assert [doubt in one for one in read.doubts] == [True]
    assert (read.goal.items[1].hours, read.goal.items[1].due) == (2, None)


def plan_from(desk, path, **settings):
    read = read_syllabus(path, date.today())
    return desk.execute(
        Settings(syllabus=read.goal, excerpt=read.excerpt, **settings).context_for("Plan this syllabus.")
    )


def test_dates_to_come_are_kept_and_a_past_terms_are_spread_up_to_the_deadline(team, tmp_path):
    for name, days in (("next.csv", (20, 27, 30)), ("past.csv", (-300, -293, -290))):
        rows = zip(map(after, days), ("Cells", "Genes", "Final exam"), strict=True)
        (tmp_path / name).write_text("Date,Topic\n" + "".join(f"{day},{topic}\n" for day, topic in rows))
    desk, _ = team()
    plan = plan_from(desk, tmp_path / "next.csv").output
    assert [task["due"] for task in plan["tasks"]] == [str(after(days)) for days in (20, 27, 30)]
    assert plan["sessions"][-1]["date"] == str(after(29))
    plan = plan_from(desk, tmp_path / "past.csv", deadline=after(9)).output
    assert "dates have passed, so those tasks are spread" in plan["text"]
    assert (plan["sessions"][0]["date"], plan["tasks"][-1]["due"]) == (str(after(0)), str(after(9)))


def test_without_a_schedule_it_says_so_and_asks(team, tmp_path):
    (tmp_path / "a.md").write_text(f"{HOUSE_RULES}## Attendance\n- Come to class\n- Bring a pen\n")
    desk, model = team()
    model.small = True
    run = plan_from(desk, tmp_path / "a.md")
    assert "no schedule" in run.waiting_for[0].question
    run = desk.answer(run.waiting_for[0].id, "cells, genes")
    assert ([write.arguments["title"] for write in run.writes], model.calls) == (["cells", "genes"], [])


def test_a_larger_model_may_find_topics_in_prose_but_cannot_invent_one(team, tmp_path):
    (tmp_path / "a.txt").write_text("We begin with cell walls, and go on to gene expression. Come to class.")
    desk, _ = team({"topics": ["Cell walls", "Evolution", "Gene expression"]})
    assert [write.arguments["title"] for write in plan_from(desk, tmp_path / "a.txt").writes] == [
        "Cell walls",
        "Gene expression",
    ]


def test_a_broken_file_or_estimate_is_refused(tmp_path):
    for name, text, why in (
        ("a.pdf", "words", "not a PDF"),
        ("a.csv", "topic,hours\nCells,2\nGenes,lots\nDNA,3", "line 3"),
    ):
        with pytest.raises(InputError, match=why):
            items_of(tmp_path / name, text)


def test_a_bare_list_keeps_a_unit_that_reads_like_a_heading(tmp_path):
    units = ["Loops", "Modules", "Classes", "Files", "References"]
    (tmp_path / "a.txt").write_text("\n".join(units))
    assert [item.title for item in items_of(tmp_path / "a.txt")] == units


def write_pdf(path, lines, password=None, rules=()):
    """A tab begins the next column."""

    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, content = PdfWriter(), StreamObject()
    page = writer.add_blank_page(595, 842)
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F1=font))
    cells = (
        f"BT /F1 10 Tf {50 + 130 * column} {700 - 14 * row} Td <{cell.encode().hex()}> Tj ET"
        for row, line in enumerate(lines)
        for column, cell in enumerate(line.split("\t"))
    )
    content.set_data(" ".join([*cells, *(f"{rule} l S" for rule in rules)]).encode())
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
    goal = read_syllabus(write_pdf(tmp_path / "a.pdf", lines), TODAY).goal
    assert (goal.name, [item.title for item in goal.items]) == ("Biology", [f"{start} {end}", "Genes"])


@pytest.mark.parametrize("is_ruled", [False, True])
def test_a_pdfs_table_keeps_its_columns_and_its_wrapped_cells(tmp_path, is_ruled):
    lines = [
        "Date\tTopic\tReading",
        "Jan 11\tCell walls and\tChapter 1",
        "\tmembranes",
        "Jan 18\tGenes\tChapter 2",
    ]
    across = [f"45 {y} m 440 {y}" for y in (710, 696, 668, 654)]
    down = [f"{x} 710 m {x} 654" for x in (45, 175, 305, 440)]
    items = items_of(write_pdf(tmp_path / "a.pdf", lines, rules=across + down if is_ruled else ()))
    assert [(item.title, str(item.due)) for item in items] == [
        ("Cell walls and membranes", "2027-01-11"),
        ("Genes", "2027-01-18"),
    ]


@pytest.mark.parametrize(("lines", "password", "why"), [([], None, "OCR"), (["Cells"], "x", "password")])
def test_a_pdf_that_gives_no_text_says_why(tmp_path, lines, password, why):
    with pytest.raises(InputError, match=why):
        items_of(write_pdf(tmp_path / "a.pdf", lines, password))


def test_the_text_under_a_long_heading_stays_out_of_its_title(tmp_path):
    long = "Introduction to the theory of vector spaces over arbitrary fields"
    (tmp_path / "a.md").write_text(f"# Course\n## {long}\nwe cover bases.\n## Maps\nText.\n")
    assert [item.title for item in items_of(tmp_path / "a.md")] == [long, "Maps"]

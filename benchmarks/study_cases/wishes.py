"""Changes to a plan and first requests, each with what it should do. Model-written and model-labelled.

A change is made to the plan of `SYLLABUS`, which is due in 28 days. Whatever a label leaves out must stay as it was.
"""

from datetime import date, timedelta

TODAY = date.today()
MON, TUE, WED, THU, FRI, SAT, SUN = range(7)
SYLLABUS = {
    "Cell structure": 4,
    "Enzymes": 3,
    "Photosynthesis": 8,
    "Genetics": 5,
    "Evolution": 2,
    "Past papers": 6,
}
DEADLINE = TODAY + timedelta(28)


def after(days):
    return TODAY + timedelta(days)


def coming(weekday):
    return after((weekday - TODAY.weekday()) % 7 or 7)


def uk(days):
    return f"{after(days).day} {after(days):%B}"


def us(days):
    return f"{after(days):%b} {after(days).day}"


def nth(days):
    day = after(days).day
    return f"{day}{'th' if 10 < day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"


def between(first, last):
    return [after(days) for days in range(first, last + 1)]


NEXT_WEEK = between(7 - TODAY.weekday(), 13 - TODAY.weekday())
ALL_LESS, ALL_MORE = dict.fromkeys(SYLLABUS, "less"), dict.fromkeys(SYLLABUS, "more")

DEVELOPMENT = [
    ("I can't study on weekends", {"days_off": [SAT, SUN]}),
    ("keep my Fridays free please", {"days_off": [FRI]}),
    ("I work at the cafe every Tuesday and Thursday so those are out", {"days_off": [TUE, THU]}),
    ("I'm only free Mondays, Wednesdays and Saturdays", {"days_off": [TUE, THU, FRI, SUN]}),
    ("monday to friday only", {"days_off": [SAT, SUN]}),
    ("Sunday is family day", {"days_off": [SUN]}),
    (f"I'm away from {uk(8)} to {uk(12)}", {"away": between(8, 12)}),
    (f"skiing trip {us(10)} - {us(14)}, no books", {"away": between(10, 14)}),
    ("I'm at my grandma's all next week", {"away": NEXT_WEEK}),
    ("can't do tomorrow", {"away": [after(1)]}),
    (f"it's my birthday on {uk(9)}, leave that day empty", {"away": [after(9)]}),
    ("I'd rather begin on Monday", {"start": coming(MON)}),
    (f"nothing before {uk(6)}", {"start": after(6)}),
    ("I can only manage 90 minutes a day", {"pace": 1.5}),
    ("two hours max per day", {"pace": 2}),
    ("bump the daily limit to 4 hours", {"pace": 4}),
    (f"the exam got moved to {uk(35)}", {"deadline": after(35)}),
    ("turns out it's three days earlier", {"deadline": after(25)}),
    ("I got a two week extension", {"deadline": after(42)}),
    ("move enzymes to Monday", {"due": {"Enzymes": coming(MON)}}),
    (f"can I do genetics on the {nth(12)} instead", {"due": {"Genetics": after(12)}}),
    ("do evolution first", {"order": ["Evolution", "Cell structure"]}),
    ("put genetics before enzymes", {"order": ["Genetics", "Enzymes"]}),
    ("split photosynthesis into smaller sessions", {"split": "Photosynthesis"}),
    ("break the past papers up into 3 parts", {"split": "Past papers"}),
    ("add 2 hours of ecology", {"add": ("ecology", 2)}),
    ("we also have to know the nervous system", {"add": ("nervous system", None)}),
    ("get rid of task 2", {"drop": ["Enzymes"]}),
    ("evolution isn't on the exam", {"drop": ["Evolution"]}),
    ("I've done cell structure already", {"drop": ["Cell structure"]}),
    ("enzymes will only take me 45 minutes", {"hours": {"Enzymes": 0.75}}),
    ("give genetics two more hours", {"hours": {"Genetics": 7}}),
    ("I'm really weak at genetics", {"hours": {"Genetics": "more"}}),
    ("this is way more than I can handle", {"hours": ALL_LESS}),
    ("push me harder", {"hours": ALL_MORE}),
    ("no Sundays, and drop evolution", {"days_off": [SUN], "drop": ["Evolution"]}),
    ("don't drop genetics", {"asks": True}),
    ("hmm I don't love it", {"asks": True}),
    ("drop thermodynamics", {"asks": True}),
    (f"Chemistry on {uk(18)} and economics on {uk(21)}", {"goals": [after(18), after(21)]}),
    (f"Latin exam on {uk(20)}, I can't do weekends", {"goals": [after(20)], "days_off": [SAT, SUN]}),
    (f"3,000-word essay on the Cold War due two days before {us(22)}", {"goals": [after(20)], "essay": True}),
    ("Tengo un examen de química el doce de enero", {"asks": True, "is_request": True}),
]

FIRST_HELD_OUT = [
    ("Saturdays are no good for me, I have a job", {"days_off": [SAT]}),
    ("could we leave wednesdays and sundays empty", {"days_off": [WED, SUN]}),
    ("I only want to work on weekdays", {"days_off": [SAT, SUN]}),
    ("got swim training thursdays so cant revise then", {"days_off": [THU]}),
    (f"We're visiting my cousins between {uk(5)} and {uk(9)}", {"away": between(5, 9)}),
    (f"block out {us(15)} through {us(17)}, school trip", {"away": between(15, 17)}),
    (f"I have a wedding to go to on the {nth(11)}", {"away": [after(11)]}),
    ("Down with flu, so nothing for the next 3 days", {"away": between(1, 2), "or_also": [after(0), after(3)]}),
    ("let's not kick this off until Wednesday", {"start": coming(WED)}),
    (f"First day should be {uk(4)}", {"start": after(4)}),
    ("realistically I've got an hour and a half each evening", {"pace": 1.5}),
    ("cap it at 2h/day", {"pace": 2}),
    (f"Teacher postponed the test, it's now {us(33)}", {"deadline": after(33)}),
    ("I need everything wrapped up in three weeks", {"deadline": after(21)}),
    ("can you extend the whole thing by 5 days", {"deadline": after(33)}),
    ("I'd like to tackle evolution on Tuesday", {"due": {"Evolution": coming(TUE)}}),
    (f"shift number 2 to {uk(16)}", {"due": {"Enzymes": after(16)}}),
    ("save cell structure for the very end", {"order": ["Past papers", "Cell structure"]}),
    ("8 hours of photosynthesis is a slog, chop it into shorter chunks", {"split": "Photosynthesis"}),
    ("Divide genetics in two", {"split": "Genetics"}),
    ("You forgot respiration", {"add": ("respiration", None)}),
    ("throw in a flashcard review, about 90 min", {"add": ("flashcard", 1.5)}),
    ("scrap the past papers", {"drop": ["Past papers"]}),
    ("We aren't being tested on enzymes or evolution", {"drop": ["Enzymes", "Evolution"]}),
    ("bin the third one", {"drop": ["Photosynthesis"]}),
    ("Genetics is more like 7 hours of work", {"hours": {"Genetics": 7}}),
    ("knock an hour off cell structure", {"hours": {"Cell structure": 3}}),
    ("I'd burn out doing all that, go easier on me", {"hours": ALL_LESS}),
    ("I can take on a lot more than this", {"hours": ALL_MORE}),
    ("take out enzymes and I'm never around on Fridays", {"drop": ["Enzymes"], "days_off": [FRI]}),
    ("whatever you do, keep photosynthesis", {"asks": True}),
    ("my brother thinks it looks odd", {"asks": True}),
    (f"I've got French on {uk(14)} and a history exam on {uk(19)}", {"goals": [after(14), after(19)]}),
    ("stats quiz in 6 days, anatomy final in 3 weeks", {"goals": [after(6), after(21)]}),
    (
        f"Physics test {us(17)}. Only 1 hour a day and never on Sundays.",
        {"goals": [after(17)], "pace": 1, "days_off": [SUN]},
    ),
    (
        f"Help me revise microeconomics for {uk(25)}, I'm on holiday {uk(7)} to {uk(11)}",
        {"goals": [after(25)], "away": between(7, 11)},
    ),
    (f"learn SQL by {uk(30)} starting next Monday", {"goals": [after(30)], "start": coming(MON)}),
    ("I owe my tutor 2000 words on Macbeth's ambition in 12 days", {"goals": [after(12)], "essay": True}),
    (f"be ready for my driving theory a week before {uk(27)}", {"goals": [after(20)]}),
    ("Ich habe in zwei Wochen eine Prüfung in Biologie", {"asks": True, "is_request": True}),
]  # fmt: skip

HELD_OUT = [
    ("I'm on the late shift Wednesdays, so leave those", {"days_off": [WED]}),
    ("nothing at weekends, I coach my brother's team", {"days_off": [SAT, SUN]}),
    ("Tuesdays and Fridays are a write-off", {"days_off": [TUE, FRI]}),
    ("The library is only open to me Mon to Thu, so just those days", {"days_off": [FRI, SAT, SUN]}),
    (f"{uk(9)} to {uk(13)} I'll be hiking with no signal", {"away": between(9, 13)}),
    (f"Jury duty on {us(12)}, can't study that day", {"away": [after(12)]}),
    ("my partner is visiting next week so I'd like it free", {"away": NEXT_WEEK}),
    (f"I'm at a festival from the {nth(14)} to the {nth(16)}", {"away": between(14, 16)}),
    (f"My notes are at school, so I can't begin before {uk(7)}", {"start": after(7)}),
    ("have it start on Tuesday", {"start": coming(TUE)}),
    ("75 minutes a day is about all I can give it", {"pace": 1.25}),
    ("happy to do up to five hours daily", {"pace": 5}),
    (f"Correction: the paper is sat on {uk(24)}", {"deadline": after(24)}),
    ("The school has delayed the exam by a fortnight", {"deadline": after(42)}),
    ("I want to be through it four days sooner", {"deadline": after(24)}),
    (f"Could genetics land on {us(8)}?", {"due": {"Genetics": after(8)}}),
    ("stick task 5 on Saturday", {"due": {"Evolution": coming(SAT)}}),
    ("I want to begin with past papers", {"order": ["Past papers", "Cell structure"]}),
    ("Photosynthesis in half-hour sittings would suit me better", {"split": "Photosynthesis"}),
    ("turn past papers into three separate tasks", {"split": "Past papers"}),
    ("Immunology needs to be in there too", {"add": ("immunology", None)}),
    ("add a lab write-up, 3h", {"add": ("lab write-up", 3)}),
    ("The teacher says enzymes won't be examined", {"drop": ["Enzymes"]}),
    ("delete tasks 4 and 5", {"drop": ["Genetics", "Evolution"]}),
    ("I can do without cell structure", {"drop": ["Cell structure"]}),
    ("Budget six hours for enzymes", {"hours": {"Enzymes": 6}}),
    ("photosynthesis could lose 3 hours", {"hours": {"Photosynthesis": 5}}),
    ("evolution is where I lose most marks, give it more time", {"hours": {"Evolution": "more"}}),
    ("No way can I get through that much", {"hours": ALL_LESS}),
    ("Feels too light, I'm aiming for top marks", {"hours": ALL_MORE}),
    ("make genetics 3 hours and keep Mondays clear", {"hours": {"Genetics": 3}, "days_off": [MON]}),
    ("I would never skip past papers", {"asks": True}),
    ("eh, could be nicer", {"asks": True}),
    (f"Anatomy practical {us(11)}, pharmacology written exam {us(20)}", {"goals": [after(11), after(20)]}),
    (f"two tests coming: geometry on {uk(10)}, then Latin on the {nth(13)}", {"goals": [after(10), after(13)]}),
    (f"Sociology final {uk(22)}. I waitress Fridays and Saturdays.", {"goals": [after(22)], "days_off": [FRI, SAT]}),
    (
        f"accounting exam in a month's time, well, on {uk(31)}; I'm abroad {uk(3)} to {uk(6)}",
        {"goals": [after(31)], "away": between(3, 6)},
    ),
    (f"2,500 word report on coastal erosion, hand in by {uk(15)}", {"goals": [after(15)], "essay": True}),
    (f"Get through linear regression three days before {us(19)}, 45 mins a day", {"goals": [after(16)], "pace": 0.75}),
    ("Mon partiel de droit est dans dix jours", {"asks": True, "is_request": True}),
]  # fmt: skip

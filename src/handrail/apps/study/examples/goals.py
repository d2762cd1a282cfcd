"""What students ask a plan for: an exam, a piece of writing, or something to learn. Times are in fixed words."""

EXAMPLES = {
    "exam": """
        I have a poetry exam on 3 March | poetry test Monday | poetry 3 March | poetry 3 to 9 March
        help me prepare for my poetry exam | poetry on 3 March | my poetry final is in 3 days
        I need to study for a poetry quiz | more poetry tests are coming up | I have a chemistry exam on 3 March
        my statistics midterm is in 3 days | biology test Monday | prepare me for my physics final
        help me revise for A-level history | economics quiz 3 March | geography on 3 March | French on Monday
        I sit my accounting paper on 3 March | study for the SAT | my nursing boards are in 3 days
        I have a retake in linguistics | get me ready for the bar exam by 3 March
        make a new plan for my sociology exams | another test is coming up, in psychology | my oral is on Monday
        I also have a law exam on 3 March | new plan for my philosophy mock | I have a job interview on Monday
        AWS certification on 3 March | I need to pass IELTS | cram for a literature test
        I've got music theory on Monday | plan my revision for the maths exam 3 to 9 March
        there is a Spanish assessment in 3 days | I need to prepare for my astronomy exam 3 March
        now plan for politics, the exam is on 3 March
    """,
    "writing": """
        I have to write an essay on climate policy by 3 March | a 1500-word essay due Monday
        history essay in 3 days | my term paper is due on 3 March | help me write my dissertation
        lab report due Monday | I need to hand in a book report | plan my thesis chapter
        a ten page research paper on migration by 3 March | write a literature review about sleep
        coursework write-up due in 3 days | my personal statement for university
        I must submit an article on Plato by Monday | get my case study written
        a short story for creative writing class | 5000 words about the French Revolution
        draft my research proposal by 3 March | an argumentative piece on voting
        I also have an essay due on 3 March | finish my philosophy paper by Monday
        reflective report for my placement
    """,
    "learning": """
        I want to learn poetry | help me study poetry | make a plan for poetry | poetry by Monday
        teach me poetry | learn poetry 3 to 9 March | a 3 days plan for poetry
        I need to learn poetry by 3 March | learn poetry in 3 days | plan poetry for me | I need to study poetry
        I want to learn Japanese in 3 days | teach me JavaScript | help me get better at trigonometry by Monday
        make me a study plan for machine learning | learn guitar by 3 March
        I'd like to understand quantum mechanics | physics by Friday | get me up to speed on databases
        plan my reading of Hamlet | astronomy basics | brush up on calculus before 3 March
        a crash course in statistics | now I want to study Portuguese | plan this syllabus
        start a new plan for drawing | I need to finish a programming project by 3 March
        work through a textbook on logic | practise piano for 3 days | I need to write a compiler in C
        prepare a presentation on volcanoes for Monday | get through five chapters of anatomy by 3 March
        make another plan, for German | I need a schedule for learning chess | help with differential equations
        learn poetry Monday to Friday
    """,
    "foreign": """
        necesito estudiar para mi prueba de historia la próxima semana | quiero aprender física en tres semanas
        ayúdame a preparar el parcial de matemáticas para el viernes | j'ai un contrôle de maths lundi prochain
        je dois réviser la chimie avant le trois mars | aide-moi à préparer mon examen de droit
        ich muss bis Freitag für die Klausur lernen | erstelle mir einen Lernplan für Mathe
        devo studiare per l'esame di storia tra dieci giorni | ho una verifica di latino domani
        tenho prova de cálculo na semana que vem | preciso estudar para o vestibular até março
        ik heb volgende week een toets wiskunde | jutro mam egzamin z fizyki | yarın kimya sınavım var
        у меня экзамен по химии через неделю | 我下周有数学考试 | 来週数学の試験があります
        لدي امتحان الأسبوع القادم | saya ada ujian matematika minggu depan | mera agle hafte physics ka exam hai
    """,  # noqa: RUF001
}

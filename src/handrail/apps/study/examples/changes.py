"""What students say about a plan that they have.

Times are in fixed words. "Algebra" stands for any task of the plan, and "poetry" for any subject that it lacks.
"""

EXAMPLES = {
    "deadline": """
        do it all over the next 3 days | I've got 3 days | I need to be ready by 3 March
        I must be prepared for Monday | can we do it in 3 days | fit it all in 3 days
        the exam is on 3 March not 3 March | it has been postponed to 3 March | the exam is now on 3 March
        wrap up by 3 March | everything must be done within 3 days | the due date changed to 3 March
        by 3 March | by Monday | the deadline is 3 March | the exam is on 3 March | the exam is in 3 days
        it's due on Monday | change the deadline to 3 March | the test has been moved to Monday
        finish by 3 March | I have to be done by Monday | actually it's on 3 March | make it 3 March instead
        I have until 3 March | they rescheduled my exam for 3 March | the new date is 3 March
        extend it to 3 March | I only have 3 days | spread it over 3 days | the real due date is Monday
        I got the date wrong, it is 3 March | end on 3 March | get it all finished before 3 March
        the exam was brought forward to 3 March | push the deadline to Monday
        I want to complete the plan in 3 days | sorry I meant 3 March | hand-in is now 3 March
        by Monday instead
    """,
    "not_away": """
        I'm not away 3 to 9 March after all | I'm not away on 3 March | my trip 3 to 9 March is cancelled
        I can study on 3 March after all | I'm free again 3 to 9 March | I won't be away on Monday
        I'm no longer busy on 3 March | you can use 3 March now | I'm not going anywhere 3 to 9 March
        I'm not away Monday to Friday after all | my trip Monday to Friday is cancelled
    """,
    "later": """
        the exam has been pushed back 3 days | it was put back by 3 days | extend it by 3 days
        push it back 3 days | move everything 3 days later | the test is 3 days later than I thought
        lengthen the plan by 3 days | give me more time | I need more time | 3 days later
        push the deadline back 3 days | I need 3 more days | the exam was delayed by 3 days
        I have an extra 3 days | we were given an extension of 3 days | stretch it out for 3 days longer
        postpone everything 3 days | give me another 3 days | extend the deadline | add 3 days
        the deadline slipped by 3 days | can I have longer to finish | put it off for 3 days
    """,
    "earlier": """
        the exam was brought forward 3 days | move the deadline 3 days earlier | pull it in by 3 days
        3 days earlier | bring the deadline forward 3 days | the exam is 3 days sooner than I thought
        I want to finish 3 days early | I have 3 days less | cut 3 days off the schedule | finish sooner
        it was moved up by 3 days | be done 3 days ahead of time | shorten the plan by 3 days | end it earlier
    """,
    "move": """
        shift algebra to 3 March | I'll do algebra on Monday | let me work on algebra on 3 March
        switch algebra to Monday | save algebra for Monday | can I do algebra 3 March | move algebra to Monday
        do algebra on 3 March | algebra on Monday | put algebra on 3 March | reschedule algebra for Monday
        algebra is due on 3 March | I need algebra done by Monday | push algebra to 3 March
        can algebra be on Monday instead | I want to study algebra 3 March | postpone algebra until Monday
        bring algebra forward to 3 March | change the date of algebra to 3 March | finish algebra before Monday
        schedule algebra 3 to 9 March | algebra has to be handed in on Monday | leave algebra until 3 March
    """,
    "move_later": """
        push algebra back 3 days | do algebra 3 days later | delay algebra by 3 days
        postpone algebra for 3 days | I need 3 more days for algebra | algebra got an extension of 3 days
        move algebra later by 3 days
    """,
    "move_earlier": """
        do algebra 3 days earlier | bring algebra forward by 3 days | move algebra up 3 days
        algebra 3 days sooner | I want algebra finished 3 days early
    """,
    "first": """
        do algebra first | start with algebra | put algebra at the beginning | algebra should come first
        move algebra to the top | begin with algebra | get algebra out of the way first
        algebra before anything else | I'd like to open with algebra | move algebra to the front
    """,
    "last": """
        save algebra for last | algebra can wait until the end | push algebra to the end | do algebra last
        finish with algebra | put algebra at the end | algebra should come last | move algebra to the bottom
        leave algebra until last | algebra after everything else | end on algebra
    """,
    "reorder": """
        put algebra before algebra | do algebra after algebra | algebra should come before algebra
        move algebra after algebra | I want algebra ahead of algebra | algebra needs to go after algebra
    """,
    "swap": """
        swap algebra | switch algebra around | swap algebra with algebra | exchange the order of algebra
    """,
    "split": """
        chop algebra up | cut algebra up | algebra is too long, split it
        algebra is a lot in one go, break it up | divide algebra | divide algebra into smaller bits
        chunk algebra up | algebra in two halves | I can't face 2 hours of algebra at once, cut it into pieces
        slice algebra into short blocks | split algebra | split algebra into smaller sessions
        break algebra down | cut algebra into 3 parts | algebra in shorter sittings | spread algebra over 3 days
        do algebra in 2 hours blocks | split algebra in half | algebra is too big for one go
        make algebra bite-sized | break algebra into pieces | shorter sessions for algebra
        I can't do algebra all at once | make the sessions shorter | smaller sessions please
        sessions of 2 hours at most | separate algebra into two tasks | split algebra across several days
        I can only concentrate 2 hours at a time
    """,
    "add": """
        we also covered poetry | I need a task on poetry that takes 2 hours | I also want to go over poetry
        also need to revise poetry | my lecturer added poetry to the syllabus | you missed poetry
        we have to know poetry too | work in some poetry | I forgot to mention poetry
        please add a 2 hours poetry on 3 March | new task: poetry | I want poetry in there as well
        stick in poetry, around 2 hours | can we do poetry too | chuck in poetry | add another practice test
        put in a task for reading chapter 4 | include a day of revision | my teacher added poetry to the course
        add a review session | add another algebra | add a second algebra | add a task to review my notes
        add poetry | add a task on poetry | include poetry | also cover poetry | add 2 hours of poetry
        I also need to study poetry | put in some poetry | poetry is missing | can you fit in poetry on 3 March
        there should be a task for poetry | please add poetry for 2 hours | we need to learn poetry as well
        poetry is on the exam too | squeeze in poetry | what about poetry | I'd like a session on poetry too
        don't forget poetry | make room for 2 hours of poetry | you left out poetry
        insert a new task called poetry | add poetry at the end | the teacher said that poetry will also come up
        tack on 2 hours for poetry by Monday | plus poetry | add a mock exam | include a practice test
        add a final review | add an exam for practice | put poetry on the list | the plan needs poetry in it
        add poetry due 3 March | could you add a 2 hours poetry
    """,
    "no_such_task": """
        drop poetry | remove poetry | skip poetry | get rid of poetry | I already know poetry | no poetry
        I don't need poetry | poetry is not on the test | leave out poetry | take out poetry | delete poetry
        move poetry to Monday | push poetry to 3 March | split poetry into smaller sessions | break poetry down
        poetry takes 2 hours | make poetry 2 hours | do poetry first | put poetry at the end | less poetry
        give poetry 2 more hours | cut poetry by 2 hours | I have finished poetry | forget about poetry
    """,
    "drop": """
        I'm fine on algebra, skip it | I know algebra so take it out | algebra is pointless, remove it
        let's not do algebra | axe algebra | scratch algebra | cancel algebra | throw out algebra | omit algebra
        algebra isn't examined | we won't be assessed on algebra | I'm done with algebra | erase algebra
        strike algebra | dump algebra | eliminate algebra | I'm not doing algebra | I've mastered algebra
        drop algebra | remove algebra | delete algebra | skip algebra | get rid of algebra | leave out algebra
        I already know algebra | no algebra | no more algebra | I don't need algebra
        algebra is not on the test | take algebra off the list | forget about algebra | cut algebra
        without algebra | algebra was cancelled | I have finished algebra | we don't have to learn algebra
        algebra is unnecessary | lose algebra | ditch algebra | I don't want to do algebra
        algebra won't come up | cross off algebra | no need for algebra | algebra can go
        I already covered algebra | algebra is no longer in the course | don't bother with algebra
        exclude algebra
    """,
    "keep_only": """
        only algebra | just keep algebra | drop everything except algebra | I only need algebra
        nothing but algebra | the exam only covers algebra | remove all the others and keep algebra
        I know everything apart from algebra | only focus on algebra
    """,
    "estimate": """
        algebra is probably 2 hours | algebra is closer to 2 hours | I'd say 2 hours for algebra
        cap algebra at 2 hours | cut algebra down to 2 hours | algebra is really a 2 hours job
        algebra takes 2 hours | make algebra 2 hours | algebra should be 2 hours | set algebra to 2 hours
        I need 2 hours for algebra | algebra will only take 2 hours | change algebra to 2 hours
        algebra 2 hours | give algebra 2 hours | I reckon algebra is about 2 hours
        2 hours is enough for algebra | spend 2 hours on algebra | reduce algebra to 2 hours
        increase algebra to 2 hours | allow 2 hours for algebra | algebra needs at least 2 hours
    """,
    "more": """
        algebra will take longer than that | I keep getting algebra wrong | I'm shaky on algebra
        put another 2 hours on algebra | algebra deserves more attention | focus on algebra | more algebra
        more time on algebra | spend longer on algebra | double algebra | I struggle with algebra
        algebra is my weakest topic | concentrate on algebra | I'm bad at algebra | algebra needs more work
        prioritise algebra | I don't understand algebra at all | not enough algebra | give algebra 2 more hours
        add 2 hours to algebra | 2 more hours of algebra | increase algebra by 2 hours
        algebra will take 2 hours longer | I find algebra really hard | extra practice on algebra
        more on algebra
    """,
    "less": """
        algebra can lose 2 hours | algebra could do with 2 hours less | drop 2 hours from algebra
        make algebra shorter | don't spend so long on algebra | algebra is just revision, shorten it
        shave 2 hours off algebra | trim algebra by 2 hours | algebra won't take that long
        I'm confident in algebra | I can't do more algebra | stop focusing on algebra
        drop the emphasis on algebra | algebra has too many hours | algebra is overestimated
        I mostly know algebra | less algebra | too much algebra | spend less time on algebra | halve algebra
        shorten algebra | less on algebra | I'm pretty good at algebra | algebra is easy for me
        I only need a quick look at algebra | go light on algebra | not so much algebra | cut down on algebra
        algebra doesn't need that long | reduce algebra | take 2 hours off algebra | 2 hours less of algebra
        cut algebra by 2 hours | subtract 2 hours from algebra
    """,
    "lighter": """
        cut the workload by 30% | reduce the load | can it be smaller | dial it down | fewer hours please
        it's too difficult | too ambitious | that would kill me | less intense | be kinder to me
        I can't do all of that | decrease the hours | that's a lot | take it easy | that looks tiring
        I'd be worn out | it's too demanding | can you make it more manageable | go easy on me
        trim it a little | that's unrealistic | make it lighter | lighter | too much work | that's way too much
        halve it | make it easier | less work please | cut it down | it's too intense | reduce the hours
        I can't cope with that much | tone it down | a gentler plan | this is overwhelming | scale it back a bit
        cut everything in half | too many hours | make it shorter | the workload is too heavy
        I'll never manage all this | something more relaxed | shrink the estimates by 20% | it is too hard
        not so much work | ease off a little
    """,
    "harder": """
        not intense enough | not tough enough | too easy | this is far too easy | more hours please
        increase the hours | I want something more rigorous | raise the workload by 20%
        I have more time than that to give | it's a bit thin | I'm capable of more | step it up
        more challenging please | too gentle | add more work | it isn't hard enough | give me more to do
        it's not demanding enough | I can handle more | pile on more | make it harder | harder | heavier
        that's too easy | I want more work | make it more intense | not enough hours | double it | challenge me
        it's too light | be more thorough | ramp it up | I could do more than that | increase the workload
        give every task more time | that is too little | make it tougher | 50% more work | I want to go deeper
        this won't be enough practice
    """,
    "fewer": """
        fewer tasks | too many tasks | less tasks please | cut the number of tasks | a shorter list
        not so many items
    """,
    "refocus": """
        focus on poetry | concentrate on poetry instead | make it about poetry | more emphasis on poetry
        make it more practical | less theory and more exercises
        these topics are wrong, the course is about poetry | I'd prefer to work from poetry
        give me different tasks | start over with other topics | more poetry | it should be mainly poetry
        redo it for a complete beginner | base it on poetry | only focus on poetry
        make the tasks more specific | replace it with a plan about poetry
    """,
    "keep": """
        algebra matters, so don't cut it | I've done algebra but want to go over it again
        make sure algebra stays in | don't get rid of algebra | don't skip algebra | never remove algebra
        hang on to algebra | don't shorten algebra | don't drop algebra | keep algebra
        please do not remove algebra | leave algebra as it is | algebra stays | I still need algebra
        don't touch algebra | no need to focus on algebra | algebra is fine | don't split algebra
        don't make it harder | don't make it lighter | don't add anything | do not add a task on poetry
        don't move algebra | don't change the deadline | keep the rest the same | leave it as it was
        never mind | algebra is on the exam | I want to redo algebra | keep the deadline of 3 March | no changes
        I like algebra
    """,
    "remark": """
        algebra looks wrong | something is off with algebra | my teacher is awful | I get tired after 2 hours
        can you explain algebra | what does algebra cover | tell me about algebra
        I never said that I was away on Monday | the exam is not on 3 March | it isn't due on Monday
        I have a lot going on | I'm stressed | I'm worried about the exam | my friend says it looks strange
        it's a family thing | school trip | I've got a cold | no books | realistically | oops | to be honest
        it looks weird | I don't want this | make it better | improve it | not this plan | rename algebra
        call algebra something else | is algebra really 2 hours | does algebra need that long
        I hate this subject | that's not what I wanted | hello | thanks | ok | please | sorry | actually | hmm
        no | looks good | I'm not sure | I don't like it | this is wrong | it's no good | change it | why
        I have football | I work in a shop | I'm tired | my mum said so | because of my job
        it's my sister's birthday | I have other things to do | I made a mistake | good news | bad news
        if that's possible | that would be great | I just found out | what is the weather like | one more thing
        what is algebra | why is algebra in there | algebra is boring | algebra
        2 hours a day is too much for me | I can't do 2 hours a day | I thought it was on 3 March
        I'll be on a trip | we are going away
    """,
    "question": """
        how is algebra going | have I done enough algebra | how am I doing | am I on track
        what did I do 3 March | my progress 3 to 9 March | what's on 3 March | what should I do 3 March
        how many hours have I studied | am I behind on algebra | show me my tasks | what is overdue
        did I finish algebra | how long did I spend on algebra | have I been procrastinating | check my progress
        when is algebra due | did I really study 2 hours a day | help me catch up | audit my work
        reschedule my overdue tasks | am I studying too much | where did my time go | what do I have on Monday
    """,
}

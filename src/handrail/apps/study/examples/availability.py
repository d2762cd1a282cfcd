"""What students say about when they can study, in a request or in a change.

Before a clause is routed, its times are put into fixed words, so these examples need no others: "Mondays" stands
for any days that recur, "Monday" for one weekday, "3 March" for one date, "3 to 9 March" for a period, "3 days"
for a number of days, "2 hours" for a length of time, and "2 hours a day" for a pace.

"Monday to Friday" stands for any run of weekdays. It means every week only where the words tell of a routine.
"""

EXAMPLES = {
    "days_off": """
        I can do every day apart from Mondays | every day except Monday | all days other than Mondays
        I'd like a day off on Mondays | Mondays are hopeless | block Mondays | I can never do Mondays
        Mondays should stay clear | I don't study on Mondays | I'm away on Mondays | Mondays are taken
        there's no way I can revise on Mondays | I have no time on Mondays | exclude Mondays
        I have band on Monday evenings | Monday mornings I have a class | I've got rehearsals Mondays
        Monday nights I volunteer | I can't study on Mondays | no Mondays | not on Mondays | Mondays off
        skip Mondays | except Mondays | I don't want to do anything on Mondays | I'm busy on Mondays
        Mondays are out | avoid Mondays | keep Mondays free | I work Mondays
        I have football practice on Mondays | no sessions on Mondays | Mondays don't work for me
        I'm not available on Mondays | I rest on Mondays | give me Mondays off
        don't schedule anything for Mondays | Mondays are impossible | remove Mondays
        I won't have time Mondays | Monday is my day off | never on a Monday | I always have shifts on Monday
        make Monday a rest day | any day but Monday | I look after my sister on Mondays
        Mondays are for my friends | no studying on Monday | I'm in lectures all day on Mondays
        I'd like to relax on Mondays | leave Mondays out of it | Mondays are bad | I'm not free on Mondays
        I need Mondays to myself | take the work off my Mondays | I go to church on Mondays
        I work Monday to Friday | I'm at my job Monday to Friday | I have classes Monday to Friday
        I'm always tied up Monday to Friday | I normally can't study Monday to Friday
        I never have time Monday to Friday | Monday to Friday are my days off | I commute Monday to Friday
        I want Monday to Friday off every week | my working week is Monday to Friday
        I coach a team Monday to Friday | keep Monday to Friday free as a rule
    """,
    "only_days": """
        Mondays are all I have | Mondays are my only free days | I want to study only on Mondays
        keep it to Mondays | only schedule Mondays | I only work on this on Mondays
        restrict the sessions to Mondays | can we just do Mondays | I'm free on Mondays only
        I can do Mondays only | I'm just free on Mondays | I can only study on Mondays | Mondays only
        just Mondays | only on Mondays | on Mondays | Mondays | my study days are Mondays
        put all the sessions on Mondays | I'm only available Mondays | the only days I have are Mondays
        stick to Mondays | schedule it for Mondays | I only have time on Mondays | limit it to Mondays
        I'd prefer to do everything on Mondays | nothing except Mondays | I study on Mondays
        I can't study any day but Mondays | use Mondays and no other days | only Monday works for me
        Monday to Friday only | I can only study Monday to Friday | I'm just free Monday to Friday
        keep it to Monday to Friday | my study days are Monday to Friday | Monday to Friday and no other days
    """,
    "days_on": """
        I don't mind Mondays | Mondays are not a problem | Mondays are no longer an issue
        I'm happy to study on Mondays | I can study on Mondays after all | Mondays are fine now
        you can use Mondays too | I'm free on Mondays again | include Mondays | actually I can do Mondays
        put Mondays back | I no longer work on Mondays | Mondays are okay as well
        I don't need Mondays off any more | add Mondays | Monday is fine after all | I can also work on Mondays
        Mondays are good for me | I'm available on Mondays | Monday to Friday is fine after all
        you can use Monday to Friday too
    """,
    "away": """
        no studying for the next 3 days | I'm out of action for the next 3 days | pause for 3 days
        I'm not here 3 to 9 March | block off 3 to 9 March | I'm visiting relatives 3 to 9 March
        I'm tied up on 3 March | no revision for 3 days | I'm attending a graduation on 3 March
        leave 3 March empty | I'll be on a cruise 3 to 9 March | count me out 3 to 9 March | give me 3 March off
        nothing on 3 March | I have a christening on Monday | I have a hospital visit on 3 March
        I've got a tournament on 3 March | I have a family dinner on Monday | I have a gig on 3 March
        I have plans on Monday | we have guests 3 to 9 March | I'm off sick for 3 days | rule out 3 to 9 March
        I'm staying with friends 3 to 9 March | I have a field trip on 3 March | I'm away 3 to 9 March
        I'll be on vacation 3 to 9 March | I can't study 3 to 9 March | nothing 3 to 9 March
        I'm travelling 3 to 9 March | no work 3 to 9 March | skip 3 to 9 March
        I'm at a conference 3 to 9 March | we go camping 3 to 9 March | I'm unavailable 3 to 9 March
        keep 3 to 9 March free | holiday 3 to 9 March | I want a break 3 to 9 March
        my parents are staying 3 to 9 March | I'm out of town for 3 days | I'm busy on 3 March
        I can't do 3 March | take 3 March off | no studying on 3 March | I'm ill 3 March
        I have a dentist's appointment on 3 March | I'm working a double shift on 3 March | clear 3 March
        there's a party on 3 March | I won't be home on 3 March | don't put anything on 3 March | not on 3 March
        I'm busy this Monday | I can't make Monday | I have a match on Monday | I'm away on Monday
        I'm flying Monday | I'm abroad until 3 March | I'm in hospital for 3 days | I need 3 days off
        I'm moving house on 3 March | I'm going to a concert on 3 March | I'll be in Spain 3 to 9 March
        3 March is a day off | except 3 to 9 March
        I'm away Monday to Friday | I can't study Monday to Friday | I'll be in Spain Monday to Friday
        we go camping Monday to Friday | I'm on a field trip Monday to Friday | no revision Monday to Friday
        I'm visiting relatives Monday to Friday | we have guests Monday to Friday | I'm off sick Monday to Friday
        I'll be unavailable Monday to Friday | I'm on vacation Monday to Friday | I need a break Monday to Friday
    """,
    "start": """
        let's begin on Monday | kick off on 3 March | day one is 3 March | commence 3 March
        start it on Monday instead | I don't want to start before 3 March | let's not begin till 3 March
        move the start to 3 March | start on 3 March | starting Monday | begin 3 March
        I want to start on Monday | from 3 March onwards | I can't start until 3 March
        don't begin before Monday | I'll get going on 3 March | the start date is 3 March
        push the start to Monday | have the plan begin on 3 March | I won't be able to begin till Monday
        start in 3 days | hold off until 3 March | the first session should be on Monday
        I'm only free from 3 March | no work until Monday | I'm ready to begin 3 March
        delay the start by 3 days | can I start 3 March instead | wait until 3 March
        I'd like to get started after 3 March | beginning on Monday | nothing earlier than 3 March
    """,
    "pace": """
        I don't want more than 2 hours a day | I've got 2 hours a day | 2 hours a day tops
        2 hours a day is my limit | I could manage 2 hours a day | increase it to 2 hours a day
        only 2 hours a day | 2 hours a day | I can do 2 hours a day | at most 2 hours a day
        no more than 2 hours a day | I only have 2 hours a day | make it 2 hours a day
        I can spare 2 hours a day | limit it to 2 hours a day | I can't do more than 2 hours a day
        go up to 2 hours a day | let's say 2 hours a day | keep it under 2 hours a day
        my daily maximum is 2 hours | each day should be 2 hours at most | set the hours per day to 2 hours
        I have 2 hours free after school each day | days no longer than 2 hours | reduce it to 2 hours a day
    """,
}

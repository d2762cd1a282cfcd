"""Schedules that once broke a promise. A seed may stop reaching them when the dice change, so they are kept."""

import pytest

from simulator.schedules import JOURNALS, replay

PROPOSED = "start A1 r1 job=two; go A1"
FOUND = {
    "a cancelled message's sender wakes after a later message": (
        "leases; say E1 m1; go E1 run_started; go E1.1; cancel E3 m1; go E3; lose_lease E; say D4 m1; go D4; "
        "say E6 m2; go E6"
    ),
    "a receipt comes after its write was given up": (
        "leases; deploy on_refused=tell_agent; start C1 r1; go C1; fault not_sent; approve A2 r1.p1; go A2 8; "
        "lose_lease A; resolve B4 r1.p1.w1; go B4"
    ),
    "a later run that is in an earlier one's way has work again": (
        "say B1 m1 job=twice; go B1; say B2 m2 job=twice; go B2; wait 3; go B2 6; top_up B3 m2; go B3; crash B"
    ),
    "a deploy adds a key to an unknown write": (
        f"{PROPOSED}; approve A2 r1.p1; go A2 reply; deploy protection=key; crash A"
    ),
    "a deploy adds a lookup to an unknown write": (
        f"{PROPOSED}; fault stalled; approve A2 r1.p1; go A2; deploy protection=lookup; crash A"
    ),
    "a deploy shortens the settling time": (
        f"deploy protection=lookup; {PROPOSED}; fault slow; approve A2 r1.p1; go A2; deploy settling_time=10; crash A"
    ),
    "a deploy turns an approved whole number into a float": f"{PROPOSED}; deploy signature=float; crash A",
    "a retry comes after the key's lifetime": (
        f"deploy protection=key retries=2 key_lifetime=20; {PROPOSED}; fault stalled; approve A2 r1.p1; go A2; wait 40"
    ),
    "a receipt comes after its time-out": f"deploy timeout=2; {PROPOSED}; fault slow; approve A2 r1.p1; go A2",
    "the clock steps back before a retry": "start A1 r1 job=flaky; go A1; step_clock -7200",
    "the clock steps forward before a retry": "start A1 r1 job=flaky budget=time; go A1; step_clock 7200",
    "the clock steps while a run is being recorded": "start A1 r1; go A1 run_started; step_clock 7200",
    "a receipt reaches a sender whose run was taken over": (
        f"leases; {PROPOSED}; approve A2 r1.p1; go A2 reply; lose_lease A; resume C3 r1; go C3"
    ),
    "a message is cancelled before its turn": "say A1 m1; go A1 last_mark; cancel C2 m1; go C2",
    "a message must wait for a run whose rules are missing": (
        "deploy rules=one; say A1 m1; go A1; deploy rules=none; approve B2 m1.p1; go B2; say B3 m2 job=chat; go B3"
    ),
    "a proposal expires before its rule has decided it": (
        "deploy rules=allow; start A1 r1; go A1 used; wait 4000; crash A"
    ),
    "an undo records an expiry that gives an agent a turn": "start A1 r1 job=twice; go A1; wait 4000; undo A2 r1",
    "the clock steps before a late receipt": (
        f"leases; {PROPOSED}; approve A2 r1.p1; go A2 send; lose_lease A; resume C3 r1; go C3 claimed; go C3 1; "
        "step_clock 7200"
    ),
    "a message is interrupted just after it is recorded": "say A1 m1; go A1 release; interrupt A1; say B2 m2",
    "an async message is cancelled just after it is recorded": "say D1 m1; go D1 release; interrupt D1; say B2 m2",
    "an async run is cancelled while it is being recorded": "start D1 r1; go D1 run_started; interrupt D1",
}


@pytest.mark.parametrize("journal", JOURNALS)
@pytest.mark.parametrize("name", FOUND)
def test_every_promise_holds_when(name, journal):
    assert replay(FOUND[name], journal).violation is None


@pytest.mark.parametrize("steps_before_freezing", range(1, 14))
def test_an_answer_is_taken_once_wherever_its_sender_freezes_while_a_retry_answers(steps_before_freezing):
    asked = "leases; say D1 m1 job=ask; go D1"
    schedule = f"{asked}; say B2 m2; say D3 m2; go D3 {steps_before_freezing}; lose_lease D; go B2"
    assert replay(schedule, "memory").violation is None

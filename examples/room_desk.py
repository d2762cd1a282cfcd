"""Two model-driven agents, with a read tool, a write tool and a handoff. It needs no key.

    handrail run --app examples/room_desk.py:desk "I need a room on Tuesday."

Add `--model gemini:gemini-3.5-flash`, or any other, to change the model. Bookings go to bookings.txt.
"""

from pathlib import Path

from handrail import Agent, Coordinator, load_model, tool

ROOMS = ("Cedar", "Maple")
BOOKINGS = Path("bookings.txt").absolute()


@tool
def free_rooms(day: str) -> list[str]:
    """List the rooms that are free on a day."""
    taken = BOOKINGS.read_text(encoding="utf-8").splitlines() if BOOKINGS.exists() else []
    return [room for room in ROOMS if f"{room} on {day}" not in taken]


@tool(writes=True, destination=str(BOOKINGS))
def book_room(room: str, day: str) -> str:
    """Book a room."""
    with BOOKINGS.open("a", encoding="utf-8") as file:
        print(f"{room} on {day}", file=file)
    return f"booked {room} on {day}"


model = load_model()
writer = Agent(
    "writer",
    "Write a one-sentence confirmation for the user.",
    model=model,
    description="Writes the confirmation.",
)
booker = Agent(
    "booker",
    "Find a free room and book it. Then hand over to the writer.",
    model=model,
    tools=[free_rooms, book_room],
    handoffs=[writer],
)
desk = Coordinator([booker, writer])

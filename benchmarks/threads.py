"""What a long thread costs, and how long Handrail holds up a stream's first words. The model is scripted."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from handrail import Agent, Coordinator, FunctionModel, stream_text

MESSAGE = "Could you tell me where my order has got to, and when it will arrive? Number {}."
REPLY = "It left our warehouse this morning, and should reach you within two working days."
SAMPLE = 30


def desk_on(store, reply=lambda request: REPLY):
    return Coordinator([Agent("clerk", "Help the customer.", model=FunctionModel(reply))], store=store)


def grow(messages, store):
    """The median CPU of the last few messages, in milliseconds, each sent through a newly opened thread."""
    desk, spent = desk_on(store), []
    for number in range(messages):
        began = time.process_time()
        desk.thread("t").send(MESSAGE.format(number), message_id=str(number))
        spent.append(time.process_time() - began)
    assert len(desk.thread("t").history()) == 2 * messages
    desk.close()
    return statistics.median(spent[-SAMPLE:]) * 1000


def first_delta(store):
    """The median milliseconds from sending to reading, with a model that starts writing at once."""

    def reply(request):
        stream_text("It")
        time.sleep(0.02)
        return REPLY

    chat, waits = desk_on(store, reply).thread("t"), []
    for number in range(100):
        began = time.perf_counter()
        updates = chat.stream(MESSAGE.format(number))
        assert next(updates) == {"type": "text", "text": "It"}
        waits.append(time.perf_counter() - began)
        list(updates)
    return statistics.median(waits[-SAMPLE:]) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--messages", type=int, default=100, help="The shorter thread. The longer has ten times as many."
    )
    short = parser.parse_args().messages
    with tempfile.TemporaryDirectory() as folder:
        for count in (short, 10 * short):
            store = Path(folder, f"{count}.db")
            on_sqlite, in_memory = grow(count, store), grow(count, None)
            size = store.stat().st_size / 1000
            print(
                f"{count:,} messages: {size:,.0f} kB; a message {on_sqlite:.2f} ms of CPU, {in_memory:.2f} in memory"
            )
        print(
            f"first delta: {first_delta(Path(folder, 's.db')):.1f} ms on SQLite, {first_delta(None):.1f} in memory"
        )


if __name__ == "__main__":
    main()

"""The shop's own database. It knows nothing of Handrail."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

_SAMPLE = """
CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY, customer TEXT, item TEXT, cents INTEGER, status TEXT, address TEXT);
CREATE TABLE IF NOT EXISTS refunds (key TEXT PRIMARY KEY, order_id TEXT, cents INTEGER);
INSERT OR IGNORE INTO orders VALUES
    ('A-17', 'c-1', 'kettle', 4500, 'delivered', '1 Mill Lane'),
    ('A-18', 'c-1', 'espresso machine', 79900, 'delivered', '1 Mill Lane'),
    ('A-19', 'c-1', 'grinder', 12000, 'packing', '1 Mill Lane'),
    ('B-20', 'c-2', 'teapot', 3000, 'delivered', '9 Quay Street');
"""


def folder() -> Path:
    """Where the shop keeps its database and Handrail's journal."""
    return Path(os.environ.get("SHOP_FOLDER", "."))


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folder() / "shop.db", timeout=30)) as database:
        database.row_factory = sqlite3.Row
        database.executescript(_SAMPLE)
        with database:
            database.execute("BEGIN IMMEDIATE")
            yield database


def orders_of(database: sqlite3.Connection, customer: str) -> dict[str, sqlite3.Row]:
    query = """SELECT id, item, cents, status, address,
        (SELECT coalesce(sum(cents), 0) FROM refunds WHERE order_id = orders.id) AS refunded_cents
        FROM orders WHERE customer = ?"""
    return {order["id"]: order for order in database.execute(query, (customer,))}

"""What agents may do. No tool takes the customer from a model: it comes from the run."""

import sqlite3
from typing import Annotated

from pydantic import Field

from handrail import FromRun, WriteRefused, tool
from shop import records

Customer = Annotated[str, FromRun("customer")]


@tool
def list_orders(customer: Customer) -> list[dict]:
    """The customer's orders, with their prices in cents."""
    with records.transaction() as database:
        return [dict(order) for order in records.orders_of(database, customer).values()]


def _their_order(database: sqlite3.Connection, order: str, customer: str) -> sqlite3.Row:
    orders = records.orders_of(database, customer)
    if order not in orders:
        raise WriteRefused(f"the customer has no order {order}; theirs are {', '.join(orders)}")
    return orders[order]


def _check_refund(database: sqlite3.Connection, order: str, cents: int, customer: str) -> None:
    found = _their_order(database, order, customer)
    if cents > (left := found["cents"] - found["refunded_cents"]):
        raise WriteRefused(f"only {left} cents of order {order} can still be refunded")


def is_refundable(order: str, cents: int, customer: Customer) -> None:
    with records.transaction() as database:
        _check_refund(database, order, cents, customer)


def describe_refund(order: str, cents: int, customer: Customer) -> str:
    with records.transaction() as database:
        found = _their_order(database, order, customer)
    return (
        f"Refunds ${cents / 100:,.2f} of ${found['cents'] / 100:,.2f} for the {found['item']} to {customer}"
    )


@tool(
    writes=True,
    destination="the shop's database",
    idempotent=True,
    check=is_refundable,
    preview=describe_refund,
    on_refused="tell_agent",
)
def refund(order: str, cents: Annotated[int, Field(gt=0)], customer: Customer, idempotency_key: str) -> str:
    """Refund part or all of an order. The amount is in cents."""
    with records.transaction() as database:
        if not database.execute("SELECT 1 FROM refunds WHERE key = ?", (idempotency_key,)).fetchone():
            # Checked again inside the transaction, because two refunds may each have passed the check.
            _check_refund(database, order, cents, customer)
            database.execute("INSERT INTO refunds VALUES (?, ?, ?)", (idempotency_key, order, cents))
    return f"refunded ${cents / 100:,.2f} on {order}"


def is_still_here(order: str, customer: Customer) -> None:
    with records.transaction() as database:
        if (status := _their_order(database, order, customer)["status"]) != "packing":
            raise WriteRefused(f"order {order} is already {status}")


@tool(writes=True, destination="the shop's database", check=is_still_here, on_refused="tell_agent")
def change_address(order: str, address: str, customer: Customer) -> str:
    """Send an order that has not left yet to another address."""
    with records.transaction() as database:
        change = "UPDATE orders SET address = ? WHERE id = ? AND customer = ? AND status = 'packing'"
        if not database.execute(change, (address, order, customer)).rowcount:
            raise WriteRefused(f"order {order} has left")
    return f"{order} goes to {address}"

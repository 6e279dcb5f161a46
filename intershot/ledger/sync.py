"""Wake-ups and locks between processes. A wake-up carries nothing and may be lost: state is in rows."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from typing import Self

import psycopg
from django import db
from django.db import connection

LEDGER_DOWN = (db.OperationalError, db.InterfaceError, psycopg.OperationalError)
"""What a query raises while PostgreSQL is out of reach. After `connection.close()` the next reconnects."""


class Topic(StrEnum):
    STATE = "intershot_state"
    """Something that a decision rests on has changed."""
    PROGRESS = "intershot_progress"
    """An attempt has moved on."""


def wake(topic: Topic = Topic.STATE) -> None:
    """Inside a transaction, PostgreSQL sends it at the commit."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_notify(%s, '')", [topic.value])


class Wakeups:
    """Listens on a connection of its own. Enter it before reading the rows that you will wait on."""

    def __init__(self, *topics: Topic) -> None:
        self._topics = topics

    def __enter__(self) -> Self:
        self._listener = psycopg.connect(**connection.get_connection_params(), autocommit=True)
        for topic in self._topics:
            self._listener.execute(f"LISTEN {topic}")
        return self

    def wait(self, timeout_s: float) -> bool:
        woken = bool(list(self._listener.notifies(timeout=timeout_s, stop_after=1)))
        list(self._listener.notifies(timeout=0))  # One look at the rows answers a whole burst.
        return woken

    def __exit__(self, *_: object) -> None:
        self._listener.close()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Hold an advisory lock. It spans commits, and ends with our connection if we die."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [name])
    try:
        yield
    finally:
        unlock(name)


def try_lock(name: str) -> bool:
    """Take that lock if it is free, until `unlock`."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", [name])
        return bool(cursor.fetchone()[0])


def unlock(name: str) -> None:
    with suppress(*LEDGER_DOWN), connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [name])

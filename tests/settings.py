"""Django's settings for tests. The `postgres` fixture adds the database's address."""

from intershot.ledger.settings import *  # noqa: F403

"""The tables for Intershot's own services. Left out, each is embedded: `intershot up` starts it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from connectors.config import Config, Secret
from intershot.facility.machine import Port


class Database(Config):
    """The PostgreSQL database that holds the ledger."""

    host: str | None = None
    """The facility's own server. Without it an embedded one runs on loopback."""
    port: Port | None = None
    """By default 5432, or 25432 for the embedded server."""
    name: str = "intershot"
    """The database's name."""
    user: str = "intershot"
    """The role that owns it."""
    password: Secret | None = None
    """That role's password. The embedded server makes its own."""
    sslmode: Literal["disable", "prefer", "require", "verify-ca", "verify-full"] = "prefer"
    """libpq's setting of that name."""

    @property
    def embedded(self) -> bool:
        return self.host is None

    @property
    def address(self) -> tuple[str, int]:
        return self.host or "127.0.0.1", self.port or (25432 if self.embedded else 5432)


class Airflow(Config):
    """The Airflow that runs the DAGs."""

    url: str | None = Field(default=None, pattern=r"^https?://")
    """The API server of the facility's own Airflow. Without it an embedded one runs on loopback."""
    port: Port = 28080
    """The embedded API server's port."""
    user: str = "intershot"
    """A user who may trigger DAG runs."""
    password: Secret | None = None
    """That user's password. The embedded Airflow makes its own."""
    slots: int = Field(default=24, ge=4, le=512)
    """How many of our tasks Airflow can run at once. An attempt takes two."""

    @model_validator(mode="after")
    def _own_airflow_has_a_password(self) -> Self:
        if self.url and not self.password:
            raise ValueError("an Airflow with a url needs a password")
        return self

    @property
    def embedded(self) -> bool:
        return self.url is None

    @property
    def base_url(self) -> str:
        return (self.url or f"http://127.0.0.1:{self.port}").rstrip("/")


class Web(Config):
    """The web server."""

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: Port = 8050
    """The port to listen on."""

    @property
    def base_url(self) -> str:
        return f"http://{self.host}:{self.port}"

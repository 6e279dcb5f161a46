"""The tables for Intershot's own services. Left out, each is embedded: `intershot up` starts it."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from connectors.config import Config, LocalPath, Secret
from connectors.spelling import explained
from intershot.facility.machine import Port
from intershot.facility.names import Name

_HOST = r"[A-Za-z0-9.-]+(:\d{1,5})?"
RedisUrl = Annotated[
    str, Field(pattern=rf"^rediss?://{_HOST}(/\d+)?$"), explained("rediss://HOST:PORT/0, with no password")
]
HttpUrl = Annotated[str, Field(pattern=r"^https?://"), explained("an address that starts with https://")]
HttpsOrigin = Annotated[str, Field(pattern=rf"^https://{_HOST}/?$"), explained("https://HOST, with no path")]
Origin = Annotated[str, Field(pattern=rf"^https?://{_HOST}/?$"), explained("https://HOST, with no path")]


class Database(Config):
    """The PostgreSQL database that holds the ledger."""

    host: str | None = Field(default=None, min_length=1)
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


class Redis(Config):
    """The Redis through which Celery hands tasks to workers, which may be on several machines."""

    url: RedisUrl
    """Such as `rediss://redis.example.org:6379/0`, with no password in it. `rediss` is over TLS."""
    user: str = "default"
    """The Redis user."""
    password: Secret
    """That user's password."""
    worker_slots: int | None = Field(default=None, ge=2, le=512)
    """How many tasks one worker runs at once; by default `airflow.slots`, so that one worker is enough."""


class Airflow(Config):
    """The Airflow that runs the DAGs."""

    url: HttpUrl | None = None
    """The API server of the facility's own Airflow. Without it an embedded one runs on loopback."""
    port: Port = 28080
    """The embedded API server's port."""
    user: str = "intershot"
    """A user who may trigger DAG runs."""
    password: Secret | None = None
    """That user's password. The embedded Airflow makes its own."""
    slots: int = Field(default=24, ge=4, le=512)
    """How many of our tasks Airflow can run at once. An attempt takes two, or three if there are circuits."""
    public_url: HttpsOrigin | None = None
    """The HTTPS proxy by which other machines reach the embedded Airflow. It then has FAB's accounts."""
    ca_file: LocalPath | None = None
    """The authority that signed Airflow's and Redis's certificates, if it is not a public one."""
    redis: Redis | None = None

    @model_validator(mode="after")
    def _own_airflow_has_a_password(self) -> Self:
        if self.url and not self.password:
            raise ValueError("an Airflow with a url needs a password")
        if self.url and (self.public_url or self.redis):
            raise ValueError("public_url and redis are for the embedded Airflow, so they do not go with url")
        return self

    @property
    def embedded(self) -> bool:
        return self.url is None

    @property
    def base_url(self) -> str:
        return (self.url or self.public_url or f"http://127.0.0.1:{self.port}").rstrip("/")


class Retention(Config):
    """How long working files are kept. The ledger keeps everything."""

    spool_days: float = Field(default=14, gt=0, le=36_500)
    """How long after a run's end its inputs and output files stay in the spool."""
    unpublished_days: float = Field(default=90, gt=0, le=36_500)
    """How long instead, if longer, for a run that has a result which never reached MDSplus."""
    airflow_days: float = Field(default=30, ge=2, le=36_500)
    """How long the embedded Airflow keeps DAG runs and their logs."""
    log_mb: int = Field(default=20, ge=1)
    """The size at which a service's log is moved aside. One older part is kept."""


RoleName = Literal["viewer", "physicist", "operator", "admin"]
_LOOPBACK = ("127.0.0.1", "localhost")


class OpenId(Config):
    """An OpenID Connect provider. Register `/login/openid/done`, under the web server's url, with it."""

    issuer: str = Field(pattern=r"^(https://|http://127\.0\.0\.1[:/])")
    """Its address, under which `/.well-known/openid-configuration` is found."""
    client_id: str
    """Intershot's name there."""
    client_secret: Secret
    """The secret that goes with that name."""
    label: str = "single sign-on"
    """What the login page calls it."""
    scopes: tuple[str, ...] = ("profile", "email")
    """Scopes to ask for besides `openid`."""
    groups_claim: str = "groups"
    """The ID token's claim that lists a person's groups."""
    roles: dict[str, RoleName] = {}
    """By group, the role that it gives at each login. Without any, an admin gives each newcomer a role."""


class Web(Config):
    """The web server."""

    host: str = "127.0.0.1"
    """The IPv4 address to listen on."""
    port: Port = 8050
    """The port to listen on."""
    url: Origin | None = None
    """The address that people open, such as that of an HTTPS proxy. Needed unless `host` is loopback."""
    proxies: tuple[str, ...] = ("127.0.0.1",)
    """The addresses or networks of proxies whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed."""
    time_zone: ZoneInfo = ZoneInfo("UTC")
    """The zone in which pages give times, such as `America/Los_Angeles`."""
    openid: OpenId | None = None
    """Single sign-on, besides local accounts."""
    alerts: dict[Name, Secret] = {}
    """By name, where to send alerts. Each secret is an Apprise URL: `mailtos://…`, `slack://…`, `json://…`."""

    @model_validator(mode="after")
    def _open_server_has_a_url(self) -> Self:
        if self.host not in _LOOPBACK and not self.url:
            raise ValueError("a server that listens beyond loopback needs `url`, the address people open")
        return self

    @property
    def is_local(self) -> bool:
        """Whether only this machine can reach it."""
        return self.host in _LOOPBACK and urlsplit(self.base_url).hostname in _LOOPBACK

    @property
    def base_url(self) -> str:
        return (self.url or f"http://{self.host}:{self.port}").rstrip("/")

"""Whom to ask for a circuit, and what to ask for. This module does not import httpx."""

from typing import Self

from pydantic import Field, IPvAnyAddress, model_validator

from connectors.config import Config, Seconds, Secret, ServiceUrl


class Account(Config):
    """An OSCARS server, and a Keycloak client whose groups make it a user there."""

    url: ServiceUrl
    """OSCARS's address."""
    token_url: ServiceUrl
    """Keycloak's token endpoint, which ends in `/protocol/openid-connect/token`."""
    client_id: str = Field(min_length=1)
    """The client's name."""
    client_secret: Secret
    """Its secret."""
    projects: tuple[str, ...] = ()
    """ESnet's ids of the projects to book under, where it asks for them."""
    timeout_s: Seconds = 20
    """How long to wait for one answer."""


class End(Config):
    """Where a circuit meets a campus."""

    port: str = Field(pattern=r"^[^\s:]+:\S+$")
    """ESnet's name for the router's port, such as `ga-cr6:1/1/c7/1`."""
    vlan: int = Field(ge=1, le=4095)
    """The VLAN on that port."""
    address: IPvAnyAddress | None = None
    """The address on that VLAN of this end's host. Leave it out where routers steer traffic onto it."""

    @property
    def device(self) -> str:
        return self.port.partition(":")[0]


class Path(Config):
    """What a reservation holds."""

    near: End
    """The facility's end."""
    far: End
    """The site's end."""
    rate_mbps: int = Field(ge=1, le=10_000_000)
    """The bandwidth to reserve, each way."""
    mtu: int = Field(default=9000, ge=1500, le=9500)
    """The largest packet, in bytes."""

    @model_validator(mode="after")
    def _ends_can_meet(self) -> Self:
        if (self.near.port, self.near.vlan) == (self.far.port, self.far.vlan):
            raise ValueError("near and far are the same port and VLAN")
        if self.near.address and not self.far.address:
            raise ValueError("near.address needs far.address")
        if self.near.address and self.far.address and self.near.address.version != self.far.address.version:
            raise ValueError("one address is IPv4 and the other IPv6")
        return self

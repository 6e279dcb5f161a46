"""What the facility file says of the API. The SDK is not imported here, so that reading the file is quick."""

from typing import Literal

from connectors.config import Config, Seconds, Secret, ServiceUrl


class Account(Config):
    """A Superfacility API client that may run commands."""

    credentials: Secret
    """The client's id on one line, then its private key as PEM. Each renewal changes both."""
    machine: Literal["perlmutter"] = "perlmutter"
    """The machine to run on."""
    command_limit_s: Seconds = 120
    """How long to wait for the result of one command."""
    api_url: ServiceUrl = "https://api.nersc.gov/api/v1.2"
    """The API's address."""
    token_url: ServiceUrl = "https://oidc.nersc.gov/c2id/token"
    """The address that gives tokens."""

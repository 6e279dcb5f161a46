"""What a facility runs around Intershot: its own database, Redis, and a proxy with its certificate."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg
from django.db import connection

from intershot.local.ports import free_port, is_listening
from intershot.local.process import Service
from intershot.local.programs import cache_folder, from_conda_forge

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"


def program(name):
    """Debian's packages of these would add accounts to the machine, or are too old."""
    return from_conda_forge(name, name, cache_folder())


class OwnDatabase:
    """An ordinary role with empty databases, on the tests' PostgreSQL."""

    def __init__(self, folder):
        self.name, self._file = f"own_{uuid4().hex[:8]}", folder / "database-password"
        self._admin = connection.get_connection_params()
        self.as_admin(f"CREATE ROLE {self.name} LOGIN")
        self.change_password()
        for name in (self.name, f"{self.name}_airflow"):
            self.as_admin(f"CREATE DATABASE {name} OWNER {self.name}")
        self.table = {
            "host": "127.0.0.1",
            "port": self._admin["port"],
            "name": self.name,
            "user": self.name,
            "password": {"file": str(self._file)},
        }

    def change_password(self):
        """And end every connection that was made with the old one."""
        self.password = f"a:b\\c @/%{uuid4().hex}"
        self.as_admin(f"ALTER ROLE {self.name} PASSWORD '{self.password}'")
        self._file.write_text(f"{self.password}\n")
        self.as_admin(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{self.name}'")

    def as_admin(self, statement):
        with psycopg.connect(**self._admin, autocommit=True) as admin:
            admin.execute(statement)

    def rows(self, query, suffix=""):
        with psycopg.connect(**self._admin | {"dbname": self.name + suffix}) as admin:
            return admin.execute(query).fetchall()

    @contextmanager
    def as_our_ledger(self, as_owner=False):
        """This process's models then read it."""
        settings, before = connection.settings_dict, dict(connection.settings_dict)
        connection.close()
        settings["NAME"] = self.name
        if as_owner:
            settings.update(USER=self.name, PASSWORD=self.password)
        try:
            yield
        finally:
            connection.close()
            settings.update(before)


@contextmanager
def redis_server(folder):
    """Gives the facility file's table."""
    port, file = free_port(), folder / "redis-password"
    file.write_text(uuid4().hex)
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", file.read_text()]
    with Service("Redis", [program("redis-server"), *options], folder / "redis.log") as redis:
        redis.wait_until(lambda: is_listening(port))
        yield {"url": f"redis://127.0.0.1:{port}/0", "password": {"file": str(file)}}


@contextmanager
def proxy(folder, web_port, airflow_port):
    """Caddy with our Caddyfile. Gives the two addresses, and the certificate to trust."""
    certificate, ports = folder / "certificate.pem", (free_port(), free_port())
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    files = ["-out", certificate, "-keyout", folder / "key.pem"]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    web_url, airflow_url = (f"https://localhost:{port}" for port in ports)
    environment = os.environ | {
        **dict.fromkeys(("TLS_FOLDER", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder)),
        "LISTEN_ON": "127.0.0.1",
        "WEB_URL": web_url,
        "WEB_PORT": str(web_port),
        "AIRFLOW_URL": airflow_url,
        "AIRFLOW_PORT": str(airflow_port),
    }
    command = [program("caddy"), "run", "--config", DEPLOY / "Caddyfile"]
    with Service("Caddy", command, folder / "caddy.log", environment) as caddy:
        caddy.wait_until(lambda: all(map(is_listening, ports)))
        yield web_url, airflow_url, certificate

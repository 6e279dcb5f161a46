"""Turns a check's error into a finding, so that one fault hides no other."""

from collections.abc import Callable, Iterator

from django.db import connection

from connectors.errors import IntershotError, NeedsPersonError
from connectors.findings import Finding
from intershot.ledger.sync import LEDGER_DOWN

Check = Callable[[], Iterator[Finding]]


def findings_of(subject: str, check: Check) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(check())
    except NeedsPersonError as fault:
        findings.append(Finding(subject, False, fault.cause, fault.remedy))
    except (IntershotError, *LEDGER_DOWN) as fault:
        findings.append(Finding(subject, False, str(fault).partition("\n")[0], _remedy(subject)))
    except OSError as fault:
        findings.append(Finding(subject, False, str(fault), "Run this as the account that runs Intershot."))
    finally:
        connection.close()
    return findings


def _remedy(subject: str) -> str:
    if subject in ("database", "airflow"):
        return f"Start `intershot up`, or check the facility file's [{subject}] table."
    return "Check that the server is up, and what the facility file says of it."

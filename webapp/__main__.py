"""Serves the pages and the API."""

import uvicorn
from django.core.asgi import get_asgi_application
from django.core.management import call_command

from intershot.facility.load import current_facility
from intershot.ledger.database import open_ledger
from intershot.ledger.sync import locked

facility = current_facility()
open_ledger(facility, "webapp.settings")
with locked("migrations"):
    call_command("migrate", verbosity=0)
uvicorn.run(get_asgi_application(), host=facility.web.host, port=facility.web.port, access_log=False)

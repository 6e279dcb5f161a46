"""Sends the files that a plan names to the site, ahead of its job."""

import time

from codes.protocol import Shipment
from connectors.ssh.bulk.files import FileChangedError
from connectors.ssh.bulk.haul import Progress
from intershot.sites.site import Site
from intershot.stages.faults import at_site
from intershot.stages.hold import Hold

_LOOK_UP_S = 1


def send_shipment(hold: Hold, site: Site, shipment: Shipment) -> None:
    look_up_at = time.monotonic() + _LOOK_UP_S

    def look_up(progress: Progress) -> None:
        """Show progress, and notice a cancellation."""
        nonlocal look_up_at
        if time.monotonic() >= look_up_at:
            look_up_at = time.monotonic() + _LOOK_UP_S
            hold.refresh()
            hold.explain(
                f"It has shipped {progress.done_bytes / 1e6:,.0f} of {progress.total_bytes / 1e6:,.0f} MB."
            )

    with at_site(hold):
        try:
            site.streams.send(shipment.files, shipment.folder, shipment.deadline_s, look_up)
        except FileChangedError as error:
            changed = error
        else:
            hold.explain("")
            return
    raise changed  # Worth another try, and no fault of the site's.

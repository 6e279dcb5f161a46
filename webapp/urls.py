"""Every address. A view names the least role that may use it, with `needs`."""

from django.urls import path

from webapp import errors, monitoring
from webapp.access import login, openid
from webapp.access import views as access
from webapp.analyses import history
from webapp.analyses import views as analyses
from webapp.api.root import api
from webapp.control_room import views as control_room
from webapp.network import views as network
from webapp.runs import views as runs
from webapp.timing import views as timing

urlpatterns = [
    path("", control_room.control_room, name="control-room"),
    path("live", control_room.live, name="live"),
    path("shots/<int:shot>/pin", control_room.pin, {"pinned": True}, name="pin"),
    path("shots/<int:shot>/unpin", control_room.pin, {"pinned": False}, name="unpin"),
    path("runs", runs.runs, name="runs"),
    path("runs/start", runs.start, name="start"),
    path("runs/<int:run_id>", runs.run, name="run"),
    path("runs/<int:run_id>/cancel", runs.cancel, name="cancel"),
    path("runs/<int:run_id>/retry", runs.retry, name="retry"),
    path("analyses", analyses.analyses, name="analyses"),
    path("analyses/<name>", analyses.analysis, name="analysis"),
    path("analyses/<name>/pause", control_room.pause, {"paused": True}, name="pause"),
    path("analyses/<name>/resume", control_room.pause, {"paused": False}, name="resume"),
    path("analyses/<name>/save", analyses.save, name="save"),
    path("analyses/<name>/trial", analyses.try_on_shot, name="trial"),
    path("analyses/<name>/trial.zip", analyses.trial_files, name="trial-files"),
    path("analyses/<name>/rerun", analyses.rerun, name="rerun"),
    path("analyses/<name>/presets", analyses.add_preset, name="add-preset"),
    path("analyses/<name>/presets/<int:preset_id>/delete", analyses.delete_preset, name="delete-preset"),
    path("analyses/<name>/versions", history.history, name="history"),
    path("analyses/<name>/versions/<int:number>", history.version, name="version"),
    path("analyses/<name>/versions/<int:number>/revert", history.revert, name="revert"),
    path("analyses/<name>/forecast", timing.forecast, name="forecast"),
    path("timing", timing.report, name="timing"),
    path("timing/compare", timing.compare, name="timing-compare"),
    path("timing/what-if", timing.what_if, name="timing-what-if"),
    path("network", network.network, name="network"),
    path("login", login.login, name="login"),
    path("login/openid", openid.start, name="openid"),
    path("login/openid/done", openid.done, name="openid-done"),
    path("logout", login.logout, name="logout"),
    path("account", access.account, name="account"),
    path("account/password", access.change_password, name="password"),
    path("account/tokens/<int:token_id>/revoke", access.revoke_token, name="revoke"),
    path("people", access.people, name="people"),
    path("people/<name>", access.change_account, name="person"),
    path("audit", access.audit, name="audit"),
    path("health", monitoring.health, name="health"),
    path("metrics", monitoring.metrics, name="metrics"),
    path("api/v1/", api.urls),
]

handler404 = errors.not_found
handler500 = errors.our_fault

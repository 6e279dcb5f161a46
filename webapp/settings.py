"""Django's settings for the facility that the environment names."""

from intershot.facility.load import current_facility
from intershot.files import generated_secret
from webapp.base_settings import *  # noqa: F403

FACILITY = current_facility()
SECRET_KEY = generated_secret(FACILITY.home, "web")
ALLOWED_HOSTS = [FACILITY.web.host, "localhost"]

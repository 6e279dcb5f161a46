"""Django's settings for the facility that the environment names."""

from urllib.parse import urlsplit

from intershot.facility.load import current_facility
from intershot.files import generated_secret
from webapp.base_settings import *  # noqa: F403
from webapp.base_settings import DATABASES

FACILITY = current_facility()
_web = FACILITY.web
_address = urlsplit(_web.base_url)

SECRET_KEY = generated_secret(FACILITY.home, "web")
TIME_ZONE = _web.time_zone.key
ALLOWED_HOSTS = [_address.hostname, _web.host, "127.0.0.1", "localhost"]
CSRF_TRUSTED_ORIGINS = [_web.base_url]

# A browser shares cookies among the ports of one host, as it would between a demo and the real thing.
SESSION_COOKIE_NAME = f"intershot_session_{_web.port}"
CSRF_COOKIE_NAME = f"intershot_csrf_{_web.port}"

DATABASES["default"]["OPTIONS"]["pool"] = {"min_size": 2, "max_size": 16, "timeout": 5}
DATABASES["default"]["CONN_HEALTH_CHECKS"] = True

if _address.scheme == "https":
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _address.netloc
    SECURE_REDIRECT_EXEMPT = [r"^health$"]
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
elif _web.is_local:
    # These four ask for HTTPS, and this server's traffic never leaves the machine.
    SILENCED_SYSTEM_CHECKS = ["security.W004", "security.W008", "security.W012", "security.W016"]

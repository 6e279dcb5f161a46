"""Django's settings for tests. Fixtures add the database's address and the facility."""

from webapp.base_settings import *  # noqa: F403

SECRET_KEY = "only for tests"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Else each test's client would list the static files anew.

"""Django's settings that are the same at every facility."""

from importlib.resources import files
from typing import TYPE_CHECKING

from intershot.ledger.settings import *  # noqa: F403

if TYPE_CHECKING:
    from intershot.facility.model import Facility

FACILITY: "Facility"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "ninja",  # As an app it serves its own Swagger UI, not a CDN's.
    "intershot.ledger",
    "webapp",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "webapp.middleware.Conventions",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "webapp.errors.ErrorPages",
    "webapp.access.gate.Gate",
    "django.middleware.csrf.CsrfViewMiddleware",
]
ROOT_URLCONF = "webapp.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "webapp.filters"],
            "context_processors": [
                "django.contrib.messages.context_processors.messages",
                "webapp.navigation.frame",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [("plotly", str(files("plotly") / "package_data"))]
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "webapp.Account"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "login"
CSRF_FAILURE_VIEW = "webapp.errors.form_expired"
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    }
}
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # Each ticked channel is a field.
DATA_UPLOAD_MAX_NUMBER_FILES = 0

"""Django's settings for the ledger alone. `open_ledger` adds the facility's database."""

from typing import Any

INSTALLED_APPS = ["intershot.ledger"]
DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "intershot",
        "OPTIONS": {
            "connect_timeout": 5,
            "keepalives_idle": 30,
            "tcp_user_timeout": 60_000,
            # By its own defaults the server would keep a dead machine's locks for two hours.
            "options": "-c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_user_timeout=30000",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True
TIME_ZONE = "UTC"  # Django's own default would move an Airflow task's process to Chicago.
USE_I18N = False
LOGGING_CONFIG = None  # Django's own set-up would remove the handlers of Airflow's task logs.

FROM python:3.11-slim-trixie
# Trixie's pg_dump is of the compose file's PostgreSQL, 17.
RUN apt-get update && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/source pip install --no-cache-dir --constraint /source/constraints.txt '/source[celery,fab]'
RUN useradd --uid 1000 --create-home --home-dir /var/lib/intershot intershot
USER intershot
ENV INTERSHOT_FACILITY=/etc/intershot/facility.toml
ENTRYPOINT ["intershot"]

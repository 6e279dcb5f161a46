"""Celery asks this for Redis's password at each connection, so the password is in no URL, and can change."""

from redis import CredentialProvider

from intershot.facility.load import current_facility


class RedisLogin(CredentialProvider):
    def get_credentials(self) -> tuple[str, str]:
        redis = current_facility().airflow.redis
        assert redis
        return redis.user, redis.password.read()

"""How values are written on pages. Every template has these filters."""

from datetime import datetime

from django import template
from django.utils import timezone
from pydantic import BaseModel

register = template.Library()


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 100:
        return f"{seconds:.{2 if seconds < 10 else 1}f} s"
    minutes, whole_s = divmod(round(seconds), 60)
    return f"{minutes} min {whole_s} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


@register.filter
def clock(seconds: float) -> str:
    minutes, whole_s = divmod(int(abs(seconds)), 60)
    return f"{minutes}:{whole_s:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{whole_s:02}"


@register.filter
def moment(at: datetime | None) -> str:
    """With the date, unless that is today."""
    if at is None:
        return "–"
    local = timezone.localtime(at)
    return f"{local:%H:%M:%S}" if local.date() == timezone.localdate() else f"{local:%Y-%m-%d %H:%M}"


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def plain(value: object, digits: int = 12) -> str:
    """A JSON value, as a person would write it."""
    match value:
        case None:
            return "not set"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.{digits}g}"
        case list():
            return ("; " if dict in map(type, value) else ", ").join(
                plain(v, digits) for v in value
            ) or "none"
        case dict():
            return ", ".join(f"{key}: {plain(v, digits)}" for key, v in value.items()) or "none"
    return str(value)


@register.filter
def as_json(model: BaseModel) -> str:
    return model.model_dump_json()

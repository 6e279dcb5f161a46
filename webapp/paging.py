"""Pages of rows, newest first. A page starts at a key, so the last is as quick as the first."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from pydantic import BaseModel, Field

M = TypeVar("M", bound=Model)


class Window(BaseModel):
    limit: int = Field(default=50, ge=1, le=500, description="How many to give.")
    before: int | None = Field(default=None, description="Where to go on from; `next` holds it.")


@dataclass(frozen=True)
class Page(Generic[M]):
    items: list[M]
    next: str | None


def page_of(request: HttpRequest, rows: QuerySet[M], window: Window) -> Page[M]:
    if window.before is not None:
        rows = rows.filter(pk__lt=window.before)
    items = list(rows.order_by("-pk")[: window.limit + 1])
    if len(items) <= window.limit:
        return Page(items, None)
    query = request.GET.copy()
    query["before"] = str(items[-2].pk)
    return Page(items[:-1], request.build_absolute_uri(f"?{query.urlencode()}"))

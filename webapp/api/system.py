"""How Intershot is doing, and who changed what."""

from datetime import datetime

from django.urls import reverse
from ninja import Query, Router
from pydantic import BaseModel

from webapp.access.views import AuditQuery
from webapp.alerts.current import Alert, current_alerts
from webapp.alerts.parts import Part, parts
from webapp.api.common import OPERATOR, Listed, Row
from webapp.paging import page_of
from webapp.request import Request

router = Router(tags=["system"])


class Index(BaseModel):
    facility: str
    caller: str
    role: str
    openapi: str


class HealthOut(BaseModel):
    parts: list[Part]
    alerts: list[Alert]


class AuditOut(Row):
    at: datetime
    who: str
    action: str
    subject: str


@router.get("/", response=Index)
def index(request: Request) -> Index:
    caller, openapi = request.caller, request.build_absolute_uri(reverse("api:openapi-json"))
    return Index(facility=request.facility.name, caller=caller.name, role=caller.role.label, openapi=openapi)


@router.get("/health", response=HealthOut)
def get_health(request: Request) -> HealthOut:
    return HealthOut(parts=parts(request.facility), alerts=current_alerts(request.facility))


@router.get("/audit", response=Listed[AuditOut], auth=OPERATOR)
def list_audit(request: Request, query: Query[AuditQuery]) -> object:
    return page_of(request, query.entries(), query)

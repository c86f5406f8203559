"""Change lists for tables of any size: paged by key, counted up to a bound, sorted by an index."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import SEARCH_VAR, ChangeList
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import F, Func, Q, QuerySet, Value
from django.db.models.lookups import GreaterThanOrEqual, IsNull, LessThan
from django.http import HttpRequest
from django.utils.text import capfirst

from engagement.storage import batches, pagination
from engagement.storage.sql import MAX_ID
from feed.moderation import formatting
from feed.moderation.decisions import MAX_ITEMS
from feed.posts.timelines import EPOCH, MAX_TIME

CURSOR = "after"
MICROSECOND = timedelta(microseconds=1)


class Row(Func):
    function = "ROW"
    output_field = models.Field()


def _compare(lookup: Any, key: Sequence[str], values: Sequence[Any]) -> Any:
    if len(key) == 1:
        return lookup(F(key[0]), Value(values[0]))
    return lookup(Row(*key), Row(*map(Value, values)))


def _sort_key(model_admin: Any, request: HttpRequest) -> list[str]:
    return [name.removeprefix("-") for name in model_admin.get_ordering(request)]


class KeysetList(ChangeList):
    """Sorts by the admin's `ordering`. The next page starts after the last row, with no OFFSET."""

    model_admin: Any
    scan_limit = f"{MAX_ITEMS:,}"

    def __init__(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        self.cursor = request.GET.get(CURSOR)
        super().__init__(request, *args, **kwargs)
        self.params.pop(CURSOR, None)
        scopes = [spec for spec in self.filter_specs if isinstance(spec, Scope)]
        self.scopes = [scope.describe() for scope in scopes if scope.value()]
        self.choices = [spec for spec in self.filter_specs if spec not in scopes]
        self.title = str(capfirst(self.model_admin.heading or self.opts.verbose_name_plural))

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        found = super().get_filters_params(params)
        return {name: values for name, values in found.items() if name != CURSOR}

    def get_query_string(self, new_params: Any = None, remove: Any = None) -> str:
        return super().get_query_string({CURSOR: None, **(new_params or {})}, remove)

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        return list(queryset.query.order_by)

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        self.key = _sort_key(self.model_admin, request)
        rows = self.model_admin.get_queryset(request).order_by(*(f"-{name}" for name in self.key))
        self.root_queryset = rows.filter(self._after(self.cursor)) if self.cursor else rows
        return super().get_queryset(request, exclude_parameters)

    def get_results(self, request: HttpRequest) -> None:
        size = self.list_per_page
        with batches.by_index():
            rows = list(self.queryset[: size + 1])
            found = (
                self.queryset.values("pk")[: MAX_ITEMS + 1].count() if rows[size:] else len(rows)
            )
        self.result_list = rows[:size]
        self.model_admin.decorate(request, self.result_list)

        self.result_count = min(found, MAX_ITEMS)
        self.found = formatting.at_most(found, MAX_ITEMS)
        self.full_result_count = None
        self.show_full_result_count = self.can_show_all = self.multi_page = False
        self.show_admin_actions = bool(rows)

        edges = (getattr(spec, "edge", None) for spec in self.filter_specs)
        edge = next(filter(None, edges), None)
        self.floor = edge and "_".join(map(str, self._position(edge)))
        after = pagination.next_cursor([self._position(row) for row in rows], size) or self.floor
        self.next_url = after and self.get_query_string({CURSOR: after})
        self.first_url = self.cursor and self.get_query_string()

    def _position(self, row: models.Model) -> list[int]:
        values = (getattr(row, name) for name in self.key)
        return [(v - EPOCH) // MICROSECOND if isinstance(v, datetime) else v for v in values]

    def _after(self, cursor: str) -> Any:
        times = [isinstance(self.opts.get_field(name), models.DateTimeField) for name in self.key]
        try:
            numbers = pagination.position(cursor, *(MAX_TIME if time else MAX_ID for time in times))
        except ValidationError as error:
            raise IncorrectLookupParameters from error
        values = [
            EPOCH + number * MICROSECOND if time else number
            for number, time in zip(numbers, times, strict=True)
        ]
        return _compare(LessThan, self.key, values)


class Scope(admin.SimpleListFilter):
    """Narrows a list to one post, account or the like. A link sets it: there is no drop-down."""

    column: str
    model: type[models.Model]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return []

    def has_output(self) -> bool:
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        under = batches.under(queryset, self.column, self.number)
        return under.none() if self._is_unlisted() else under

    @cached_property
    def _subject(self) -> models.Model | None:
        return self.model._default_manager.filter(pk=self.number).first()

    def _is_unlisted(self) -> bool:
        """Whether it is a source's item or reader, which no moderator's list shows."""
        return getattr(self._subject, "unlisted", False)

    @property
    def number(self) -> int:
        try:
            return pagination.before_id(self.value())
        except ValidationError as error:
            raise IncorrectLookupParameters from error

    def describe(self) -> tuple[Any, Any]:
        subject = None if self._is_unlisted() else self._subject
        return self.title, formatting.subject(subject) if subject else f"number {self.number}"


def scope(title: str, parameter: str, column: str, model: type[models.Model]) -> type[Scope]:
    attributes = {"title": title, "parameter_name": parameter, "column": column, "model": model}
    return type(Scope.__name__, (Scope,), attributes)


class Choices(admin.SimpleListFilter):
    """A filter with fixed choices, each served by an index."""

    template = "admin/moderation/parts/choices.html"
    options: dict[str, tuple[str, Q]]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(value, label) for value, (label, _) in self.options.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (value := self.value()):
            return queryset
        if value not in self.options:
            raise IncorrectLookupParameters
        return queryset.filter(self.options[value][1])


class Unindexed(Choices):
    """No index serves these choices, so a page looks through at most MAX_ITEMS rows.

    It must be the last of a list's filters.
    """

    edge: models.Model | None = None  # The last row looked at, if there are more.
    always = Q()  # A condition that holds whichever is chosen, or none.

    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        self.key = _sort_key(model_admin, request)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        # A search has few matches, wherever they are in the list.
        if (self.value() or self.always) and not request.GET.get(SEARCH_VAR, "").strip():
            with batches.by_index():
                last = list(queryset.only(*self.key)[MAX_ITEMS - 1 : MAX_ITEMS + 1])
            if len(last) == 2:
                self.edge = last[0]
                values = [getattr(self.edge, name) for name in self.key]
                queryset = queryset.filter(_compare(GreaterThanOrEqual, self.key, values))
        return super().queryset(request, queryset.filter(self.always))


def level(parent_id: Any) -> type[Unindexed]:
    """Tells replies from other posts, given an expression for the parent's id of a row's post."""

    class Level(Unindexed):
        title = "Kind"
        parameter_name = "level"
        options = {
            "posts": ("Not replies", Q(IsNull(parent_id, True))),
            "replies": ("Replies", Q(IsNull(parent_id, False))),
        }

    return Level

"""django-celery-beat's admin, cut down to what this site's jobs obey.

Jobs take no arguments, share one queue and run at intervals, which is what health judges them by.
"""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django_celery_beat import admin as beat
from django_celery_beat import models
from kombu.exceptions import OperationalError
from redis import RedisError

from config.celery import app

admin.site.unregister(
    [
        models.PeriodicTask,
        models.IntervalSchedule,
        models.CrontabSchedule,
        models.SolarSchedule,
        models.ClockedSchedule,
    ]
)


class KeepsBuiltInJobs(admin.ModelAdmin):
    """Refuses to delete the row of a built-in job, which beat would add again at its next start."""

    task_lookup = "pk"

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *summary, protected = super().get_deleted_objects(objs, request)
        built_in = models.PeriodicTask.objects.filter(
            name__in=settings.JOB_SECONDS, **{f"{self.task_lookup}__in": [row.pk for row in objs]}
        )
        return *summary, [*protected, *(f"The built-in job {row.name}" for row in built_in)]


@admin.register(models.PeriodicTask)
class PeriodicTaskAdmin(KeepsBuiltInJobs, beat.PeriodicTaskAdmin):
    form = forms.ModelForm
    fieldsets = None
    fields = ("name", "task", "enabled", "interval", "description")
    list_display = ("name", "enabled", "scheduler")
    list_filter = ("enabled",)
    date_hierarchy = None
    # The library's template has an inline script, which the site's policy forbids.
    change_form_template = None

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return ("name", "task") if obj and obj.name in settings.JOB_SECONDS else ()

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "task":
            return forms.ChoiceField(choices=[(job, job) for job in settings.JOB_SECONDS])
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    @admin.action(description="Run selected tasks", permissions=["change"])
    def run_tasks(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        """Sends them by name, so that the web server need not load their code."""
        try:
            with app.connection_for_write() as broker:
                broker.ensure_connection(max_retries=0)
                for row in queryset:
                    app.send_task(row.task, connection=broker, retry=False)
        except (OperationalError, RedisError):
            self.message_user(request, "Redis is not answering, so no job runs.", messages.ERROR)
        else:
            names = ", ".join(row.name for row in queryset)
            self.message_user(request, f"Sent to the worker: {names}.")


@admin.register(models.IntervalSchedule)
class IntervalScheduleAdmin(KeepsBuiltInJobs):
    task_lookup = "interval"

    def formfield_for_choice_field(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        periods = [each for each in db_field.choices if each[0] != "microseconds"]
        return super().formfield_for_choice_field(db_field, request, choices=periods, **kwargs)

import pytest
from django.apps import apps
from django.db import connection, models
from django.db.migrations.state import ModelState
from django.test.utils import isolate_apps

from engagement.keys import CascadeKey
from engagement.storage import sql

pytestmark = pytest.mark.django_db

CASCADES = """
SELECT conrelid::regclass::text, attname FROM pg_constraint
JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1] WHERE confdeltype = 'c'
"""


def test_every_cascade_key_has_its_constraint_in_the_database():
    declared = {
        (model._meta.db_table, field.column)
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, CascadeKey)
    }
    assert declared == set(sql.rows(CASCADES))


@isolate_apps("engagement")
def test_a_new_cascade_key_needs_nothing_but_makemigrations():
    class Shelf(models.Model):  # noqa: DJ008
        class Meta:
            app_label = "engagement"

    class Book(models.Model):  # noqa: DJ008
        shelf = CascadeKey(Shelf)

        class Meta:
            app_label = "engagement"

    [constraint] = ModelState.from_model(Book).options["constraints"]
    assert constraint.name == "engagement_book_shelf_id_fk"
    with connection.schema_editor() as editor:
        editor.create_model(Book)
        editor.create_model(Shelf)
    Book.objects.create(shelf=Shelf.objects.create())
    sql.rows("DELETE FROM engagement_shelf")
    assert not Book.objects.exists()

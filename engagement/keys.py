"""Foreign keys that Postgres cascades. Migrations import this module by name, so it cannot move.

Django's own cascade loads every row, and fails if another arrives midway. Its constraints are
also deferred, so a missing row would only be noticed at COMMIT.
"""

from typing import Any

from django.db import migrations, models

ADD = "ALTER TABLE {} ADD CONSTRAINT {} FOREIGN KEY ({}) REFERENCES {} (id) ON DELETE CASCADE"
DROP = "ALTER TABLE {} DROP CONSTRAINT {}"


class CascadeKey(models.ForeignKey):
    """A key with ON DELETE CASCADE. It adds its own `Cascade`, which `makemigrations` picks up."""

    def __init__(self, to: Any, **options: Any) -> None:
        options.update(on_delete=models.DO_NOTHING, db_constraint=False)
        options.setdefault("db_index", False)
        super().__init__(to, **options)

    def contribute_to_class(self, cls: Any, name: str, *args: Any, **options: Any) -> None:
        super().contribute_to_class(cls, name, *args, **options)
        meta = cls._meta
        # A migration's copy of a model has only the constraints that earlier migrations added.
        if cls.__module__ != "__fake__" and not meta.abstract:
            constraint = Cascade(field=name, name=f"{meta.db_table}_{self.column}_fk")
            meta.constraints = meta.original_attrs["constraints"] = [*meta.constraints, constraint]

    def deconstruct(self) -> Any:
        name, path, args, options = super().deconstruct()
        del options["on_delete"], options["db_constraint"]
        return name, path, args, options | {"db_index": self.db_index}  # type: ignore[attr-defined]


class Cascade(models.BaseConstraint):
    def __init__(self, *, field: str, name: str) -> None:
        super().__init__(name=name)
        self.field = field

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cascade) and self.deconstruct() == other.deconstruct()

    def deconstruct(self) -> Any:
        return "engagement.keys.Cascade", (), {"field": self.field, "name": self.name}

    def constraint_sql(self, model: Any, schema_editor: Any) -> Any:
        # The table that it refers to may be created later in the same migration.
        schema_editor.deferred_sql.append(self.create_sql(model, schema_editor))

    def create_sql(self, model: Any, schema_editor: Any) -> Any:
        key = model._meta.get_field(self.field)
        target = key.related_model._meta.db_table
        return ADD.format(model._meta.db_table, self.name, key.column, target)

    def remove_sql(self, model: Any, schema_editor: Any) -> Any:
        return DROP.format(model._meta.db_table, self.name)

    def validate(self, *args: Any, **options: Any) -> None:
        """The key's own validation has looked for the row."""


def cascade(table: str, column: str, target: str) -> migrations.RunSQL:
    """The same constraint, as the initial migrations add it."""
    name = f"{table}_{column}_fk"
    return migrations.RunSQL(ADD.format(table, name, column, target), DROP.format(table, name))

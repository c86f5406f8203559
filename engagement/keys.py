"""Foreign keys that Postgres cascades.

Django's own cascade loads every row, and fails if another arrives midway. Its constraints are
also deferred, so a missing row would only be noticed at COMMIT.
"""

from typing import Any

from django.db import migrations, models


class CascadeKey(models.ForeignKey):
    """A key whose constraint a `cascade` operation adds, and whose index the model declares."""

    def __init__(self, to: Any, **options: Any) -> None:
        options.update(on_delete=models.DO_NOTHING, db_constraint=False)
        options.setdefault("db_index", False)
        super().__init__(to, **options)

    def deconstruct(self) -> Any:
        name, path, args, options = super().deconstruct()
        del options["on_delete"], options["db_constraint"]
        return name, path, args, options | {"db_index": self.db_index}  # type: ignore[attr-defined]


def cascade(table: str, column: str, target: str) -> migrations.RunSQL:
    """The migration operation that backs a `CascadeKey`."""
    name = f"{table}_{column}_fk"
    return migrations.RunSQL(
        f"ALTER TABLE {table} ADD CONSTRAINT {name}"
        f" FOREIGN KEY ({column}) REFERENCES {target} (id) ON DELETE CASCADE",
        f"ALTER TABLE {table} DROP CONSTRAINT {name}",
    )

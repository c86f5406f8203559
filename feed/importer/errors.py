from datetime import datetime


class Refusal(Exception):
    """The import or export cannot go on. The message names the cause, and what to do."""


class BadValue(Exception):
    """A cell cannot be used. The message is the same for every cell with this fault."""


class Mended(BadValue):
    """A cell can be used as `value`, unless its row depends on its being exact."""

    def __init__(self, fault: str, remedy: str, value: object) -> None:
        super().__init__(fault)
        self.remedy, self.value = remedy, value


class Ambiguous(Exception):
    """A value has two readings, which puts its whole column in doubt."""


class FutureDate(BadValue):
    """In a column such as `published_at`, this means that the post is scheduled."""

    def __init__(self, moment: datetime) -> None:
        super().__init__("is in the future")
        self.moment = moment

class Refusal(Exception):
    """The import or export cannot go on. The message names the cause, and what to do."""


class BadValue(Exception):
    """One row cannot be used. The message is the same for every row with this fault."""


class Ambiguous(Exception):
    """A value has two readings, which puts its whole column in doubt."""


class FutureDate(BadValue):
    """In a column such as `published_at`, this means that the post is scheduled."""

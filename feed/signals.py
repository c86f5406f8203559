"""What members do, for the packages above the one that does it.

Each is sent inside the write's transaction. Imports send none.
"""

from django.dispatch import Signal

# With `post`, `created` (False for an edit) and `mentioned`, the ids that it newly names.
post_written = Signal()
# With `follower_id` and `followed_id`, when a follow is new.
followed = Signal()

"""Everything that a moderator can do: to what it applies, what it changes, and how to say so."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from engagement import replies
from feed import deletion
from feed.accounts import tokens
from feed.images.models import Image
from feed.models import ApiToken, Post, User
from feed.moderation import bursts, recounts, removals, reports, roles, suspension, threads
from feed.moderation.models import Case, Decision
from feed.posts import first_page, held, posts
from feed.site import pins
from feed.site.models import Pin
from feed.spam import standing
from feed.spam.models import Standing
from ranking.models import RingMember
from ranking.trending import rings

Kind = Decision.Kind
Ids = Sequence[int]
Target = type[Post] | type[User] | type[Image] | type[ApiToken]


@dataclass(frozen=True, kw_only=True)
class Queue:
    """What waits on a post for review. An action closes only as much as its confirmation showed."""

    # For each post in the queue, the ids of the first and last report or like that wait.
    id_ranges: Callable[[Ids], dict[int, tuple[int, int]]]
    # Takes, for each post, the last id that the moderator saw.
    close: Callable[[Mapping[int, int], Decision], None]
    # {} stands for a count such as "3 posts".
    still_open: str


REPORTS = Queue(
    id_ranges=reports.id_ranges,
    close=reports.close,
    still_open="New reports of {} arrived while you were deciding. They are still open.",
)
BURSTS = Queue(
    id_ranges=bursts.id_ranges,
    close=lambda last_seen, _: bursts.clear(last_seen),
    still_open="A later burst, which you have not seen, keeps {} on the list.",
)


@dataclass(frozen=True, kw_only=True)
class Action:
    kind: Kind
    model: Target
    # Turns the chosen ids into those to act on. `noun` names these, if their model does not.
    resolve: Callable[[Ids], Ids] = list
    noun: str = ""
    button: str
    # In these three, {} stands for a count such as "3 posts".
    question: str
    done: str
    begun: str = "The work on {} has begun, and goes on in the background."
    effect: str
    # The notifications of the members affected, and of those whose reports it closes.
    notice: str = ""
    reporters_notice: str = ""
    applies_to: Q
    # Runs in the transaction that logs the decision, with the rows locked.
    change: Callable[[Ids, Decision], object] | None = None
    closes: Queue | None = None
    # Runs after the commit. Returns False if it left work for the worker.
    follow_up: Callable[[Ids], bool | None] = lambda ids: True
    undone_by: Kind | None = None
    usual_reason: str = ""
    severe: bool = False
    ends_access: bool = False
    superusers_only: bool = False
    # It harms no author, so moderators may take it on their own posts and on a superuser's.
    any_author: bool = False
    reranks: bool = False


def _has_one_of(rows: QuerySet[Any]) -> Q:
    # A scalar subquery probes an index for each post. EXISTS may read all the rows instead.
    return Q(IsNull(Subquery(rows.filter(post=OuterRef("pk")).values("pk")[:1]), False))


def _set(post_ids: Ids, **fields: Any) -> None:
    Post.objects.filter(pk__in=post_ids).update(**fields)


def _set_hidden(post_ids: Ids, hidden_at: datetime | None) -> None:
    _set(post_ids, hidden_at=hidden_at)
    replies.publish_on_commit(post_ids)


def _has_standing(**fields: Any) -> Q:
    return Q(Exists(Standing.objects.filter(account=OuterRef("pk"), **fields)))


def _in_ring(*, cleared: bool) -> Q:
    return Q(Exists(RingMember.objects.filter(user=OuterRef("pk"), cleared=cleared)))


def _trust(user_ids: Ids) -> None:
    standing.set_trusted(user_ids, True)
    first_page.unfold(user_ids)


def revoke_tokens(token_ids: Ids) -> None:
    for pk, user_id in ApiToken.objects.filter(pk__in=token_ids).values_list("pk", "user_id"):
        tokens.revoke(user_id=user_id, token_id=pk)


_ALL = [
    Action(
        kind=Kind.HIDE,
        model=Post,
        button="Hide",
        question="Hide {}",
        done="Hid {}.",
        effect="A hidden post leaves every list, search and link, and takes no more likes or views."
        " Its reports are closed. Its counts are kept, and you can restore it.",
        notice="A moderator hid your post.",
        reporters_notice="A moderator hid a post that you reported.",
        applies_to=Q(hidden_at=None),
        change=lambda ids, decision: _set_hidden(ids, decision.created_at),
        closes=REPORTS,
        undone_by=Kind.RESTORE,
    ),
    Action(
        kind=Kind.RESTORE,
        model=Post,
        button="Restore",
        question="Restore {}",
        done="Restored {}.",
        effect="A restored post comes back with its likes and views, unless its author is"
        " suspended.",
        notice="A moderator restored your post.",
        applies_to=Q(hidden_at__isnull=False, held_for=""),
        change=lambda ids, _: _set_hidden(ids, None),
        undone_by=Kind.HIDE,
        reranks=True,
    ),
    Action(
        kind=Kind.APPROVE,
        model=Post,
        button="Approve",
        question="Approve {}",
        done="Approved {}.",
        effect="The post is published with the time when it was written. Those whom it answers or"
        " mentions are notified now.",
        notice="A moderator approved your post.",
        applies_to=~Q(held_for=""),
        change=lambda ids, _: held.approve(ids),
        undone_by=Kind.HOLD,
        usual_reason="The post is not spam.",
    ),
    Action(
        kind=Kind.REJECT,
        model=Post,
        button="Reject",
        question="Reject {}",
        done="Rejected {}.",
        effect="The post leaves the queue, and is kept among the hidden posts. Its author is told.",
        notice="A moderator did not approve your post.",
        applies_to=~Q(held_for=""),
        change=lambda ids, _: held.reject(ids),
        undone_by=Kind.HOLD,
        usual_reason="Spam.",
    ),
    Action(
        kind=Kind.HOLD,
        model=Post,
        button="Hold again",
        question="Hold {} again",
        done="Put {} back in the queue.",
        effect="The post is out of other members' sight until it is approved.",
        notice="Your post is waiting for a moderator again.",
        applies_to=Q(held_for=""),
        change=lambda ids, decision: held.hold(ids, since=decision.created_at),
        usual_reason="Another look is needed.",
    ),
    Action(
        kind=Kind.BAR,
        model=Post,
        button="Keep out of trending",
        question="Keep {} out of trending",
        done="Kept {} out of trending.",
        effect="The post stays everywhere else, and goes on taking likes and views.",
        applies_to=Q(may_trend=True),
        change=lambda ids, _: _set(ids, may_trend=False),
        undone_by=Kind.UNBAR,
    ),
    Action(
        kind=Kind.UNBAR,
        model=Post,
        button="Allow to trend",
        question="Allow {} to trend",
        done="Allowed {} to trend.",
        effect="Within a few seconds the post is ranked like any other.",
        applies_to=Q(may_trend=False),
        change=lambda ids, _: _set(ids, may_trend=True),
        undone_by=Kind.BAR,
        reranks=True,
    ),
    Action(
        kind=Kind.LOCK,
        model=Post,
        resolve=threads.roots,
        noun="thread",
        button="Lock thread",
        question="Lock {}",
        done="Locked {}.",
        effect="Nobody can reply anywhere in the thread. Its posts stay, and go on taking likes."
        " The author of its first post is told.",
        notice="A moderator locked your thread, so it takes no more replies.",
        applies_to=Q(locked_at=None),
        change=lambda ids, decision: _set(ids, locked_at=decision.created_at),
        undone_by=Kind.UNLOCK,
    ),
    Action(
        kind=Kind.UNLOCK,
        model=Post,
        resolve=threads.roots,
        noun="thread",
        button="Unlock thread",
        question="Unlock {}",
        done="Unlocked {}.",
        effect="The thread takes replies again.",
        notice="A moderator unlocked your thread.",
        applies_to=Q(locked_at__isnull=False),
        change=lambda ids, _: _set(ids, locked_at=None),
        undone_by=Kind.LOCK,
    ),
    Action(
        kind=Kind.PIN,
        model=Post,
        button="Pin",
        question="Pin {}",
        done="Pinned {}.",
        effect="A pinned post stays on top of the front page until it is unpinned."
        f" Up to {pins.MAX_PINS} can be pinned at a time.",
        applies_to=Q(visible=True, parent_id=None) & ~_has_one_of(Pin.objects.all()),
        change=lambda ids, _: pins.add(post_ids=ids),
        undone_by=Kind.UNPIN,
        usual_reason="Worth everyone's attention",
        any_author=True,
    ),
    Action(
        kind=Kind.UNPIN,
        model=Post,
        button="Unpin",
        question="Unpin {}",
        done="Unpinned {}.",
        effect="The post goes back to its place among the latest.",
        applies_to=_has_one_of(Pin.objects.all()),
        change=lambda ids, _: pins.remove(post_ids=ids),
        undone_by=Kind.PIN,
        usual_reason="No longer current",
        any_author=True,
    ),
    Action(
        kind=Kind.REMOVE_IMAGE,
        model=Image,
        button="Remove",
        question="Remove {}",
        done="Removed {}.",
        effect="The image is deleted. The rest of its post stays, and a post with nothing else is"
        " deleted too. This cannot be undone: hide the post if you may want it back.",
        notice="A moderator removed an image from your post.",
        applies_to=Q(post__isnull=False, post__deleted_at=None),
        change=lambda ids, _: removals.remove_images(ids),
        severe=True,
    ),
    Action(
        kind=Kind.DISMISS,
        model=Post,
        button="Dismiss reports",
        question="Dismiss the reports of {}",
        done="Dismissed the reports of {}.",
        effect="The post stays as it is and leaves the queue. A new report brings it back.",
        reporters_notice="A moderator reviewed a post that you reported, and left it up.",
        applies_to=_has_one_of(Case.objects.filter(closed_by=None)),
        closes=REPORTS,
        undone_by=Kind.REOPEN,
        usual_reason="The post breaks no rule.",
    ),
    Action(
        kind=Kind.REOPEN,
        model=Post,
        button="Reopen reports",
        question="Reopen the reports of {}",
        done="Reopened the reports of {}.",
        effect="The reports go back to the queue, beside any that have come since.",
        applies_to=_has_one_of(Case.objects.filter(closed_by__isnull=False)),
        undone_by=Kind.DISMISS,
        usual_reason="Another look is needed.",
    ),
    Action(
        kind=Kind.CLEAR,
        model=Post,
        button="Not suspicious",
        question="Clear {} of suspicion",
        done="Cleared {} of suspicion.",
        effect="The post leaves the list of suspicious posts. A later burst brings it back.",
        applies_to=_has_one_of(bursts.listed()),
        closes=BURSTS,
        usual_reason="The likes look real.",
    ),
    Action(
        kind=Kind.CLEAR_RING,
        model=User,
        button="Not a ring",
        question="Clear {} of suspicion",
        done="Cleared {} of suspicion.",
        effect="Their likes and views count as usual in trending, and they are left out of the"
        f" search for rings for up to {rings.KEPT_FOR.days} days.",
        applies_to=_in_ring(cleared=False),
        change=lambda ids, _: rings.set_cleared(ids, True),
        undone_by=Kind.RELIST_RING,
        usual_reason="They look like real members.",
        reranks=True,
    ),
    Action(
        kind=Kind.RELIST_RING,
        model=User,
        button="List again",
        question="List {} as a ring again",
        done="Listed {} as a ring again.",
        effect="Their likes and views stop helping their posts to trend.",
        applies_to=_in_ring(cleared=True),
        change=lambda ids, _: rings.set_cleared(ids, False),
        undone_by=Kind.CLEAR_RING,
        usual_reason="Another look is needed.",
        reranks=True,
    ),
    Action(
        kind=Kind.RECONCILE,
        model=Post,
        any_author=True,
        button="Reconcile",
        question="Reconcile {}",
        done="Reconciled {}.",
        begun="Reconciling {} in the background. Reload in a few seconds for the result.",
        effect="Likes, views and replies are recounted from their rows, and any total or Redis"
        " count that disagrees is repaired. Readers are not held up.",
        applies_to=Q(),
        change=lambda ids, _: recounts.ask(ids),
        follow_up=recounts.run_if_small,
        usual_reason="Checking the counts.",
    ),
    Action(
        kind=Kind.DELETE_POST,
        model=Post,
        button="Delete",
        question="Delete {}",
        done="Deleted {}.",
        effect="The post is gone at once, and its likes, views and reports follow in the"
        " background. This cannot be undone: hide the post if you may want it back.",
        notice="A moderator deleted your post.",
        reporters_notice="A moderator deleted a post that you reported.",
        applies_to=Q(),
        change=lambda ids, _: posts.delete_many(ids),
        closes=REPORTS,
        severe=True,
    ),
    Action(
        kind=Kind.SUSPEND,
        model=User,
        button="Suspend",
        question="Suspend {}",
        done="Suspended {}.",
        begun="Suspended {}. The rest of the likes are leaving the counts in the background.",
        effect="Sessions and API tokens stop, posts go out of sight, and likes leave every count"
        " and ranking. Undo gives back exactly that.",
        notice="A moderator suspended your account.",
        applies_to=Q(suspended_at=None),
        change=lambda ids, decision: suspension.mark(ids, suspended_at=decision.created_at),
        follow_up=suspension.settle,
        reranks=True,
        ends_access=True,
        undone_by=Kind.UNSUSPEND,
    ),
    Action(
        kind=Kind.UNSUSPEND,
        model=User,
        button="Undo suspension",
        question="Undo the suspension of {}",
        done="Undid the suspension of {}.",
        begun="Undid the suspension of {}. The rest of the likes are on their way back.",
        effect="Access, posts and likes come back, each like with its own time. A post that was"
        " hidden or deleted stays so.",
        notice="A moderator ended the suspension of your account.",
        applies_to=Q(suspended_at__isnull=False),
        change=lambda ids, _: suspension.mark(ids, suspended_at=None),
        follow_up=suspension.settle,
        reranks=True,
    ),
    Action(
        kind=Kind.TRUST,
        model=User,
        button="Trust",
        question="Trust {}",
        done="Trusted {}.",
        effect="The limits on new accounts end for it, and its likes help other newcomers. Its"
        " folded posts join the latest posts. Its held posts still wait for your decision.",
        applies_to=Q(signed_up=True) & ~_has_standing(trusted=True),
        change=lambda ids, _: _trust(ids),
        undone_by=Kind.DISTRUST,
        usual_reason="A real member.",
    ),
    Action(
        kind=Kind.DISTRUST,
        model=User,
        button="Stop trusting",
        question="Stop trusting {}",
        done="Stopped trusting {}.",
        effect="The account has the limits that its age and its likes give it.",
        applies_to=_has_standing(trusted=True),
        change=lambda ids, _: standing.set_trusted(ids, False),
        follow_up=lambda ids: first_page.fold(),
        undone_by=Kind.TRUST,
    ),
    Action(
        kind=Kind.UNFLAG,
        model=User,
        button="Dismiss flag",
        question="Dismiss the flag on {}",
        done="Dismissed the flag on {}.",
        effect="The account leaves the queue and keeps its limits. It can be flagged again.",
        applies_to=_has_standing(flagged_at__isnull=False),
        change=lambda ids, _: standing.set_flagged_at(ids, None),
        undone_by=Kind.FLAG,
        usual_reason="It does not look like spam.",
    ),
    Action(
        kind=Kind.FLAG,
        model=User,
        button="Flag again",
        question="Flag {} again",
        done="Flagged {} again.",
        effect="The account goes back to the queue.",
        applies_to=_has_standing(flagged_at=None, flagged_for__gt=""),
        change=lambda ids, decision: standing.set_flagged_at(ids, decision.created_at),
        undone_by=Kind.UNFLAG,
        usual_reason="Another look is needed.",
    ),
    Action(
        kind=Kind.REMOVE_AVATAR,
        model=User,
        button="Remove avatar",
        question="Remove the avatar of {}",
        done="Removed the avatar of {}.",
        effect="The picture is deleted, and the account shows its initials. This cannot be undone,"
        " but its owner can upload another.",
        notice="A moderator removed your avatar.",
        applies_to=~Q(avatar=""),
        change=lambda ids, _: removals.remove_avatars(ids),
        severe=True,
    ),
    Action(
        kind=Kind.DELETE_ACCOUNT,
        model=User,
        button="Delete",
        question="Delete {}",
        done="Deleted {}.",
        effect="Access ends and the posts go at once. Likes and follows go in the background, and"
        " counts fall with them. This cannot be undone: suspend an account that you may want back.",
        applies_to=Q(),
        change=lambda ids, _: deletion.close_accounts(ids),
        follow_up=deletion.clear_out,
        ends_access=True,
        reranks=True,
        severe=True,
    ),
    Action(
        kind=Kind.APPOINT,
        model=User,
        button="Make moderator",
        question="Let {} moderate",
        done="Added {} to the moderators.",
        effect="A moderator can do all that these pages offer, but cannot change anyone's rights or"
        " act on other staff.",
        applies_to=Q(is_active=True, is_superuser=False)
        & ~Q(is_staff=True, pk__in=roles.members()),
        change=lambda ids, _: roles.appoint(ids),
        undone_by=Kind.DEMOTE,
        superusers_only=True,
    ),
    Action(
        kind=Kind.DEMOTE,
        model=User,
        button="Remove as moderator",
        question="Stop {} from moderating",
        done="Removed {} from the moderators.",
        effect="The account loses the admin and keeps all else. Its decisions stay in the log.",
        applies_to=Q(is_staff=True, is_superuser=False),
        change=lambda ids, _: roles.demote(ids),
        undone_by=Kind.APPOINT,
        superusers_only=True,
    ),
    Action(
        kind=Kind.REVOKE_TOKEN,
        model=ApiToken,
        button="Revoke",
        question="Revoke {}",
        done="Revoked {}.",
        effect="The token stops working from the next request. The likes and views that it sent"
        " stay. This cannot be undone, but the operator can make a new token.",
        applies_to=Q(service=True),
        change=lambda ids, _: revoke_tokens(ids),
        severe=True,
        superusers_only=True,
    ),
]

ACTIONS: dict[str, Action] = {action.kind: action for action in _ALL}

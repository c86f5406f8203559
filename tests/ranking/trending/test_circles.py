from hypothesis import given
from hypothesis import strategies as st

from ranking.trending import circles
from ranking.trending.circles import Like

RING = set(range(100, 110))
HONEST = st.integers(0, 29)


def clique(accounts):
    return [Like(one, other) for one in accounts for other in accounts if one != other]


@given(
    honest=st.lists(st.builds(Like, HONEST, HONEST), max_size=150),
    disguise=st.lists(st.builds(Like, st.sampled_from(sorted(RING)), HONEST), max_size=150),
)
def test_whatever_else_a_ring_likes_it_is_found_and_nobody_is_drawn_into_it(honest, disguise):
    crowd = [Like(reader, 200) for reader in range(300, 400)]
    likes = clique(RING) + honest + disguise + crowd

    found = circles.find(likes, days=dict.fromkeys(range(400), 30))
    assert [circle.members for circle in found if circle.members & RING] == [RING]


def test_a_long_chain_of_accounts_is_walked_without_recursion():
    likes = [Like(n, (n + step) % 3000) for n in range(3000) for step in (1, 2)]
    crowd = [Like(reader, 5000) for reader in range(6000, 13000)]

    [circle] = circles.find(likes + crowd, days=dict.fromkeys(range(13000), 30))
    assert circle.members == set(range(3000))

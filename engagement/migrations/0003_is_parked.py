"""The test that each like and unlike makes for a parked like."""

from django.db import migrations

# A function, so that it can set the planner's options. The table is usually empty, and a plan
# that was prepared then would read all of it for every like once a suspension has filled it.
# `= ANY` with the ORDER BY rules out the index on the post alone.
CREATE = """
CREATE FUNCTION engagement_is_parked(liker bigint, post bigint) RETURNS boolean
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_sort = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    PERFORM FROM engagement_parkedlike WHERE user_id = ANY(ARRAY[liker]) AND post_id = post
    ORDER BY user_id;
    RETURN FOUND;
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("engagement", "0002_cascade_constraints")]

    operations = [migrations.RunSQL([CREATE], "DROP FUNCTION engagement_is_parked")]

-- Adds one committed transaction's change, unless the count has it already. Returns the likes, or
-- false if there is no fresh count: that must be seeded, since a change alone is not a count.
local key, transaction, change, max_age = KEYS[2], ARGV[3], ARGV[4], tonumber(ARGV[5])

local likes, _, read_at, snapshot = fetch(key, 'snapshot')
if not (snapshot and usable(read_at) and now - read_at <= max_age) then
    return false
end
if lacks(snapshot, transaction) and redis.call('HSETNX', key, transaction, change) == 1 then
    return redis.call('HINCRBY', key, 'likes', change)
end
return likes

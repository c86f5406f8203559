-- Offers one live read, whose likes, views and replies follow in threes. Returns what each key then
-- holds, or false if the read is too old to keep.
local snapshot, server = ARGV[3], ARGV[4]
local read_at = math.min(tonumber(ARGV[5]), now)
if not fresh(read_at, now) then
    return false
end

-- How many transactions had ended. Of two snapshots, the newer has seen more.
local function ended(text)
    local xmax, running = string.match(text, ':(%d+):(.*)')
    return tonumber(xmax) - select(2, string.gsub(running, '%d+', ''))
end

local function store(key, likes, views, replies)
    local held_likes, held_views, held_at, held_snapshot, held_server, held_replies =
        fetch(key, 'snapshot', 'server', 'replies')
    local changes = {}
    -- A key that had expired before this read began knows nothing that the read does not.
    if held_snapshot and held_server == server and fresh(held_at, read_at) then
        if ended(held_snapshot) > ended(snapshot) then
            return {held_likes, held_views, tonumber(held_replies) or replies}
        end
        local fields = redis.call('HGETALL', key)
        for i = 1, #fields, 2 do
            if tonumber(fields[i]) and lacks(snapshot, fields[i]) then
                changes[fields[i]] = fields[i + 1]
                likes = likes + fields[i + 1]
            end
        end
    end
    redis.call('UNLINK', key)
    redis.call('HSET', key, 'likes', likes, 'views', views, 'replies', replies, 'read_at', read_at,
        'snapshot', snapshot, 'server', server)
    for transaction, change in pairs(changes) do
        redis.call('HSET', key, transaction, change)
    end
    -- An expired key shows nothing, but stays for any read that began before it expired.
    redis.call('PEXPIREAT', key, read_at + 2 * lifetime)
    return {likes, views, replies}
end

local answers = {}
for i = 1, #KEYS - 1 do
    local likes, views, replies = unpack(ARGV, 3 + 3 * i, 5 + 3 * i)
    answers[i] = store(KEYS[i + 1], tonumber(likes), tonumber(views), tonumber(replies))
end
return answers

-- Shared by the scripts beside it. A post's key is a hash of:
--   likes, views   the display count
--   replies        the same; a key from before replies were counted lacks it, and is not shown
--   snapshot       the Postgres snapshot (xmin:xmax:ids in progress) that it was read in
--   read_at        when that read began, in milliseconds
--   server         which run of Postgres answered; a restored one reuses transaction ids
--   <id> ...       the net change in likes of each transaction that has been added since
local lifetime, since_outage = tonumber(ARGV[1]), tonumber(ARGV[2])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- KEYS[1] holds when the last outage that any process met ended. The posts' keys follow it.
local outage_ended = tonumber(redis.pcall('GET', KEYS[1]))
if not outage_ended or outage_ended > now then
    outage_ended = 0
end
if since_outage < lifetime and now - since_outage > outage_ended then
    outage_ended = now - since_outage
    redis.pcall('SET', KEYS[1], outage_ended, 'PX', lifetime)
end

-- The key's likes, views and read_at, however old, then any further fields. Nil if it is corrupt.
local function fetch(key, ...)
    local fields = redis.pcall('HMGET', key, 'likes', 'views', 'read_at', ...)
    local likes, views, read_at = tonumber(fields[1]), tonumber(fields[2]), tonumber(fields[3])
    if likes and views and read_at and read_at <= now then
        return likes, views, read_at, unpack(fields, 4)
    end
end

local function fresh(read_at, moment)
    return read_at and moment < read_at + lifetime
end

-- A key from before an outage has missed changes, so it is neither shown nor added to.
local function usable(read_at)
    return fresh(read_at, now) and read_at > outage_ended
end

local function lacks(snapshot, transaction)
    local xmax, running = string.match(snapshot, ':(%d+):(.*)')
    return tonumber(transaction) >= tonumber(xmax)
        or string.find(',' .. running .. ',', ',' .. transaction .. ',', 1, true) ~= nil
end

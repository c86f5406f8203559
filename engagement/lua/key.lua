-- Shared by the scripts beside it. A post's key is a hash of:
--   likes, views   the display count
--   snapshot       the Postgres snapshot (xmin:xmax:ids in progress) that it was read in
--   read_at        when that read began, in milliseconds
--   server         which run of Postgres answered; a restored one reuses transaction ids
--   <id> ...       the +1 or -1 of each transaction that has been added since
local lifetime = tonumber(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- The key's counts and read_at, however old, then any further fields. A garbled key is no key.
local function fetch(key, ...)
    local fields = redis.pcall('HMGET', key, 'likes', 'views', 'read_at', ...)
    local likes, views, read_at = tonumber(fields[1]), tonumber(fields[2]), tonumber(fields[3])
    if likes and views and read_at and read_at <= now then
        return likes, views, read_at, fields[4], fields[5]
    end
end

local function fresh(read_at, moment)
    return read_at and moment < read_at + lifetime
end

local function lacks(snapshot, transaction)
    local xmax, running = string.match(snapshot, ':(%d+):(.*)')
    return tonumber(transaction) >= tonumber(xmax)
        or string.find(',' .. running .. ',', ',' .. transaction .. ',', 1, true) ~= nil
end

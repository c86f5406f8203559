-- For wrk: guests who arrive at a set rate whatever the answers, as a real crowd does. One who gets
-- the page reports a view and asks for counts. Each request is stamped, as a proxy would do.
-- The file has the rate on its first line, then each guest's three requests, separated by "|".
local ffi = require("ffi")
ffi.cdef("int gettimeofday(long *time, void *zone);")
local clock, guests, threads, queue = ffi.new("long[2]"), {}, {}, {}
local rate, began, booked = nil, nil, 0
arrived, admitted, recorded = 0, 0, 0

local function now()
    ffi.C.gettimeofday(clock, nil)
    return tonumber(clock[0]) + tonumber(clock[1]) / 1e6
end

function setup(thread)
    threads[#threads + 1] = thread
end

function init(args)
    for line in io.lines(args[1]) do
        if rate then
            guests[#guests + 1] = {line:gsub("\t", "\r\n"):match("(.-)|(.-)|(.*)")}
        end
        rate = rate or tonumber(line)
    end
end

-- A connection that comes free takes a request that is owed, or else waits for the next guest.
function delay()
    began = began or now()
    if #queue > 0 then
        return 0
    end
    booked = booked + 1
    return math.max((began + booked / rate - now()) * 1000, 0)
end

function request()
    local request = table.remove(queue)
    if not request then
        arrived = arrived + 1
        request = guests[(arrived - 1) % #guests + 1][1]
    end
    return (request:gsub("STAMP", string.format("t=%.3f", now()), 1))
end

function response(status, _, body)
    if status == 200 and #body > 1000 then
        admitted = admitted + 1
        local _, view, poll = unpack(guests[(admitted - 1) % #guests + 1])
        queue[#queue + 1], queue[#queue + 2] = poll, view
    elseif body:find('"recorded":1', 1, true) then
        recorded = recorded + 1
    end
end

function done(summary)
    local thread = threads[1]
    print(thread:get("arrived"), thread:get("admitted"), thread:get("recorded"),
          summary.duration / 1e6)
end

-- For wrk: readers who each open a post and stay a minute, with their waiting left out.
-- A line of the file is one reader's requests, separated by "|". A request for counts stands for
-- the first poll, and for as many more as the latest `poll_after` fits into the minute.
local FIRST_POLL, STAY = 5, 60
local readers, queue, threads, position, pause = {}, {}, {}, 0, FIRST_POLL
arrived, changed, refused, longest = 0, 0, 0, 0

function setup(thread)
    threads[#threads + 1] = thread
end

function init(args)
    for line in io.lines(args[1]) do
        readers[#readers + 1] = line:gsub("\t", "\r\n")
    end
end

local function arrive()
    position, arrived = position % #readers + 1, arrived + 1
    for request in readers[position]:gmatch("[^|]+") do
        local times = 1
        if request:find("^GET /api/v1/counts/") then
            times = 1 + math.floor((STAY - FIRST_POLL) / pause)
        end
        for _ = 1, times do
            queue[#queue + 1] = request
        end
    end
end

function request()
    if #queue == 0 then arrive() end
    return table.remove(queue, 1)
end

function response(status, _, body)
    if status >= 300 then
        refused = refused + 1
    elseif #body < 200 then
        pause = tonumber(body:match('"poll_after":(%d+)')) or pause
        longest = math.max(longest, pause)
        if body:find('"recorded":1', 1, true) or body:find('"changed":true', 1, true) then
            changed = changed + 1
        end
    end
end

function done(summary)
    local errors, thread = summary.errors, threads[1]
    local failed = thread:get("refused") + errors.connect + errors.read + errors.timeout
    print(thread:get("arrived"), thread:get("changed"), failed, thread:get("longest"),
          summary.duration / 1e6)
end

-- For wrk: sends the requests in a file, in order and round again, and adds up the answers.
-- wrk asks for one request that it does not send, so the position starts one early.
local requests, position, threads = {}, -1, {}
refused, changed = 0, 0

function setup(thread)
    threads[#threads + 1] = thread
end

function init(args)
    for line in io.lines(args[1]) do
        requests[#requests + 1] = line:gsub("\t", "\r\n")
    end
end

function request()
    position = position % #requests + 1
    return requests[position]
end

function response(status, _, body)
    if status >= 300 then
        refused = refused + 1
    elseif #body < 200 then
        local number = body:match('"changed":(%d+)') or body:match('"recorded":(%d+)')
        local one = body:find('"changed":true', 1, true) or body:find('"hit_counted": true', 1, true)
        changed = changed + (tonumber(number) or (one and 1 or 0))
    end
end

function done(summary)
    local errors = summary.errors
    local failed = threads[1]:get("refused") + errors.connect + errors.read + errors.timeout
    print(summary.requests, threads[1]:get("changed"), failed, summary.duration / 1e6)
end

-- For wrk: signed-in readers on the front page. Takes a file of tokens, then the page's post ids.
local tokens, posts = {}, {}

function init(arguments)
    for token in io.lines(arguments[1]) do table.insert(tokens, token) end
    for i = 2, #arguments do table.insert(posts, arguments[i]) end
    math.randomseed(os.time())
end

function request()
    local post, chance = posts[math.random(#posts)], math.random()
    local headers = {
        ["Authorization"] = "Bearer " .. tokens[math.random(#tokens)],
        ["Content-Type"] = "application/json",
    }
    if chance < 0.4 then
        return wrk.format("GET", "/api/v1/posts/", headers)
    elseif chance < 0.5 then
        return wrk.format("GET", "/api/v1/posts/" .. post .. "/", headers)
    elseif chance < 0.75 then
        return wrk.format("POST", "/api/v1/views/", headers, '{"posts": [' .. post .. ']}')
    end
    local method = chance < 0.95 and "POST" or "DELETE"
    return wrk.format(method, "/api/v1/posts/" .. post .. "/like/", headers, "")
end

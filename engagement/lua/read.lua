-- Returns likes, views and read_at for each key, or false if it has no fresh count.
local answers = {}
for i = 1, #KEYS - 1 do
    local likes, views, read_at = fetch(KEYS[i + 1])
    answers[i] = usable(read_at) and {likes, views, read_at} or false
end
return answers

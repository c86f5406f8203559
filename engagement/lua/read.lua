-- Answers likes, views and read_at for each key, or false if it has no fresh count.
local answers = {}
for i, key in ipairs(KEYS) do
    local likes, views, read_at = fetch(key)
    answers[i] = fresh(read_at, now) and {likes, views, read_at} or false
end
return answers

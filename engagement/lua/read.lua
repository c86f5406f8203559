-- Returns likes, views, replies and read_at for each key, or false if it has no fresh count.
local answers = {}
for i = 1, #KEYS - 1 do
    local likes, views, read_at, replies = fetch(KEYS[i + 1], 'replies')
    replies = tonumber(replies)
    answers[i] = replies and usable(read_at) and {likes, views, replies, read_at} or false
end
return answers

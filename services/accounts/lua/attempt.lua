-- KEYS: an attempt. ARGV: the step, the request's fingerprint, the code that the step is about, another code,
-- and how long to remember the attempt. Returns its fingerprint, its code, and 1 if its room was opened.
local step, fingerprint, code, other = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local stored = redis.call('HMGET', KEYS[1], 'fingerprint', 'code', 'done')
if not stored[1] then
  stored = {fingerprint, code, '0'}
end
if stored[1] == fingerprint and stored[2] == code and stored[3] == '0' then
  if step == 'redraw' then
    stored[2] = other
  elseif step == 'finish' then
    stored[3] = '1'
  elseif step == 'forget' then
    redis.call('DEL', KEYS[1])
    return stored
  end
end
redis.call('HSET', KEYS[1], 'fingerprint', stored[1], 'code', stored[2], 'done', stored[3])
redis.call('PEXPIRE', KEYS[1], ARGV[5])
return stored

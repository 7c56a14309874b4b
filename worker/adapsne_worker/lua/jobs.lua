-- job:REF          the record. REF is the job's ID, or ID/DEVICE for a device's part of a fleet job
-- jobs, jobs:DEVICE  REFs in the order of submission
-- recall:DEVICE    digest of an idempotency key, or of the work that a complete result answers -> ID
-- keys:ID          digest of each idempotency key that the job answers -> digest of its request
-- fleets:DEVICE    the fleet jobs that hold some of its rows
-- queue:DEVICE     its queued IDs, oldest first
-- turns            the devices with queued jobs, longest unserved first
-- leases           the running IDs, by when their workers must next be heard from
-- used:jobs        ended REFs by last use

local SHOWN = {'status', 'progress', 'error', 'attempts', 'started_at', 'ended_at'}
local OWN = {'id', 'device', 'fleet', 'rows', 'created_at', 'outputs'}

local function field(ref, name)
    return call('HGET', key('job', ref), name)
end

local function set(ref, ...)
    call('HSET', key('job', ref), ...)
end

local function is_waiting(ref)
    local status = field(ref, 'status')
    return status == 'queued' or status == 'running'
end

local function announce(id)
    call('PUBLISH', ARGV[3], id)
end

-- The job's own record and its parts, each with its device.
local function records_of(id)
    local records = {[id] = field(id, 'device')}
    for _, device in ipairs(cjson.decode(field(id, 'parts'))) do records[id .. '/' .. device] = device end
    return records
end

local function outputs_of(id, attempt, device)
    return 'results/' .. id .. '.' .. attempt .. '.' .. device .. '/'
end

-- A part has no state of its own until its job ends.
local function view(ref)
    local state = field(ref, 'status') and ref or field(ref, 'id')
    local shown = {}
    for _, name in ipairs(OWN) do shown[name] = field(ref, name) or nil end
    for _, name in ipairs(SHOWN) do shown[name] = field(state, name) or nil end
    return shown
end

-- Without a device, the admin is asking, who sees every job.
local function visible(device, id)
    local owner = field(id, 'id') == id and field(id, 'device')
    if owner and (not device or owner == device) then return id end
    if device and field(id .. '/' .. device, 'id') == id then return id .. '/' .. device end
end

local function enqueue(id)
    local device = field(id, 'device')
    set(id, 'status', 'queued')
    call('HDEL', key('job', id), 'progress')
    call('ZADD', key('queue', device), call('ZSCORE', key('jobs'), id), id)
    call('ZADD', key('turns'), 'NX', number_at(key('device', device), 'served'), device)
    count('queued', 1)
end

local function dequeue(id)
    local device = field(id, 'device')
    call('ZREM', key('queue', device), id)
    if call('EXISTS', key('queue', device)) == 0 then call('ZREM', key('turns'), device) end
    count('queued', -1)
end

local function disband(id)
    if call('ZREM', key('crews'), id) == 0 then return end
    discard(call('HGET', key('crew', id), 'folder'), 0)
    call('DEL', key('crew', id), key('seats', id))
end

local function abandon_attempt(id)
    disband(id)
    call('ZREM', key('leases'), id)
    for _, device in pairs(records_of(id)) do
        discard(outputs_of(id, field(id, 'attempts'), device), WRITER_GRACE_MS)
    end
end

local FLEET_FAILED = cjson.encode({
    title = 'Failed Dependency', status = 424, detail = 'The fleet job failed. The admin can see why.'})

local function finish(id, status, problem)
    if field(id, 'status') == 'queued' then
        dequeue(id)
    elseif status ~= 'succeeded' then
        abandon_attempt(id)
    end
    call('ZREM', key('leases'), id)
    disband(id)
    pin(cjson.decode(field(id, 'pins')), -1)
    call('HDEL', key('job', id), 'pins', 'spec')
    call('HINCRBY', key('device', field(id, 'device')), 'waiting_jobs', -1)
    for ref in pairs(records_of(id)) do
        set(ref, 'status', status, 'ended_at', now, 'attempts', field(id, 'attempts'))
        if field(id, 'started_at') then set(ref, 'started_at', field(id, 'started_at')) end
        -- The real cause could name another device's rows.
        if problem then set(ref, 'error', ref == id and problem or FLEET_FAILED) end
        call('ZADD', key('used', 'jobs'), now, ref)
    end
    count(status, 1)
    announce(id)
end

local function remove_job(ref)
    if is_waiting(ref) then finish(ref, 'cancelled') end
    local id, device = field(ref, 'id'), field(ref, 'device')
    local digests = call('HKEYS', key('keys', ref))
    digests[#digests + 1] = field(ref, 'work') or nil
    for _, digest in ipairs(digests) do
        if call('HGET', key('recall', device), digest) == id then call('HDEL', key('recall', device), digest) end
    end
    for _, part in ipairs(cjson.decode(field(ref, 'parts') or '[]')) do call('SREM', key('fleets', part), id) end
    if field(ref, 'outputs') then discard(field(ref, 'outputs'), 0) end
    charge(device, number_at(key('job', ref), 'size_bytes'), -1)
    for _, listing in ipairs({key('jobs'), key('jobs', device), key('used', 'jobs')}) do call('ZREM', listing, ref) end
    call('DEL', key('job', ref), key('keys', ref))
end

-- Each device counts its own jobs, or its pages would show how busy the others are.
local function list_as_newest(ref, device)
    call('ZADD', key('jobs', device), call('HINCRBY', key('device', device), 'submissions', 1), ref)
end

local function add_record(ref, id, device, rows)
    set(ref, 'id', id, 'device', device, 'rows', rows, 'created_at', now)
    list_as_newest(ref, device)
    charge(device, 0, 1)
end

-- The shards of its latest job stand for a device that has offered none.
local function note_sampled(a)
    if a.sampled then call('HSET', key('device', a.device), 'sampled', a.sampled) end
end

local function replay(a)
    local id = a.key and call('HGET', key('recall', a.device), a.key)
    if id and call('HGET', key('keys', id), a.key) ~= a.request then return refusal('key') end
    return id
end

-- Keys count against no quota, so a job that is reused without end must not gather them without end.
local MOST_KEYS = 100

local function remember_key(id, a)
    if not a.key or call('HLEN', key('keys', id)) >= MOST_KEYS then return end
    call('HSET', key('keys', id), a.key, a.request)
    call('HSET', key('recall', a.device), a.key, id)
end

function steps.replay_job(a)
    return replay(a)
end

function steps.reuse_job(a)
    local earlier = replay(a)
    if earlier then return earlier end
    local id = call('HGET', key('recall', a.device), a.work)
    if not id then return false end
    for ref in pairs(records_of(id)) do
        if not field(ref, 'id') then return false end
    end
    for ref, device in pairs(records_of(id)) do
        call('ZADD', key('used', 'jobs'), now, ref)
        -- A device takes its newest part for the one that the admin last asked for.
        if ref ~= id then list_as_newest(ref, device) end
    end
    remember_key(id, a)
    note_sampled(a)
    count('reused', 1)
    return id
end

function steps.submit_job(a)
    local earlier = field(a.id, 'id') or replay(a)
    if earlier then return earlier end
    if not is_device(a.device) then return refusal('device') end
    local waiting = number_at(key('device', a.device), 'waiting_jobs')
    if waiting >= a.most_for_device then return refusal('backlog') end
    -- However many jobs the others have queued, a device can still queue one.
    if waiting > 0 and number_at(key('counters'), 'queued') >= a.most_in_all then return refusal('busy') end
    if not has_room(a.device, 0, a.quota_bytes) then return refusal('quota') end
    for _, shard in ipairs(a.pins) do
        local entry = call('HGET', key('shards', shard.device), shard.id)
        if not entry or cjson.decode(entry).blob ~= shard.blob then return refusal('changed') end
    end
    pin(a.pins, 1)
    add_record(a.id, a.id, a.device, a.rows)
    local parts = {}
    for device, rows in pairs(a.parts) do
        if device ~= a.device then
            add_record(a.id .. '/' .. device, a.id, device, rows)
            set(a.id .. '/' .. device, 'fleet', 1)
            call('SADD', key('fleets', device), a.id)
            parts[#parts + 1] = device
        end
        set(a.id, 'fleet', 1)
    end
    set(a.id, 'spec', a.spec, 'pins', cjson.encode(a.pins), 'parts', cjson.encode(parts), 'attempts', 0,
        'work', a.work, 'memory_bytes', a.memory_bytes, 'timeout_s', a.timeout_s)
    remember_key(a.id, a)
    note_sampled(a)
    call('HINCRBY', key('device', a.device), 'waiting_jobs', 1)
    call('ZADD', key('jobs'), count('submitted', 1), a.id)
    enqueue(a.id)
    return a.id
end

function steps.get_job(a)
    local ref = visible(a.device, a.id)
    if not ref then return refusal('absent') end
    call('ZADD', key('used', 'jobs'), 'XX', now, ref)
    return cjson.encode(view(ref))
end

-- Looks at a bounded stretch, so a page of a rare status can be short or empty and still have a next one.
function steps.list_jobs(a)
    local listing = a.device and key('jobs', a.device) or key('jobs')
    local before = a.before and string.format('(%d', a.before) or '+inf'
    local found = call('ZREVRANGEBYSCORE', listing, before, '-inf', 'WITHSCORES', 'LIMIT', 0, a.stretch + 1)
    local views = {}
    for index = 1, #found, 2 do
        if #views == a.limit or index > 2 * a.stretch then return {views, found[index - 1]} end
        local ref = found[index]
        if not a.status or a.status == (field(ref, 'status') or field(field(ref, 'id'), 'status')) then
            views[#views + 1] = cjson.encode(view(ref))
        end
    end
    return {views, false}
end

function steps.cancel_job(a)
    local ref = visible(a.device, a.id)
    if not ref then return refusal('absent') end
    if not field(ref, 'status') then return refusal('part') end
    if is_waiting(ref) then finish(ref, 'cancelled') end
    return cjson.encode(view(ref))
end

function steps.delete_job(a)
    local ref = visible(a.device, a.id)
    if not ref then return refusal('absent') end
    if not field(ref, 'status') then return refusal('part') end
    remove_job(ref)
end

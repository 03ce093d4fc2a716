"""All of the scheduler's SQL: the paths that each reminder takes, where the ORM is too slow."""

from wakeful.core.db.query import Query

# Jobs

LOCK_JOBS = Query("SELECT * FROM jobs WHERE id {ids:in} ORDER BY id {for_update}")
LOCK_DUE_JOBS = Query("""
    SELECT * FROM jobs WHERE due_at <= {now} AND id {given_up:not in}
    ORDER BY due_at LIMIT {most} {skip_locked}""")
LOCK_JOBS_DUE_AFTER = Query(
    "SELECT * FROM jobs WHERE due_at > {moment} ORDER BY due_at LIMIT {most} {skip_locked}"
)
NEXT_DUE = Query("SELECT min(due_at) FROM jobs WHERE due_at IS NOT NULL AND id {given_up:not in}")
LAST_ANCHOR = Query("SELECT max(anchor) FROM jobs WHERE anchor <= {until}")
NEXT_AUTHOR = Query("SELECT min(author) AS next FROM jobs WHERE author > {after}")

_OWNER_LACKS_THE_NAME = (
    "NOT EXISTS (SELECT 1 FROM jobs AS own WHERE own.author = {owner} AND own.name = jobs.name)"
)
GIVE_JOBS_TO_OWNER = Query(
    "UPDATE jobs SET author = {owner} WHERE author = {author} AND " + _OWNER_LACKS_THE_NAME
)
# The `+ 0` makes SQLite take the index on `source`.
GIVE_FILE_JOBS_TO_OWNER = Query(
    "UPDATE jobs SET author = {owner} WHERE source > '' AND author + 0 <> {owner} "
    "AND name <> '__own heartbeat__' AND " + _OWNER_LACKS_THE_NAME
)

# Runs

# Unless it is materialized, PostgreSQL may pick again for each row and pass the limit.
# There, a lower id can also be committed later, when a higher one is running already.
_CLAIM = """
    WITH picked AS MATERIALIZED (
        SELECT id FROM runs AS run
        WHERE %s AND ready_at <= {now} AND coalesce(id = {only}, TRUE)
          AND id {given_up:not in}
          AND NOT EXISTS (
              SELECT 1 FROM runs
              WHERE lane = run.lane AND (id < run.id OR ready_at IS NULL)
                AND (cause = 'chat' OR run.cause <> 'chat'))
        ORDER BY ready_at, id LIMIT {most} {skip_locked})
    UPDATE runs SET status = 'running', ready_at = NULL, worker = {worker}, claims = claims + 1,
        attempts = attempts + 1, started_at = coalesce(started_at, {now})
    WHERE id IN (SELECT id FROM picked) RETURNING *"""
CLAIM_UNLIMITED_RUNS = Query(_CLAIM % "limited = FALSE")
CLAIM_LIMITED_RUNS = Query(_CLAIM % "limited = TRUE AND author = {author}")
# Two index probes an author, however long anyone's backlog.
WAITING_AUTHORS = Query("""
    WITH RECURSIVE authors (person) AS (
        SELECT min(author) FROM runs WHERE limited = TRUE
        UNION ALL
        SELECT (SELECT min(author) FROM runs WHERE limited = TRUE AND author > person)
        FROM authors WHERE person IS NOT NULL)
    SELECT person FROM authors
    WHERE (SELECT min(ready_at) FROM runs WHERE limited = TRUE AND author = person) <= {now}""")
ADD_DESCENDANT = Query("""
    UPDATE runs SET descendants = coalesce(descendants, 0) + 1 WHERE id = {id}
    RETURNING descendants""")
NEXT_READY = Query("""
    SELECT min(at) FROM (
        SELECT min(ready_at) AS at FROM runs WHERE limited = TRUE AND ready_at > {now}
        UNION SELECT min(ready_at) FROM runs WHERE limited = FALSE AND ready_at > {now}
    ) AS soonest""")
# A model's answer shows that the run gets somewhere, so earlier stops no longer count against it.
SAVE_CHECKPOINT = Query("""
    UPDATE runs SET progress_json = {checkpoint}, input_tokens = input_tokens + {input_tokens},
        output_tokens = output_tokens + {output_tokens},
        cached_tokens = cached_tokens + {cached_tokens}, cost_usd = cost_usd + {cost_usd},
        interruptions = CASE WHEN {output_tokens} > 0 THEN 0 ELSE interruptions END
    WHERE id = {id} AND claims = {claims} AND status = 'running' RETURNING id""")
LOCK_CLAIMS = Query(
    "SELECT id, claims, status FROM runs WHERE id {ids:in} ORDER BY id {for_update}"
)
RELEASE_RUN = Query("""
    UPDATE runs SET status = 'queued', ready_at = {ready_at}, interruptions = interruptions + 1
    WHERE id = {id} AND claims = {claims} AND status = 'running'""")
NEXT_RUN_AUTHOR = Query("SELECT min(author) AS next FROM runs WHERE author > {after}")
LAST_FINISH = Query("SELECT max(finished_at) FROM runs")
BUSY_LANES = Query("SELECT lane FROM runs WHERE lane {lanes:in}")
LOCK_EARLY_RUNS = Query(
    "SELECT * FROM runs WHERE job_id = {job_id} AND slot > {after} {for_update}"
)
ACTIVE_EARLY_RUNS = Query(
    "SELECT * FROM runs WHERE status IN ('queued', 'running') AND slot > {now}"
)

# Events

_LISTENERS = "SELECT * FROM jobs WHERE event_type {types:in} ORDER BY id"
LISTENERS = Query(_LISTENERS)
LOCK_LISTENERS = Query(_LISTENERS + " {for_update}")
HELD_SPAN = Query("""
    SELECT (SELECT held_at FROM held_events WHERE job_id = {job_id} ORDER BY id LIMIT 1) AS oldest,
        (SELECT held_at FROM held_events WHERE job_id = {job_id} ORDER BY id DESC LIMIT 1) AS newest
    """)
ADD_FOLLOWERS = Query("""
    UPDATE events SET followers = followers + {more} WHERE event_id = {event_id}
    RETURNING followers""")

# Deliveries

_FIRST_IN_LANE = """(
    SELECT id FROM deliveries
    WHERE status = 'pending' AND lane = name AND id {given_up:not in} AND %s
    ORDER BY release_at, id LIMIT 1)"""
_OVERDUE_ANSWER = _FIRST_IN_LANE % "job_id IS NULL AND release_at < {overdue}"
_FRESH = _FIRST_IN_LANE % "release_at >= {overdue} AND release_at <= {now}"
_OLDEST = _FIRST_IN_LANE % "release_at <= {now}"
# The next delivery of each lane, in a few index probes a lane however long its backlog. In a chat,
# the overdue results of jobs come last.
READY_DELIVERIES = Query(f"""
    WITH RECURSIVE lanes (name) AS (
        SELECT min(lane) FROM deliveries WHERE status = 'pending'
        UNION ALL
        SELECT (SELECT min(lane) FROM deliveries WHERE status = 'pending' AND lane > name)
        FROM lanes WHERE name IS NOT NULL),
    heads (id) AS (
        SELECT coalesce(
            CASE WHEN name LIKE 'chat:%' THEN coalesce({_OVERDUE_ANSWER}, {_FRESH}) END, {_OLDEST})
        FROM lanes
        WHERE name {{busy:not in}}
          AND name NOT IN (SELECT lane FROM deliveries WHERE retry_at > {{now}}))
    SELECT * FROM deliveries
    WHERE id IN (SELECT id FROM heads) AND (run_id = {{run_id}} OR {{run_id}} IS NULL)
    ORDER BY release_at, id LIMIT {{most}}""")
DELIVERIES_OF_AUTHOR = Query("""
    SELECT * FROM deliveries
    WHERE status IN ('pending', 'sent') AND lane = {lane} AND release_at > {since} AND EXISTS (
        SELECT 1 FROM runs WHERE id = run_id AND author = {author} AND runs.job_id IS NOT NULL)""")
NEXT_RELEASE = Query("""
    SELECT min(at) FROM (
        SELECT min(release_at) AS at FROM deliveries WHERE status = 'pending' AND release_at > {now}
        UNION SELECT min(retry_at) FROM deliveries WHERE retry_at > {now}
    ) AS soonest""")
# One that was cancelled while it was on its way has been sent all the same.
SETTLE_DELIVERY = Query("""
    UPDATE deliveries
    SET status = {status}, error = {error}, error_code = {error_code}, retry_at = {retry_at},
        settled_at = {settled_at}, follows_job = {follows_job}, attempts = attempts + 1
    WHERE id = {id} AND (status = 'pending' OR (status = 'cancelled' AND {is_sent}))
    RETURNING nags_left""")
END_OUTAGE = Query(
    "UPDATE deliveries SET retry_at = NULL WHERE retry_at > {now} AND error_code = 'outage'"
)
ALIKE_DELIVERIES = Query("""
    SELECT * FROM deliveries
    WHERE job_id = {job_id} AND status = 'pending' AND lane = {lane} AND release_at <= {now}
      AND text = {text} AND file IS NULL AND NOT is_repeat AND parts_sent = 0
    ORDER BY release_at, id""")
MERGE_DELIVERIES = Query("""
    UPDATE deliveries
    SET status = 'merged', settled_at = {now}, error = NULL, error_code = NULL, retry_at = NULL,
        follows_job = NULL
    WHERE id {ids:in}""")
NEXT_WAITING_LANE = Query(
    "SELECT min(lane) AS next FROM deliveries WHERE status = 'pending' AND lane > {after}"
)
HELD_DELIVERIES = Query("""
    SELECT * FROM deliveries WHERE status = 'pending' AND release_at > {now} AND EXISTS (
        SELECT 1 FROM runs WHERE id = run_id AND (deliveries.lane = {lane} OR author = {author}))
    ORDER BY release_at LIMIT {most}""")

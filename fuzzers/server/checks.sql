-- The checks.  They replace the schema tbmfuzz, and need a superuser.
-- Each query gives one column, id.  No brace may stand here, as it would end a block of a spec.
DROP SCHEMA IF EXISTS tbmfuzz CASCADE;
CREATE SCHEMA tbmfuzz;

CREATE FUNCTION fail(kind text, what text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	RAISE EXCEPTION '%: %', kind, what USING ERRCODE = 'TBM01';
END $$;

-- The most that a cache may keep now, in bytes.  Like the cache, a sequence outlasts a rollback.
CREATE SEQUENCE cache_bound MINVALUE 0;

CREATE FUNCTION allow_work_mem(at_least bigint) RETURNS bigint LANGUAGE sql AS $$
	SELECT setval('cache_bound', greatest(at_least, pg_size_bytes(current_setting('work_mem'))))
$$;

CREATE FUNCTION bound() RETURNS bigint LANGUAGE sql AS $$
	SELECT coalesce(pg_sequence_last_value('cache_bound'), 0)
$$;

CREATE FUNCTION plan_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	plan text;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	RETURN plan;
END $$;

CREATE FUNCTION plain_rows(query text) RETURNS bigint[] LANGUAGE plpgsql
SET enable_bitmapscan = off SET enable_seqscan = on SET enable_indexscan = off
SET enable_indexonlyscan = off SET max_parallel_workers_per_gather = 0 SET work_mem = '64MB' AS $$
DECLARE
	wanted bigint[];
BEGIN
	IF plan_of(query) LIKE '%"Bitmap %' THEN
		RAISE EXCEPTION 'there is no plan without a bitmap' USING ERRCODE = 'feature_not_supported';
	END IF;
	EXECUTE 'SELECT ARRAY(SELECT id FROM (' || query || ') q ORDER BY 1)' INTO wanted;
	RETURN wanted;
END $$;

CREATE FUNCTION compare_rows(got bigint[], wanted bigint[]) RETURNS void LANGUAGE plpgsql
SET work_mem = '64MB' AS $$
DECLARE
	odd record;
BEGIN
	IF wanted = ARRAY(SELECT unnest(got) ORDER BY 1) THEN
		RETURN;
	END IF;
	IF cardinality(got) = 1 AND cardinality(wanted) = 1 THEN
		PERFORM fail(CASE WHEN got < wanted THEN 'lost-row' ELSE 'extra-row' END,
					 format('the bitmap plan gives %s and the other %s', got[1], wanted[1]));
	END IF;
	SELECT id, sum(n) AS lost INTO odd
	FROM (SELECT unnest(wanted), 1 UNION ALL SELECT unnest(got), -1) counted (id, n)
	GROUP BY id HAVING sum(n) <> 0 ORDER BY id LIMIT 1;
	-- With as many rows on each side, they may be counts, of which the lower has lost some.
	PERFORM fail(CASE WHEN (odd.lost > 0) <> (cardinality(got) = cardinality(wanted))
					  THEN 'lost-row' ELSE 'extra-row' END,
				 format('the bitmap plan gives %s rows and the other %s; the first difference is id %s',
						cardinality(got), cardinality(wanted), odd.id));
END $$;

-- One execution gives both the plan and, in the table got, its rows.
CREATE FUNCTION run(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	PERFORM allow_work_mem(bound());
	EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) CREATE TEMP TABLE got AS ' || query
	INTO plan;
	-- Only a private bitmap that this backend made has to shrink the cache.
	PERFORM allow_work_mem(CASE
		WHEN plan @? '$.** ? (@."Node Type" == "Bitmap Index Scan" && @."Actual Loops" > 0)'
			AND plan::text NOT LIKE '%"Gather%' THEN 0 ELSE bound() END);
	RETURN plan;
END $$;

CREATE FUNCTION same_rows(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb := run(query);
BEGIN
	PERFORM compare_rows(ARRAY(SELECT id FROM got), plain_rows(query));
	DROP TABLE got;
	RETURN plan;
END $$;

-- `change` is an UPDATE or DELETE of t, up to its WHERE.
CREATE FUNCTION same_changes(change text, condition text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	wanted bigint[] := plain_rows('SELECT id FROM t WHERE ' || condition);
	plan jsonb := run(format('WITH c AS (%s WHERE %s RETURNING id) TABLE c', change, condition));
BEGIN
	PERFORM compare_rows(ARRAY(SELECT id FROM got), wanted);
	DROP TABLE got;
	RETURN plan;
END $$;

CREATE FUNCTION event(name text, query text) RETURNS jsonb LANGUAGE sql AS $$
	SELECT jsonb_build_object('Event', name) WHERE plan_of(query) LIKE '%"Bitmap Heap Scan"%'
$$;

-- Fetches as many rows, or with NULL all.
CREATE FUNCTION fetched(open_rows refcursor, wanted int) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
	got bigint[] := ARRAY[]::bigint[];
	id bigint;
BEGIN
	WHILE wanted IS NULL OR cardinality(got) < wanted LOOP
		FETCH open_rows INTO id;
		EXIT WHEN NOT FOUND;
		got := got || id;
	END LOOP;
	RETURN got;
END $$;

-- Reads some rows, goes back over half of them, rewinds, and reads all.
CREATE FUNCTION scrolled(query text, first int) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	open_rows refcursor;
BEGIN
	PERFORM allow_work_mem(bound());
	OPEN open_rows SCROLL FOR EXECUTE query;
	MOVE FORWARD first FROM open_rows;
	MOVE BACKWARD first / 2 FROM open_rows;
	MOVE ABSOLUTE 0 FROM open_rows;
	PERFORM compare_rows(fetched(open_rows, NULL), plain_rows(query));
	CLOSE open_rows;
	RETURN event('scroll', query);
END $$;

-- The cursor that other statements run beside.  `before` is kept only if it locks rows.
CREATE UNLOGGED TABLE opened (query text, got bigint[], before bigint[], bound bigint);

CREATE FUNCTION open_cursor(query text, first int, locking text DEFAULT '') RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
	open_rows refcursor := 'open_rows';
BEGIN
	-- Otherwise the two plans could have different snapshots.
	IF locking = '' AND current_setting('transaction_isolation') = 'read committed' THEN
		RETURN NULL;
	END IF;
	OPEN open_rows NO SCROLL FOR EXECUTE query || locking;
	DELETE FROM opened;
	INSERT INTO opened VALUES (query, fetched(open_rows, first),
		CASE WHEN locking <> '' THEN plain_rows(query) END, allow_work_mem(bound()));
	RETURN event(CASE WHEN locking = '' THEN 'cursor' ELSE 'lock' END, query);
END $$;

-- Under READ COMMITTED, a row that is locked has to match both before and after a change.
CREATE FUNCTION finish_cursor() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	open_rows refcursor := 'open_rows';
	it opened;
	wanted bigint[];
BEGIN
	IF NOT EXISTS (SELECT FROM pg_cursors WHERE name = 'open_rows') THEN
		RETURN;
	END IF;
	SELECT * INTO it FROM opened;
	it.got := it.got || fetched(open_rows, NULL);
	CLOSE open_rows;
	PERFORM allow_work_mem(greatest(it.bound, bound()));
	wanted := plain_rows(it.query);
	IF it.before IS NOT NULL THEN
		wanted := ARRAY(SELECT unnest(wanted) INTERSECT SELECT unnest(it.before) ORDER BY 1);
	END IF;
	PERFORM compare_rows(it.got, wanted);
END $$;

-- Stops a query for as long as the other session holds advisory lock 1.
CREATE FUNCTION pause() RETURNS int LANGUAGE plpgsql STABLE PARALLEL RESTRICTED AS $$
BEGIN
	IF current_setting('transaction_isolation') <> 'read committed' THEN
		PERFORM pg_advisory_lock_shared(1), pg_advisory_unlock_shared(1);
	END IF;
	RETURN 0;
END $$;

CREATE FUNCTION trap(how text) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
	IF how = 'cancel' THEN
		PERFORM pg_cancel_backend(pg_backend_pid()), pg_sleep(10);
	END IF;
	RAISE division_by_zero;
END $$;

-- Runs a query that is meant to fail, in a subtransaction.
CREATE FUNCTION cut_short(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
	PERFORM allow_work_mem(bound());
	BEGIN
		EXECUTE 'SELECT count(id) FROM (' || query || ') q';
	EXCEPTION
		WHEN division_by_zero THEN RETURN event('error', query);
		WHEN query_canceled THEN RETURN event('cancel', query);
	END;
	RETURN NULL;
END $$;

-- A setting that this release may lack, or allow only lower.
CREATE FUNCTION try_set(name text, value text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	PERFORM set_config(name, value, false);
EXCEPTION
	WHEN undefined_object OR invalid_parameter_value THEN
END $$;

-- A read stream looks ahead only while it has to read.  Both came in release 17.
CREATE FUNCTION evict() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF current_setting('server_version_num')::int >= 170000 THEN
		CREATE EXTENSION IF NOT EXISTS pg_buffercache;
		PERFORM pg_buffercache_evict(bufferid) FROM pg_buffercache
		WHERE relfilenode = ANY (ARRAY(SELECT relfilenode FROM pg_class WHERE relname ~ '^t\d?$'));
	END IF;
END $$;

CREATE FUNCTION indexes(method name) RETURNS SETOF regclass LANGUAGE sql AS $$
	SELECT c.oid::regclass FROM pg_class c JOIN pg_am a ON a.oid = relam
	WHERE amname = method AND relkind = 'i' AND relnamespace = 'tbmfuzz'::regnamespace
$$ SET enable_bitmapscan = off SET max_parallel_workers_per_gather = 0;

-- Moves GIN's pending lists into the tree, and has BRIN summarize its new ranges.
CREATE FUNCTION clean_up() RETURNS jsonb LANGUAGE sql AS $$
	SELECT brin_summarize_new_values(i) FROM indexes('brin') i;
	SELECT jsonb_build_object('Event', 'pending') FROM indexes('gin') i
	HAVING sum(gin_clean_pending_list(i)) > 0
$$;

CREATE FUNCTION set_fastupdate(value text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	gin regclass;
BEGIN
	FOR gin IN SELECT indexes('gin') LOOP
		EXECUTE format('ALTER INDEX %s SET (fastupdate = %s)', gin, value);
	END LOOP;
END $$;

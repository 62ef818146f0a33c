-- The checks.  They replace the schema tbmfuzz, and need a superuser.
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS tbmfuzz CASCADE;
CREATE SCHEMA tbmfuzz;
SET search_path = tbmfuzz, public;

-- Leave the planner nothing but bitmap scans, and make parallel ones free.
SET enable_seqscan = off;
SET enable_indexscan = off;
SET enable_indexonlyscan = off;
SET enable_material = off;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
SET min_parallel_table_scan_size = 0;
SET min_parallel_index_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;

-- The most that a cache may keep now, in bytes.
SET tbmfuzz.bound = 0;

CREATE FUNCTION fail(kind text, what text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	RAISE EXCEPTION '%: %', kind, what USING ERRCODE = 'TBM01';
END $$;

CREATE FUNCTION allow_work_mem(at_least bigint) RETURNS text LANGUAGE sql AS $$
	SELECT set_config('tbmfuzz.bound',
					  greatest(at_least, pg_size_bytes(current_setting('work_mem')))::text, false)
$$;

CREATE FUNCTION bound() RETURNS bigint LANGUAGE sql AS $$
	SELECT current_setting('tbmfuzz.bound')::bigint
$$;

CREATE FUNCTION plan_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	plan text;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	RETURN plan;
END $$;

CREATE FUNCTION compare_rows(query text, got bigint[]) RETURNS void LANGUAGE plpgsql
SET enable_bitmapscan = off SET enable_seqscan = on SET max_parallel_workers_per_gather = 0
SET work_mem = '64MB' AS $$
DECLARE
	wanted bigint[];
	odd record;
BEGIN
	IF plan_of(query) LIKE '%"Bitmap %' THEN
		RAISE EXCEPTION 'there is no plan without a bitmap' USING ERRCODE = 'feature_not_supported';
	END IF;
	EXECUTE 'SELECT ARRAY(SELECT id FROM (' || query || ') q ORDER BY 1)' INTO wanted;
	IF wanted = ARRAY(SELECT unnest(got) ORDER BY 1) THEN
		RETURN;
	END IF;
	SELECT id, sum(n) AS lost INTO odd
	FROM (SELECT unnest(wanted), 1 UNION ALL SELECT unnest(got), -1) counted (id, n)
	GROUP BY id HAVING sum(n) <> 0 ORDER BY id LIMIT 1;
	PERFORM fail(CASE WHEN odd.lost > 0 THEN 'lost-row' ELSE 'extra-row' END,
				 format('the bitmap plan gives %s rows and the other %s; the first difference is id %s',
						cardinality(got), cardinality(wanted), odd.id));
END $$;

-- One execution gives both the rows and the plan that made them.
CREATE FUNCTION same_rows(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) CREATE TEMP TABLE got AS ' || query INTO plan;
	-- Only a private bitmap that this backend made has to shrink the cache.
	PERFORM allow_work_mem(CASE
		WHEN plan @? '$.** ? (@."Node Type" == "Bitmap Index Scan" && @."Actual Loops" > 0)'
			AND plan::text NOT LIKE '%"Gather%' THEN 0 ELSE bound() END);
	PERFORM compare_rows(query, ARRAY(SELECT id FROM got));
	DROP TABLE got;
	RETURN plan;
END $$;

CREATE FUNCTION event(name text, query text) RETURNS jsonb LANGUAGE sql AS $$
	SELECT jsonb_build_object('Event', name) WHERE plan_of(query) LIKE '%"Bitmap Heap Scan"%'
$$;

-- Fetches some rows, runs the other statements, and then fetches the rest.
CREATE FUNCTION beside_cursor(query text, first int, VARIADIC others text[]) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
	result jsonb := jsonb_build_array(event('cursor', query));
	own_bound bigint := allow_work_mem(bound());
	open_rows refcursor;
	got bigint[] := '{}';
	id bigint;
	other text;
BEGIN
	OPEN open_rows NO SCROLL FOR EXECUTE query;
	LOOP
		FETCH open_rows INTO id;
		EXIT WHEN id IS NULL;
		got := got || id;
		CONTINUE WHEN cardinality(got) <> first;
		FOREACH other IN ARRAY others LOOP
			EXECUTE other;
			own_bound := allow_work_mem(own_bound);
		END LOOP;
	END LOOP;
	CLOSE open_rows;
	PERFORM allow_work_mem(greatest(own_bound, bound()));
	PERFORM compare_rows(query, got);
	RETURN result;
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

-- 64 kB more is for the context's own blocks and the cache's bookkeeping.
CREATE FUNCTION cache_within_bound() RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	kept bigint := sum(total_bytes) FROM pg_backend_memory_contexts WHERE name ILIKE '%TIDBitmap%';
BEGIN
	IF kept > greatest(bound(), 65536) + 65536 THEN
		PERFORM fail('cache-bound', format('%s bytes are kept after a work_mem of %s', kept, bound()));
	END IF;
	RETURN CASE WHEN kept > 65536 THEN '{"Event": "cache"}' END;
END $$;

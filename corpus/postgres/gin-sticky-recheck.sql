-- Once one match of a GIN scan needs a recheck, every later match gets one too.
-- Only the first of these rows has to be rechecked.  The index's function counts how many are.
CREATE TEMP SEQUENCE calls;
CREATE FUNCTION pg_temp.counted(v tsvector) RETURNS tsvector IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
	PERFORM nextval('calls');
	RETURN v;
END $$;
CREATE TEMP TABLE t AS
SELECT CASE WHEN id = 1 THEN 'a:1A' ELSE 'b' END::tsvector AS v FROM generate_series(1, 10000) id;
CREATE INDEX ON t USING gin (pg_temp.counted(v));
SET enable_seqscan = off;

DO $$
BEGIN
	PERFORM setval('calls', 1);
	PERFORM count(v) FROM t WHERE pg_temp.counted(v) @@ 'a:A | b';
	-- Recheck is by the page, and a page has at most 291 rows.
	IF currval('calls') - 1 > 291 THEN
		RAISE EXCEPTION 'needless-recheck: % of 10000 rows were rechecked', currval('calls') - 1
			USING ERRCODE = 'TBM01';
	END IF;
END $$;

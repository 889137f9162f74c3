SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA toolkernel;


CREATE FUNCTION toolkernel.apply(exclusive boolean, expected json, changes json, entries json) RETURNS TABLE(place bigint, stored text, stored_expires double precision)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_bitmapscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
   BEGIN
     IF exclusive THEN PERFORM pg_advisory_xact_lock(1953198702, 1); END IF;
     IF expected IS NOT NULL THEN
       RETURN QUERY SELECT e.n - 1, r.value, r.expires
         FROM ROWS FROM (json_to_recordset(expected) AS (space text, kind text, id text, value text, expires float8))
           WITH ORDINALITY AS e (space, kind, id, value, expires, n)
         LEFT JOIN LATERAL (
           SELECT value, expires FROM toolkernel.records WHERE space = e.space AND kind = e.kind AND id = e.id LIMIT 1
         ) r ON true
         WHERE r.value IS DISTINCT FROM e.value OR r.expires IS DISTINCT FROM e.expires;
       IF FOUND THEN RETURN; END IF;
     END IF;
     IF changes IS NOT NULL THEN
       WITH given AS (SELECT * FROM json_populate_recordset(NULL::toolkernel.records, changes)),
       deleted AS (
         DELETE FROM toolkernel.records WHERE ctid = ANY (ARRAY(
           SELECT (SELECT ctid FROM toolkernel.records WHERE space = g.space AND kind = g.kind AND id = g.id)
           FROM given g WHERE g.value IS NULL))
       )
       INSERT INTO toolkernel.records SELECT * FROM given WHERE value IS NOT NULL
       ON CONFLICT (space, kind, id) DO UPDATE SET value = excluded.value, expires = excluded.expires;
     END IF;
     IF entries IS NOT NULL THEN
       PERFORM pg_advisory_xact_lock_shared(1953198702, 2);
       INSERT INTO toolkernel.calls (space, id, agent, operator, status, resource, parent, conversation, entry)
       SELECT space, id, agent, operator, status, resource, parent, conversation, entry
       FROM json_populate_recordset(NULL::toolkernel.calls, entries)
       ON CONFLICT (space, id) DO UPDATE SET seq = excluded.seq, agent = excluded.agent, operator = excluded.operator,
         status = excluded.status, resource = excluded.resource, parent = excluded.parent,
         conversation = excluded.conversation, entry = excluded.entry;
     END IF;
   END $$;


CREATE FUNCTION toolkernel.horizon() RETURNS bigint
    LANGUAGE plpgsql
    AS $$
   BEGIN
     PERFORM pg_advisory_xact_lock(1953198702, 2);
     RETURN (SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM toolkernel.calls_seq_seq);
   END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE toolkernel.calls (
    seq bigint NOT NULL,
    space text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    operator text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    resource text COLLATE pg_catalog."C",
    parent text COLLATE pg_catalog."C",
    conversation text COLLATE pg_catalog."C",
    entry text NOT NULL
);


CREATE SEQUENCE toolkernel.calls_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE toolkernel.calls_seq_seq OWNED BY toolkernel.calls.seq;


CREATE TABLE toolkernel.format (
    version integer NOT NULL
);


CREATE TABLE toolkernel.records (
    space text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    long_id text,
    value text NOT NULL,
    expires double precision
)
WITH (fillfactor='80', autovacuum_vacuum_scale_factor='0.02');


ALTER TABLE ONLY toolkernel.calls ALTER COLUMN seq SET DEFAULT nextval('toolkernel.calls_seq_seq'::regclass);


INSERT INTO toolkernel.calls VALUES (1, 'default', 'call_0mycxxmuu00000114jimzer', 'support', 'pay', 'ok', NULL, NULL, NULL, '{"id":"call_0mycxxmuu00000114jimzer","at":1798804800246,"agent":"support","operator":"pay","status":"ok","attempts":1,"effect":"write","inputHash":"hPXHiV7tFEZK7Pn-xkEnxf","input":"{\"note\":\"made\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":198.26,"outputHash":"hPXHiV7tFEZK7Pn-xkEnxf","output":"{\"note\":\"made\"}"}');
INSERT INTO toolkernel.calls VALUES (2, 'default', 'call_0mycxxn0e00000214jimzer', 'support', 'pay', 'unknown', NULL, NULL, NULL, '{"id":"call_0mycxxn0e00000214jimzer","at":1798804800446,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"m193YHUlPwOfwMQEcReIL3","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":15,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxn0e00000214jimzer, and toolkernel_status will then say what became of it."}}');
INSERT INTO toolkernel.calls VALUES (3, 'default', 'call_0mycxxn0v00000314jimzer', 'support', 'settle', 'pending', NULL, NULL, NULL, '{"id":"call_0mycxxn0v00000314jimzer","at":1798804800463,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"HND_AtrUlaKugAnG-73XOI","input":"{}","reason":"paused","events":[{"at":1798804800491,"type":"paused","message":"Step close (call call_0mycxxn1e00000514jimzer) awaits approval. The run goes on once a person decides."}]}');
INSERT INTO toolkernel.calls VALUES (4, 'default', 'call_0mycxxn1c00000414jimzer', 'support', 'pay', 'ok', NULL, 'call_0mycxxn0v00000314jimzer', NULL, '{"id":"call_0mycxxn1c00000414jimzer","at":1798804800480,"agent":"support","operator":"pay","status":"ok","attempts":1,"parent":"call_0mycxxn0v00000314jimzer","step":"pay","effect":"write","inputHash":"V1EsvMTGraFzGhR-g2woWM","input":"{\"note\":\"in a run\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":1.23,"outputHash":"V1EsvMTGraFzGhR-g2woWM","output":"{\"note\":\"in a run\"}"}');
INSERT INTO toolkernel.calls VALUES (5, 'default', 'call_0mycxxn1e00000514jimzer', 'support', 'close', 'pending', NULL, 'call_0mycxxn0v00000314jimzer', NULL, '{"id":"call_0mycxxn1e00000514jimzer","at":1798804800482,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxn0v00000314jimzer","step":"close","effect":"write","inputHash":"V1EsvMTGraFzGhR-g2woWM","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800487,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"}');


INSERT INTO toolkernel.format VALUES (1);


INSERT INTO toolkernel.records VALUES ('default', 'fact', 'key', NULL, '"uWZSimpibbRasEnHHgv_Vz"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'key', 'GMkAIwRKV8ACJhzY-97VtT', NULL, '{"call":"call_0mycxxmuu00000114jimzer","agent":"support","input":"hPXHiV7tFEZK7Pn-xkEnxf"}', 1799409600425);
INSERT INTO toolkernel.records VALUES ('default', 'spent', 'agent:support lifetime 0 usd', NULL, '"4500000000000"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'result', 'call_0mycxxmuu00000114jimzer', NULL, '{"agent":"support","outcome":"1.FSsYgfFLcLCmIjwkwUUjSybeNfgET3v25h1pMWQRUwddwjk0IKDYQgwR2pb6nzZhe/k/uyQv14AKvD7/y4ZMZyvGMVhE7EgotEeq+KlibvNzEnE7m8FaSAZEbBVqBWlWS4Q0GNDMGF/sAyX2TA8tIm3VLFnv7cGt6pajGjQZw+URCvR8jeoSKA=="}', 1799409600445);
INSERT INTO toolkernel.records VALUES ('default', 'key', '2_I5KuoUdX0IGh-EGqnjAd', NULL, '{"call":"call_0mycxxn0e00000214jimzer","agent":"support","input":"m193YHUlPwOfwMQEcReIL3"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'open', 'call_0mycxxn0e00000214jimzer', NULL, '{"entry":{"id":"call_0mycxxn0e00000214jimzer","at":1798804800446,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"m193YHUlPwOfwMQEcReIL3","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":15,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxn0e00000214jimzer, and toolkernel_status will then say what became of it."}},"state":"held","owner":"402012d5-e577","fence":1,"keys":[{"id":"2_I5KuoUdX0IGh-EGqnjAd","ttl":604800000}],"holds":[{"counter":"agent:support lifetime 0 usd","unit":"usd","amount":"1500000000000"}],"sent":true,"request":"1.7XSb4kieoTObqcR7zE+kVEPKcfYcnmI3UcnoXwCvyIHviZS+ck8+WWDKMlHlJJyPOLmlvTgrK+llSftwzt/ulImy","outcome":"1.FEKwZ758DuPr5TG6kPLZXUQpMGZXhNTDneRuQ5gxCU3CSSVdVcB4xAledmpHCMFORbKCGoTcZWc8l10+iQE70/tUt3p/bzMtoxbFvn8LIzTJXRLFs5i9NKq9eE2d50j3t3TsmqkrY34AnkAfhfJx13LOrjICS2npNl6f+HTHTHK2cpu+NHYppmx49aQyKXY8bVwzVpZtFNHLziZwQ7XFhscvh3BEu7Wd2xnezHsGBucCeOvZcKwCJnusVbg59YOpr33klD/+P5k/mPObS93ddcEptgT83Djj3cAu2NzMfnDv63a9fAuMTLZ44tAPys0BG1sPLCcvvvd7CZexxc3fGfDFK/qBXnFqvxyqZHmh0l+VCSJ/F4YclojqR0MpEKOnDwpTLOOYEwJt33DI/pYlwnp1tgkmpOWE0rWN","wanted":true}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'alert', 'zd1n22cz5 824f9b07', NULL, '{"at":1798804800462,"type":"unknown","message":"A write by pay may have happened, and needs resolving.","call":"call_0mycxxn0e00000214jimzer","agent":"support","operator":"pay"}', 1799409600472);
INSERT INTO toolkernel.records VALUES ('default', 'twin', 'QJhoxa47shVw-hGWyEBUvO', NULL, '{"call":"call_0mycxxn0v00000314jimzer"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'open', 'call_0mycxxn0v00000314jimzer', NULL, '{"entry":{"id":"call_0mycxxn0v00000314jimzer","at":1798804800463,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"HND_AtrUlaKugAnG-73XOI","input":"{}","reason":"paused","events":[{"at":1798804800491,"type":"paused","message":"Step close (call call_0mycxxn1e00000514jimzer) awaits approval. The run goes on once a person decides."}]},"state":"paused","owner":"402012d5-e577","fence":1,"keys":[],"twin":"QJhoxa47shVw-hGWyEBUvO","holds":[],"durable":true,"request":"1.Lfgr8ljDPyly+6j5gj9cIYCIAMzylwU3hFev/gOBOvResZbexcKtHg==","message":"Step close (call call_0mycxxn1e00000514jimzer) awaits approval. The run goes on once a person decides.","pausedOn":["call_0mycxxn1e00000514jimzer"],"asked":true,"waited":true,"wanted":true}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'skill_versions', 'settle@1', NULL, '{"recipe":"1.0PaGxq9wWEVUZqOfe6S9s1dHKtBaStttuYAWyV1cF50ywN0tSaj121DjprlDCcEU3lYHM9nqaYKIEPCZrb6LzoMkm5aR5hfCTeW9FDdoQFY9vIJI43Ad+jxKryrkUxflWCZm3WEN0pZn5h1zd10pvb2DZ8cJlNlyMicGEQnOzxQKYV44c9jbB8L6RnWLuWDFFWOb59g1TQSOSrHS4qLHJe5h0A33WtjnEENkVW6w99NlIykpMItqU3gM7BREwQLy0JGH3CgbpgMvFZOybsyL8GMJFgxkZRndoTWzXh7kvk24Z2nVCJLQK0xrcFBIrw==","at":1798804800473}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'step', 'call_0mycxxn0v00000314jimzer/pay', NULL, '{"call":"call_0mycxxn1c00000414jimzer","outcome":"1.VYiG0fb3Vis+CsJBcXYhsjQ9EfN60QP9QVhjwly98sJjf/e8zgjBedgqlu2XASr+kwnnqK78wmx7nB1nKUDTxcrWuJTKRRSrWP6bl7D5XsBUHtKLhMHG6gF3WQ0WdbHn4gnq8OG1DRR7Q9yrDW/ZR5x+7fgXJS3NfOZ4LQ6+1xvHCwOB8SSdR374","wrote":true}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'step', 'call_0mycxxn0v00000314jimzer/close', NULL, '{"call":"call_0mycxxn1e00000514jimzer"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'wake', '0myeddhpj call_0mycxxn1e00000514jimzer', NULL, '"call_0mycxxn1e00000514jimzer"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'open', 'call_0mycxxn1e00000514jimzer', NULL, '{"entry":{"id":"call_0mycxxn1e00000514jimzer","at":1798804800482,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxn0v00000314jimzer","step":"close","effect":"write","inputHash":"V1EsvMTGraFzGhR-g2woWM","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800487,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"},"state":"approval","owner":"402012d5-e577","fence":1,"keys":[],"twin":"9PSj1Iw0hgmTlOKuIyXRmL","message":"close waits for a person to approve it, by agents.support.ask[0] (close).","request":"1.QdQy8Ztrw9KHAvFw5QjvrbPDua+bJtlOEOkJvXumgBr1ooGk53jIC/C4Ft3tfEv35H0BBPyjzMLZ","approval":{"rule":"agents.support.ask[0] (close)","risk":"medium","contract":"Z9crQyDkkgTD_0J61moXO8","cost":{"calls":"1"},"requestedAt":1798804800487,"expiresAt":1798891200487},"asked":true,"waited":true,"wanted":true,"waiters":["call_0mycxxn0v00000314jimzer"]}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'alert', 'zd1n22cyc fb994090', NULL, '{"at":1798804800491,"type":"approval","message":"support asks to call close, and waits for approval.","call":"call_0mycxxn1e00000514jimzer","agent":"support","operator":"close"}', 1799409600491);
INSERT INTO toolkernel.records VALUES ('default', 'status', 'old', NULL, '{"status":"disabled"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'revision', 'status', NULL, '"3c772423-b930-4ff8-971d-ac98571c18f6"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'alert', 'zd1n22cy6 12fbd215', NULL, '{"at":1798804800497,"type":"admin","message":"An admin set old to disabled."}', 1799409600498);
INSERT INTO toolkernel.records VALUES ('default', 'secrets', 'crm', NULL, '{"sealed":"1.JK2oTeWRi5vITSs9UnKTBAM/mh6gMvyPgCav4K90lwrTR5EAi0W0KumJnQ==","updatedAt":1798804800498}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'revision', 'secrets', NULL, '"7b0147be-e13b-4640-8ea1-e61f96d91518"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'tokens', 'lVl32JJVf3w0k2dwLhJfO1', NULL, '{"id":"tok_90deaff7288f","role":"agent","name":"support","label":"kept","createdAt":1798804800503,"expiresAt":1806580800503}', 1806580800503);
INSERT INTO toolkernel.records VALUES ('default', 'revision', 'tokens', NULL, '"c39557b8-bd72-4ca9-bb01-1bf8cd74229e"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'usage', 'pay', NULL, '{"calls":3,"errors":1,"totalMs":214.48999999999998,"lastAt":1798804800480,"buckets":{"28":1,"42":1,"57":1}}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'minutes/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"28":1,"42":1,"57":1}}', 1798805400000);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'hour/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"28":1,"42":1,"57":1}}', 1798808400000);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'day/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"28":1,"42":1,"57":1}}', 1798891200000);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'week/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"28":1,"42":1,"57":1}}', 1799409600000);


SELECT pg_catalog.setval('toolkernel.calls_seq_seq', 5, true);


ALTER TABLE ONLY toolkernel.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (space, id);


ALTER TABLE ONLY toolkernel.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (space, kind, id);


CREATE INDEX calls_by_agent ON toolkernel.calls USING btree (space, agent, id);


CREATE INDEX calls_by_conversation ON toolkernel.calls USING btree (space, conversation, id) WHERE (conversation IS NOT NULL);


CREATE INDEX calls_by_operator ON toolkernel.calls USING btree (space, operator, id);


CREATE INDEX calls_by_parent ON toolkernel.calls USING btree (space, parent, id) WHERE (parent IS NOT NULL);


CREATE INDEX calls_by_resource ON toolkernel.calls USING btree (space, resource, id) WHERE (resource IS NOT NULL);


CREATE INDEX calls_by_seq ON toolkernel.calls USING btree (seq);


CREATE INDEX calls_by_status ON toolkernel.calls USING btree (space, status, id) WHERE (status <> 'ok'::text);


CREATE INDEX records_by_expiry ON toolkernel.records USING btree (expires) WHERE (expires IS NOT NULL);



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


CREATE FUNCTION toolkernel.apply(exclusive boolean, expected json, changes json, entries json, appended json DEFAULT NULL::json) RETURNS TABLE(place bigint, stored text, stored_expires double precision)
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
     IF appended IS NOT NULL THEN
       PERFORM pg_advisory_xact_lock_shared(1953198702, 2);
       INSERT INTO toolkernel.calls (space, id, agent, operator, status, resource, parent, conversation, entry)
       SELECT space, id, agent, operator, status, resource, parent, conversation, entry
       FROM json_populate_recordset(NULL::toolkernel.calls, appended) ON CONFLICT DO NOTHING;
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
     RETURN setval('toolkernel.calls_seq_seq', nextval('toolkernel.calls_seq_seq'));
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


INSERT INTO toolkernel.calls VALUES (1, 'default', 'call_0mycxxmra000001060a0cxg', 'support', 'pay', 'ok', NULL, NULL, NULL, '{"id":"call_0mycxxmra000001060a0cxg","at":1798804800118,"agent":"support","operator":"pay","status":"ok","attempts":1,"effect":"write","inputHash":"hPXHiV7tFEZK7Pn-xkEnxf","input":"{\"note\":\"made\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":74.59,"outputHash":"hPXHiV7tFEZK7Pn-xkEnxf","output":"{\"note\":\"made\"}"}');
INSERT INTO toolkernel.calls VALUES (2, 'default', 'call_0mycxxmtj000002060a0cxg', 'support', 'pay', 'unknown', NULL, NULL, NULL, '{"id":"call_0mycxxmtj000002060a0cxg","at":1798804800199,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"m193YHUlPwOfwMQEcReIL3","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":3.9,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxmtj000002060a0cxg, and toolkernel_status will then say what became of it."}}');
INSERT INTO toolkernel.calls VALUES (3, 'default', 'call_0mycxxmto000003060a0cxg', 'support', 'settle', 'pending', NULL, NULL, NULL, '{"id":"call_0mycxxmto000003060a0cxg","at":1798804800204,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"HND_AtrUlaKugAnG-73XOI","input":"{}","reason":"paused","events":[{"at":1798804800226,"type":"paused","message":"Step close (call call_0mycxxmtz000005060a0cxg) awaits approval. The run goes on once a person decides."}]}');
INSERT INTO toolkernel.calls VALUES (4, 'default', 'call_0mycxxmtv000004060a0cxg', 'support', 'pay', 'ok', NULL, 'call_0mycxxmto000003060a0cxg', NULL, '{"id":"call_0mycxxmtv000004060a0cxg","at":1798804800211,"agent":"support","operator":"pay","status":"ok","attempts":1,"parent":"call_0mycxxmto000003060a0cxg","step":"pay","effect":"write","inputHash":"V1EsvMTGraFzGhR-g2woWM","input":"{\"note\":\"in a run\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":3.02,"outputHash":"V1EsvMTGraFzGhR-g2woWM","output":"{\"note\":\"in a run\"}"}');
INSERT INTO toolkernel.calls VALUES (5, 'default', 'call_0mycxxmtz000005060a0cxg', 'support', 'close', 'pending', NULL, 'call_0mycxxmto000003060a0cxg', NULL, '{"id":"call_0mycxxmtz000005060a0cxg","at":1798804800215,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxmto000003060a0cxg","step":"close","effect":"write","inputHash":"V1EsvMTGraFzGhR-g2woWM","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800216,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"}');


INSERT INTO toolkernel.format VALUES (1);


INSERT INTO toolkernel.records VALUES ('default', 'fact', 'key', NULL, '"uWZSimpibbRasEnHHgv_Vz"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'key', 'GMkAIwRKV8ACJhzY-97VtT', NULL, '{"call":"call_0mycxxmra000001060a0cxg","agent":"support","input":"hPXHiV7tFEZK7Pn-xkEnxf"}', 1799409600184);
INSERT INTO toolkernel.records VALUES ('default', 'spent', 'agent:support lifetime 0 usd', NULL, '"4500000000000"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'result', 'call_0mycxxmra000001060a0cxg', NULL, '{"agent":"support","outcome":"1.MXTGADKTLmDJc4O4/pYyj9P3qn+arUHOa/vfDXyo27w0pxBL5DmbawWDmzmxtIipx9CY/iRm3e7LhCUhuunxTrN9urkTCWPVMJX0NpMe+TNiVDHJ5/kKuDKcqU/aj5CC4l6Td6LYJMZsdCwuvdiGpaOsc+yq84SLiJc5UUUcX+MadGz0ozYX"}', 1799409600193);
INSERT INTO toolkernel.records VALUES ('default', 'key', '2_I5KuoUdX0IGh-EGqnjAd', NULL, '{"call":"call_0mycxxmtj000002060a0cxg","agent":"support","input":"m193YHUlPwOfwMQEcReIL3"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'open', 'call_0mycxxmtj000002060a0cxg', NULL, '{"entry":{"id":"call_0mycxxmtj000002060a0cxg","at":1798804800199,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"m193YHUlPwOfwMQEcReIL3","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":3.9,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxmtj000002060a0cxg, and toolkernel_status will then say what became of it."}},"state":"held","owner":"b85e73e9-01ff","fence":1,"keys":[{"id":"2_I5KuoUdX0IGh-EGqnjAd","ttl":604800000}],"holds":[{"counter":"agent:support lifetime 0 usd","unit":"usd","amount":"1500000000000"}],"sent":true,"request":"1.p4+mrOHBfIERh8UkZDy0RgBJJgG8IVOljDiokU8sWQCE63KTijT/ZDceoxY6/A3XNOKOTgOovPkCURuINFBXcyZl","outcome":"1.UdQMt5eeG4R/GJ23SkSVArreng6nc/o2t4UI1rLwWVGPKh85LMoAexTXkTN9RibgMMln84VpXu+bgj1wyg4WwCMO8ulhCM4aPO4elQnh0blHqHywmHOnf2yS5rJ+u5I7AGAYudPl3WwRR/MJNgwovPFWRfk7x5KvALnF7z4HbzjORfUIayDNEw5ku4APdtckqRaa+x9LDPZTKrxDHmX+LydHO6GWqwxVepaH0H0p87CZdhEbRkLkQxHW5WEzr4JtHG+uZ6NlY2D4s9pumHBPgtibELLMv6BfYchbLuCiTTEzngXPoeBXlHOrVD5RAaIwU1DH91yxWTO/790f5OGKEMkhLFWRnocpZ1OE1Y+ywexWcNVcB0BVLGfsclZOWMe/sQ4r/KjRL0gMFqvW97WHKKSP6vE6P2maeUuw","wanted":true}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'alert', 'zd1n22d6b 547e545c', NULL, '{"at":1798804800204,"type":"unknown","message":"A write by pay may have happened, and needs resolving.","call":"call_0mycxxmtj000002060a0cxg","agent":"support","operator":"pay"}', 1799409600205);
INSERT INTO toolkernel.records VALUES ('default', 'twin', 'QJhoxa47shVw-hGWyEBUvO', NULL, '{"call":"call_0mycxxmto000003060a0cxg"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'open', 'call_0mycxxmto000003060a0cxg', NULL, '{"entry":{"id":"call_0mycxxmto000003060a0cxg","at":1798804800204,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"HND_AtrUlaKugAnG-73XOI","input":"{}","reason":"paused","events":[{"at":1798804800226,"type":"paused","message":"Step close (call call_0mycxxmtz000005060a0cxg) awaits approval. The run goes on once a person decides."}]},"state":"paused","owner":"b85e73e9-01ff","fence":1,"keys":[],"twin":"QJhoxa47shVw-hGWyEBUvO","holds":[],"durable":true,"request":"1.yTxMoAw6oVq+2jsqHpY2qOkPCMPwTTwX/6YiZ7CGfnjSA01btP4YRw==","message":"Step close (call call_0mycxxmtz000005060a0cxg) awaits approval. The run goes on once a person decides.","pausedOn":["call_0mycxxmtz000005060a0cxg"],"asked":true,"waited":true,"wanted":true}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'skill_versions', 'settle@1', NULL, '{"recipe":"1.WPbxU3cTSQw1byKnxBWEaEUldvA4HujWJas9YKKKIKqeV8pRzknannDxQtV53GPEty2olPzF2p9vWzIOuHzpENCb4FVnGnt61dD7X8HuknsJNt1NTToCXws+eqLfRQEMetN59q2j8bziEOHqXBoAA43N6GCI9/hK/HFXAUHc8gMDZ0E42JW8a/eJqiYpjdNmF3iF50O2xHHKMT9U/I8+E2sfWm0uJ6fFdNECRkv/2q7OhwsF41w6nUT9LFEn6u9Uaq/xDJ+9GtySobDmDJFs2RVTaY6sa+pYHDtFy9WuydQMiqRQHGuCWcVZbaNlyA==","at":1798804800210}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'step', 'call_0mycxxmto000003060a0cxg/pay', NULL, '{"call":"call_0mycxxmtv000004060a0cxg","outcome":"1.AsrzofC014RV5JFWQZSA6MtUmdnvZ6N0Q6amQgXO5NLSvJwx31utIBOlZ+LOrIv2uC/tSkW1crmFVErZQs/x7mh2rayS1E8VizvCz15xOdYBZMMiGQ4w8eh6g//MGLar3QiWxFVFKZvA25qFJXM1l37nMkdN6A7wMnMbszK+LicIDOg4MnS5x0Cb","wrote":true}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'step', 'call_0mycxxmto000003060a0cxg/close', NULL, '{"call":"call_0mycxxmtz000005060a0cxg"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'wake', '0myeddhi0 call_0mycxxmtz000005060a0cxg', NULL, '"call_0mycxxmtz000005060a0cxg"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'open', 'call_0mycxxmtz000005060a0cxg', NULL, '{"entry":{"id":"call_0mycxxmtz000005060a0cxg","at":1798804800215,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxmto000003060a0cxg","step":"close","effect":"write","inputHash":"V1EsvMTGraFzGhR-g2woWM","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800216,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"},"state":"approval","owner":"b85e73e9-01ff","fence":1,"keys":[],"twin":"9PSj1Iw0hgmTlOKuIyXRmL","approval":{"rule":"agents.support.ask[0] (close)","risk":"medium","contract":"Z9crQyDkkgTD_0J61moXO8","cost":{"calls":"1"},"requestedAt":1798804800216,"expiresAt":1798891200216},"message":"close waits for a person to approve it, by agents.support.ask[0] (close).","request":"1.8cFir9V7ZycOoee/EeXioRnTrAOf/JtcwSPmfDveb/lhFPWESYLy26S6Hd36V3HfP80YMBBfYP7a","asked":true,"waited":true,"wanted":true,"waiters":["call_0mycxxmto000003060a0cxg"]}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'alert', 'zd1n22d5q 43e28670', NULL, '{"at":1798804800225,"type":"approval","message":"support asks to call close, and waits for approval.","call":"call_0mycxxmtz000005060a0cxg","agent":"support","operator":"close"}', 1799409600226);
INSERT INTO toolkernel.records VALUES ('default', 'status', 'old', NULL, '{"status":"disabled"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'revision', 'status', NULL, '"ac09e6e3-5471-40bf-9b4d-b39936b35135"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'alert', 'zd1n22d5n 67a62632', NULL, '{"at":1798804800228,"type":"admin","message":"An admin set old to disabled."}', 1799409600229);
INSERT INTO toolkernel.records VALUES ('default', 'secrets', 'crm', NULL, '{"sealed":"1.uy2STDabf31pE4hAX3dl7x/2ALwoVIgWdFIC4g8UuNasEbpxpkQkPV2Y0w==","updatedAt":1798804800229}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'revision', 'secrets', NULL, '"dbc4b1de-ebeb-40cc-9bba-e4e81b357a45"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'tokens', 'Raqq4EKUMaOTGTo_ESj87X', NULL, '{"id":"tok_e0fa2917a6ad","role":"agent","name":"support","label":"kept","createdAt":1798804800233,"expiresAt":1806580800233}', 1806580800233);
INSERT INTO toolkernel.records VALUES ('default', 'revision', 'tokens', NULL, '"1abbf379-c928-4d46-b7bf-0cf0e14e90bc"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'usage', 'pay', NULL, '{"calls":3,"errors":1,"totalMs":81.51,"lastAt":1798804800211,"buckets":{"33":1,"34":1,"51":1}}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'minutes/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"33":1,"34":1,"51":1}}', 1798805400000);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'hour/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"33":1,"34":1,"51":1}}', 1798808400000);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'day/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"33":1,"34":1,"51":1}}', 1798891200000);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'week/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"33":1,"34":1,"51":1}}', 1799409600000);


SELECT pg_catalog.setval('toolkernel.calls_seq_seq', 5, true);


ALTER TABLE ONLY toolkernel.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (space, id);


ALTER TABLE ONLY toolkernel.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (space, kind, id);


CREATE INDEX calls_by_agent ON toolkernel.calls USING btree (space, agent, id);


CREATE INDEX calls_by_conversation ON toolkernel.calls USING btree (space, conversation, id) WHERE (conversation IS NOT NULL);


CREATE INDEX calls_by_operator ON toolkernel.calls USING btree (space, operator, id);


CREATE INDEX calls_by_operator_agent ON toolkernel.calls USING btree (space, operator, agent, id);


CREATE INDEX calls_by_parent ON toolkernel.calls USING btree (space, parent, id) WHERE (parent IS NOT NULL);


CREATE INDEX calls_by_resource ON toolkernel.calls USING btree (space, resource, id) WHERE (resource IS NOT NULL);


CREATE INDEX calls_by_seq ON toolkernel.calls USING btree (seq);


CREATE INDEX calls_by_status ON toolkernel.calls USING btree (space, status, id) WHERE (status <> 'ok'::text);


CREATE INDEX calls_by_status_agent ON toolkernel.calls USING btree (space, status, agent, id) WHERE (status <> 'ok'::text);


CREATE INDEX calls_by_status_operator ON toolkernel.calls USING btree (space, status, operator, id) WHERE (status <> 'ok'::text);


CREATE INDEX records_by_expiry ON toolkernel.records USING btree (expires) WHERE (expires IS NOT NULL);



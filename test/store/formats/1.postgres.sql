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


INSERT INTO toolkernel.calls VALUES (1, 'default', 'call_0mycxxmt60000011iz14pwh', 'support', 'pay', 'ok', NULL, NULL, NULL, '{"id":"call_0mycxxmt60000011iz14pwh","at":1798804800186,"agent":"support","operator":"pay","status":"ok","attempts":1,"effect":"write","inputHash":"hPXHiV7tFEZK7Pn-xkEnxf","input":"{\"note\":\"made\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":155.83,"outputHash":"hPXHiV7tFEZK7Pn-xkEnxf","output":"{\"note\":\"made\"}"}');
INSERT INTO toolkernel.calls VALUES (2, 'default', 'call_0mycxxmxk0000021iz14pwh', 'support', 'pay', 'unknown', NULL, NULL, NULL, '{"id":"call_0mycxxmxk0000021iz14pwh","at":1798804800344,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"m193YHUlPwOfwMQEcReIL3","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":16.69,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxmxk0000021iz14pwh, and toolkernel_status will then say what became of it."}}');
INSERT INTO toolkernel.calls VALUES (3, 'default', 'call_0mycxxmy20000031iz14pwh', 'support', 'settle', 'pending', NULL, NULL, NULL, '{"id":"call_0mycxxmy20000031iz14pwh","at":1798804800362,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"HND_AtrUlaKugAnG-73XOI","input":"{}","reason":"paused","events":[{"at":1798804800390,"type":"paused","message":"Step close (call call_0mycxxmyj0000051iz14pwh) awaits approval. The run goes on once a person decides."}]}');
INSERT INTO toolkernel.calls VALUES (4, 'default', 'call_0mycxxmy90000041iz14pwh', 'support', 'pay', 'ok', NULL, 'call_0mycxxmy20000031iz14pwh', NULL, '{"id":"call_0mycxxmy90000041iz14pwh","at":1798804800369,"agent":"support","operator":"pay","status":"ok","attempts":1,"parent":"call_0mycxxmy20000031iz14pwh","step":"pay","effect":"write","inputHash":"V1EsvMTGraFzGhR-g2woWM","input":"{\"note\":\"in a run\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":8.41,"outputHash":"V1EsvMTGraFzGhR-g2woWM","output":"{\"note\":\"in a run\"}"}');
INSERT INTO toolkernel.calls VALUES (5, 'default', 'call_0mycxxmyj0000051iz14pwh', 'support', 'close', 'pending', NULL, 'call_0mycxxmy20000031iz14pwh', NULL, '{"id":"call_0mycxxmyj0000051iz14pwh","at":1798804800379,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxmy20000031iz14pwh","step":"close","effect":"write","inputHash":"V1EsvMTGraFzGhR-g2woWM","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800384,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"}');


INSERT INTO toolkernel.format VALUES (1);


INSERT INTO toolkernel.records VALUES ('default', 'fact', 'key', NULL, '"uWZSimpibbRasEnHHgv_Vz"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'key', 'GMkAIwRKV8ACJhzY-97VtT', NULL, '{"call":"call_0mycxxmt60000011iz14pwh","agent":"support","input":"hPXHiV7tFEZK7Pn-xkEnxf"}', 1799409600330);
INSERT INTO toolkernel.records VALUES ('default', 'spent', 'agent:support lifetime 0 usd', NULL, '"4500000000000"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'result', 'call_0mycxxmt60000011iz14pwh', NULL, '{"agent":"support","outcome":"1.5EnRDEp6wh9REi3W55rdDgSo95xI7RNtuCOe3lpKirUxSRYECbaHKJdNZeHRXVEStFARq2z1YIfhL9oCR1OKXDEahSbQcbgCjARYVtrXldikchjgpHjIbinUP30iI4Ho191Q93G3CshklSMJyhGslrRjiNZM2l1zJEqcL8+4d0gyLAmpZEDbAQ=="}', 1799409600342);
INSERT INTO toolkernel.records VALUES ('default', 'key', '2_I5KuoUdX0IGh-EGqnjAd', NULL, '{"call":"call_0mycxxmxk0000021iz14pwh","agent":"support","input":"m193YHUlPwOfwMQEcReIL3"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'open', 'call_0mycxxmxk0000021iz14pwh', NULL, '{"entry":{"id":"call_0mycxxmxk0000021iz14pwh","at":1798804800344,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"m193YHUlPwOfwMQEcReIL3","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":16.69,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxmxk0000021iz14pwh, and toolkernel_status will then say what became of it."}},"state":"held","owner":"368978e8-ee65","fence":1,"keys":[{"id":"2_I5KuoUdX0IGh-EGqnjAd","ttl":604800000}],"holds":[{"counter":"agent:support lifetime 0 usd","unit":"usd","amount":"1500000000000"}],"sent":true,"request":"1.H4bxeUmgy02WYdjakmSsy3RV4XLy2wmF3kcXX/a6uUfaZBpCpVxbjVSsRnX9Sv47KPdlUphwi+NAePOOgMshiAvE","outcome":"1.ZxCtE2MrVh5Nnkxnx6QYIeHdSMTQs1CWRwX/rqpJxAorA+gEzD7urNBCJVPlEMc1JeEKmxUhN2Jw/FXTDm+Dfr1X1RI66/B4iDc505FqBtpsp3DggATNi1YoFQVSZFwnvfXG/hJ1VCaQASLnXQGjpHOHgXt70YqIaYV6vVrvwfwASlHojnCQG+x00+FYAZFbZnY0ooL4ILPqlAdPHyJI8ptlTfKGNdKvVic8wVI+2i+CFqQTW849U0yehUlbp09p2UTQ/ZKMOu+z42qBgn40K2TWytOlJC8hxpN7wUf6vFy9D+gyAf8SuULjKV7nX5DF7Sevi88RM8R+xcfpm9GXbm+fO/d5iguEJy4wXVtjGNCe1KshDhaRxbfHKr+EvSCHAQCwzsbgMe8lTEs0gb+EFgpQQXuixbI3+A2L","wanted":true}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'alert', 'zd1n22d1y e1aecce1', NULL, '{"at":1798804800361,"type":"unknown","message":"A write by pay may have happened, and needs resolving.","call":"call_0mycxxmxk0000021iz14pwh","agent":"support","operator":"pay"}', 1799409600363);
INSERT INTO toolkernel.records VALUES ('default', 'twin', 'QJhoxa47shVw-hGWyEBUvO', NULL, '{"call":"call_0mycxxmy20000031iz14pwh"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'open', 'call_0mycxxmy20000031iz14pwh', NULL, '{"entry":{"id":"call_0mycxxmy20000031iz14pwh","at":1798804800362,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"HND_AtrUlaKugAnG-73XOI","input":"{}","reason":"paused","events":[{"at":1798804800390,"type":"paused","message":"Step close (call call_0mycxxmyj0000051iz14pwh) awaits approval. The run goes on once a person decides."}]},"state":"paused","owner":"368978e8-ee65","fence":1,"keys":[],"twin":"QJhoxa47shVw-hGWyEBUvO","holds":[],"durable":true,"request":"1.06sCVfXVtbgdF/3SZdyyrIVF+/Zedlg+O2LHVV9kYUfBIk7u1nG1vw==","message":"Step close (call call_0mycxxmyj0000051iz14pwh) awaits approval. The run goes on once a person decides.","pausedOn":["call_0mycxxmyj0000051iz14pwh"],"asked":true,"waited":true,"wanted":true}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'skill_versions', 'settle@1', NULL, '{"recipe":"1.oMHbOd5mxYlUv6Dz2I6ejQ//hxyfMr0OErCR0gbzWzjfMR3lxAc367onoAp56vIAY9xjPYW3ArPZghtOOaoo5qvYxSWw7h6Y5ykjEDPqRCghsuH76DefDV/QrdA+ZqBukLtr1NOB9GnGuUW1yzpJn39jLjpTbriFzzREXClynk1DMLcHxYuoov+spT8CC8dIkzEbS8Zom0jdXoWLfQPSzdxafzhiEvMznTKTFvArl71D0SpUmAJfBzSG7y69Ob6+rEpeKY4kZVOs8BigsLH/YyZkWgNwPbIfnbasDO2APxahsQcckWiyh5O0z8ub/w==","at":1798804800364}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'step', 'call_0mycxxmy20000031iz14pwh/pay', NULL, '{"call":"call_0mycxxmy90000041iz14pwh","outcome":"1.uNX/9lS6rMw6IFguug7TCgjnMhl2UxoNzGXFLOxwIJft1D2Zc7TWzJ5ddGMkBrMRqU15lNaW/jL+M6hv4+FpqHIJJuF7g/5wVX4yjixuOoVJnHn7s3e5RcH5oHTcC8P9qHUyvVBH4/gAGu2AwtT4pWWs9IenQoTIpx8lutr1DP6n0tZzeTjcbb5a","wrote":true}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'step', 'call_0mycxxmy20000031iz14pwh/close', NULL, '{"call":"call_0mycxxmyj0000051iz14pwh"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'wake', '0myeddhmo call_0mycxxmyj0000051iz14pwh', NULL, '"call_0mycxxmyj0000051iz14pwh"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'open', 'call_0mycxxmyj0000051iz14pwh', NULL, '{"entry":{"id":"call_0mycxxmyj0000051iz14pwh","at":1798804800379,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxmy20000031iz14pwh","step":"close","effect":"write","inputHash":"V1EsvMTGraFzGhR-g2woWM","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800384,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"},"state":"approval","owner":"368978e8-ee65","fence":1,"keys":[],"twin":"9PSj1Iw0hgmTlOKuIyXRmL","approval":{"rule":"agents.support.ask[0] (close)","risk":"medium","contract":"Z9crQyDkkgTD_0J61moXO8","cost":{"calls":"1"},"requestedAt":1798804800384,"expiresAt":1798891200384},"message":"close waits for a person to approve it, by agents.support.ask[0] (close).","request":"1.zu2PiY9IhIfSBfescBVOBOyfsRRBnsk35AztFR/bmDU2MEOQpoLnjwr07uumlPKhgFu2yCpXq/Dt","asked":true,"waited":true,"wanted":true,"waiters":["call_0mycxxmy20000031iz14pwh"]}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'alert', 'zd1n22d15 4dcb16bd', NULL, '{"at":1798804800390,"type":"approval","message":"support asks to call close, and waits for approval.","call":"call_0mycxxmyj0000051iz14pwh","agent":"support","operator":"close"}', 1799409600390);
INSERT INTO toolkernel.records VALUES ('default', 'status', 'old', NULL, '{"status":"disabled"}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'revision', 'status', NULL, '"51c4f6bf-91ee-45f0-8a4d-5df44290514b"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'alert', 'zd1n22d0p 7a4049d4', NULL, '{"at":1798804800406,"type":"admin","message":"An admin set old to disabled."}', 1799409600406);
INSERT INTO toolkernel.records VALUES ('default', 'secrets', 'crm', NULL, '{"sealed":"1.3+GHkJ2riIyyhx7GzLolGk+mqCiK13UNnRvcRnJOyc9zNBfawKwTKmK9OQ==","updatedAt":1798804800406}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'revision', 'secrets', NULL, '"7350260f-14d0-425b-9cc8-f0c0e892d2a2"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'tokens', 'SOnmv0GQsIkQqnFmLZs1pL', NULL, '{"id":"tok_a7a8a0214fa8","role":"agent","name":"support","label":"kept","createdAt":1798804800417,"expiresAt":1806580800417}', 1806580800417);
INSERT INTO toolkernel.records VALUES ('default', 'revision', 'tokens', NULL, '"b148d0ba-fdf1-4ae5-a66d-78f5eb493ebd"', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'usage', 'pay', NULL, '{"calls":3,"errors":1,"totalMs":180.93,"lastAt":1798804800369,"buckets":{"39":1,"43":1,"56":1}}', NULL);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'minutes/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"39":1,"43":1,"56":1}}', 1798805400000);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'hour/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"39":1,"43":1,"56":1}}', 1798808400000);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'day/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"39":1,"43":1,"56":1}}', 1798891200000);
INSERT INTO toolkernel.records VALUES ('default', 'activity', 'week/0mycxxmo0', NULL, '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"39":1,"43":1,"56":1}}', 1799409600000);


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



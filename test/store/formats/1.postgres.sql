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


CREATE TYPE toolkernel.call_columns AS (
	space text,
	id text,
	agent text,
	operator text,
	status text,
	resource text,
	parent text,
	conversation text,
	entry text
);


CREATE TYPE toolkernel.record_columns AS (
	place text,
	value text,
	expires text,
	long_id text
);


CREATE FUNCTION toolkernel.append(entries toolkernel.call_columns) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
   BEGIN
     PERFORM pg_advisory_xact_lock_shared(1953198702, 2);
     INSERT INTO toolkernel.calls (space, id, agent, operator, status, resource, parent, conversation, entry)
     SELECT * FROM toolkernel.call_rows(entries) ON CONFLICT DO NOTHING;
   END $$;


CREATE FUNCTION toolkernel.apply(exclusive boolean, expected toolkernel.record_columns, changes toolkernel.record_columns, entries toolkernel.call_columns, appended toolkernel.call_columns) RETURNS TABLE(differs text, stored text, stored_expires double precision)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_bitmapscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
   DECLARE
     deleted text[];
     woken text[];
   BEGIN
     IF exclusive THEN PERFORM pg_advisory_xact_lock(1953198702, 1); END IF;
     IF expected.place <> '' THEN
       RETURN QUERY SELECT e.place COLLATE "default", r.value, r.expires
         FROM (SELECT unnest(toolkernel.split(expected.place)), unnest(toolkernel.split(expected.value)),
           unnest(toolkernel.split(expected.expires))::float8) e (place, value, expires)
         LEFT JOIN toolkernel.records r ON r.place = e.place
         WHERE r.value IS DISTINCT FROM e.value OR r.expires IS DISTINCT FROM e.expires;
       IF FOUND THEN RETURN; END IF;
     END IF;
     IF changes.place <> '' THEN
       WITH given (place, value, expires, long_id) AS (
         SELECT unnest(toolkernel.split(changes.place)), unnest(toolkernel.split(changes.value)),
           unnest(toolkernel.split(changes.expires))::float8, unnest(toolkernel.split(changes.long_id))
       ), put AS (
         INSERT INTO toolkernel.records SELECT * FROM given WHERE value IS NOT NULL
         ON CONFLICT (place) DO UPDATE SET value = excluded.value, expires = excluded.expires
       )
       SELECT array_agg(place) FILTER (WHERE value IS NULL),
         array_agg(place) FILTER (WHERE value IS NOT NULL AND starts_with(place, 'wake/'))
       INTO deleted, woken FROM given;
       IF deleted IS NOT NULL THEN DELETE FROM toolkernel.records WHERE place = ANY (deleted); END IF;
       IF woken IS NOT NULL THEN PERFORM toolkernel.enqueue(woken); END IF;
     END IF;
     IF appended.id <> '' THEN PERFORM toolkernel.append(appended); END IF;
     IF entries.id <> '' THEN
       PERFORM pg_advisory_xact_lock_shared(1953198702, 2);
       INSERT INTO toolkernel.calls (space, id, agent, operator, status, resource, parent, conversation, entry)
       SELECT * FROM toolkernel.call_rows(entries)
       ON CONFLICT (space, id) DO UPDATE SET seq = excluded.seq, agent = excluded.agent, operator = excluded.operator,
         status = excluded.status, resource = excluded.resource, parent = excluded.parent,
         conversation = excluded.conversation, entry = excluded.entry;
     END IF;
   END $$;


CREATE FUNCTION toolkernel.call_rows(c toolkernel.call_columns) RETURNS SETOF toolkernel.call_columns
    LANGUAGE sql IMMUTABLE
    AS $$
     SELECT unnest(toolkernel.split(c.space)), unnest(toolkernel.split(c.id)), unnest(toolkernel.split(c.agent)),
       unnest(toolkernel.split(c.operator)), unnest(toolkernel.split(c.status)), unnest(toolkernel.split(c.resource)),
       unnest(toolkernel.split(c.parent)), unnest(toolkernel.split(c.conversation)), unnest(toolkernel.split(c.entry))
   $$;


CREATE FUNCTION toolkernel.enqueue(places text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
   BEGIN
     PERFORM toolkernel_jobs.add_jobs(ARRAY(
       SELECT ROW('wake', NULL, NULL, greatest(now(), to_timestamp((value::json->>'at')::float8 / 1000)), NULL, place,
         NULL, ARRAY[split_part(place, '/', 2) || ' ' || (value::json->>'lane')])::toolkernel_jobs.job_spec
       FROM toolkernel.records WHERE place = ANY (places)));
   END $$;


CREATE FUNCTION toolkernel.horizon() RETURNS bigint
    LANGUAGE plpgsql
    AS $$
   BEGIN
     PERFORM pg_advisory_xact_lock(1953198702, 2);
     RETURN setval('toolkernel.calls_seq_seq', nextval('toolkernel.calls_seq_seq'));
   END $$;


CREATE FUNCTION toolkernel.split(cells text) RETURNS text[]
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT string_to_array(cells COLLATE "C", chr(2), '') $$;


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
    place text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL,
    expires double precision,
    long_id text
)
WITH (fillfactor='80', autovacuum_vacuum_scale_factor='0.02');


ALTER TABLE ONLY toolkernel.calls ALTER COLUMN seq SET DEFAULT nextval('toolkernel.calls_seq_seq'::regclass);


INSERT INTO toolkernel.calls VALUES (1, 'default', 'call_0mycxxmqj00000100z6lqw2', 'support', 'pay', 'ok', NULL, NULL, NULL, '{"id":"call_0mycxxmqj00000100z6lqw2","at":1798804800091,"agent":"support","operator":"pay","status":"ok","attempts":1,"effect":"write","inputHash":"eHCoEqtZeSPZvnCpLQDznH","input":"{\"note\":\"made\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":61.88,"outputHash":"eHCoEqtZeSPZvnCpLQDznH","output":"{\"note\":\"made\"}"}');
INSERT INTO toolkernel.calls VALUES (2, 'default', 'call_0mycxxmsa00000200z6lqw2', 'support', 'pay', 'unknown', NULL, NULL, NULL, '{"id":"call_0mycxxmsa00000200z6lqw2","at":1798804800154,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"NAew_PJgcZ_MkDQ0VXlidW","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":3.93,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxmsa00000200z6lqw2, and toolkernel_status will then say what became of it."}}');
INSERT INTO toolkernel.calls VALUES (3, 'default', 'call_0mycxxmsn00000400z6lqw2', 'support', 'pay', 'ok', NULL, 'call_0mycxxmsg00000300z6lqw2', NULL, '{"id":"call_0mycxxmsn00000400z6lqw2","at":1798804800167,"agent":"support","operator":"pay","status":"ok","attempts":1,"parent":"call_0mycxxmsg00000300z6lqw2","step":"pay","effect":"write","inputHash":"tYXzYEK5g-5Pl3Q5KnG6jZ","input":"{\"note\":\"in a run\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":4.03,"outputHash":"tYXzYEK5g-5Pl3Q5KnG6jZ","output":"{\"note\":\"in a run\"}"}');
INSERT INTO toolkernel.calls VALUES (4, 'default', 'call_0mycxxmsr00000500z6lqw2', 'support', 'close', 'pending', NULL, 'call_0mycxxmsg00000300z6lqw2', NULL, '{"id":"call_0mycxxmsr00000500z6lqw2","at":1798804800171,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxmsg00000300z6lqw2","step":"close","effect":"write","inputHash":"tYXzYEK5g-5Pl3Q5KnG6jZ","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800173,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"}');
INSERT INTO toolkernel.calls VALUES (5, 'default', 'call_0mycxxmsg00000300z6lqw2', 'support', 'settle', 'pending', NULL, NULL, NULL, '{"id":"call_0mycxxmsg00000300z6lqw2","at":1798804800160,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"bdDnUSqilu0lmVtXhobZyr","input":"{}","reason":"paused","events":[{"at":1798804800178,"type":"paused","message":"Step close (call call_0mycxxmsr00000500z6lqw2) awaits approval. The run goes on once a person decides."}]}');


INSERT INTO toolkernel.format VALUES (1);


INSERT INTO toolkernel.records VALUES ('keyring/*/data key', '["1.O7sVDrnH0EGnxKJ1yIOkn7JQdP9vJY4niSkiM23as5+2BdHgjT604so6Q7uGqYD2hTNJ2fX/BxpgzXZpnq9+ka8Pz9IgY4YL"]', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('key/default/OAW5NUBox-2eVJt9BCAVSW', '{"call":"call_0mycxxmqj00000100z6lqw2","agent":"support","input":"eHCoEqtZeSPZvnCpLQDznH"}', 1799409600149, NULL);
INSERT INTO toolkernel.records VALUES ('spent/default/agent:support lifetime 0 usd', '"4500000000000"', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('result/default/call_0mycxxmqj00000100z6lqw2', '{"agent":"support","outcome":"1.jusbG8rizyi5o3aSdtrjDg0Gy9XL0GEXa9ed37iQXV/W4N058BBgv070bkFcr4YzkVUROIJRuJN6mRiJrONJfyZUtVP/iGS9MWyYcZIpBQTyTu2UzHl+BsEL4yIFHILtR5wf7mCbXziVoqmAlw+XBYPjBYi/fcPqWvpaW4e8ubt/nhjxOxOW"}', 1799409600153, NULL);
INSERT INTO toolkernel.records VALUES ('key/default/5_Jo25_1x8DqbQ2IU1XVRz', '{"call":"call_0mycxxmsa00000200z6lqw2","agent":"support","input":"NAew_PJgcZ_MkDQ0VXlidW"}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('open/default/call_0mycxxmsa00000200z6lqw2', '{"entry":{"id":"call_0mycxxmsa00000200z6lqw2","at":1798804800154,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"NAew_PJgcZ_MkDQ0VXlidW","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":3.93,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxmsa00000200z6lqw2, and toolkernel_status will then say what became of it."}},"state":"held","owner":"b92fecc1-1ec2","fence":1,"keys":[{"id":"5_Jo25_1x8DqbQ2IU1XVRz","ttl":604800000}],"holds":[{"counter":"agent:support lifetime 0 usd","unit":"usd","amount":"1500000000000"}],"sent":true,"request":"1.ekhclCe3Vj88O8zGaI/2uE6yFIrdu0dSutOlVkUsoI/Z+PLLJI0C8SvGLmQNdwC/im4aF5QRPI0jLIF2F7L3FrjV","outcome":"1.Ik4FX1x7PucndhqcOlHPbf/fQOviJQnPie9eiYv3x3pWFWTt86jKIve+coCXkPm5Tl2qnTJ+E19ZaGErcEa320cBFB9H2WYSAi1MTmFb0AeVmvxRb4bLLVJCutykCbpF7lqo4jaq21vZ13Ig4+Ng5G2C0GA0YQc1vZ+utJq/WS605jLKMVJcEhy0Y4fTounaVjL+wzrM1MQIrWkdykh4AjDR0jqA+IxpulgTc5m6CbxGBjyFV2GADZw0syyMuHWH6uzH6aeE8BT0JyUaiVUvo3qZVCgnsYaBMQNLpaZFGrJbdCV8hIdLeOCW0SabLjoQSlF+MPDsAMqN5qXMolxU6sXkPqlbeDHBEtjVuw5iVj3KCM8daw5NemRMgLoJ0QQ7CtxxsYsOiccHda9lezBv8PBwBNT8b0dFhYgi","wanted":true}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('alert/default/zd1n22d7j 4d631d81', '{"at":1798804800160,"type":"unknown","message":"A write by pay may have happened, and needs resolving.","call":"call_0mycxxmsa00000200z6lqw2","agent":"support","operator":"pay"}', 1799409600161, NULL);
INSERT INTO toolkernel.records VALUES ('twin/default/e0a4I_jXm3cHwjehMFJXNP', '{"call":"call_0mycxxmsg00000300z6lqw2"}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('open/default/call_0mycxxmsg00000300z6lqw2', '{"entry":{"id":"call_0mycxxmsg00000300z6lqw2","at":1798804800160,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"bdDnUSqilu0lmVtXhobZyr","input":"{}","reason":"paused","events":[{"at":1798804800178,"type":"paused","message":"Step close (call call_0mycxxmsr00000500z6lqw2) awaits approval. The run goes on once a person decides."}]},"state":"paused","owner":"b92fecc1-1ec2","fence":1,"keys":[],"twin":"e0a4I_jXm3cHwjehMFJXNP","holds":[],"durable":true,"request":"1.D23urChHk6BJ1RxM9VJQrD7YeuN09jR03YvNk6L5hVTIisat7wDJuQ==","message":"Step close (call call_0mycxxmsr00000500z6lqw2) awaits approval. The run goes on once a person decides.","pausedOn":["call_0mycxxmsr00000500z6lqw2"],"asked":true,"waited":true,"wanted":true}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('skill_versions/default/settle@1', '{"recipe":"1.dzn3vOXBN8PQG7hEROA6jJwtjP+k+BDfLLhO5cMDRLNnIGAmfw2VbY+IhBN+G/JQR9hGrxedhVMk1LZaEnKeiOTKGCn7AefIbnBl+xdY2xkDn0V1sFJ0Once3wu1ELWaMRKuCGwyY02ZTIRdvJuSHWdVAe753hTLm9BKUgMcBS/b4yIqsIen+RBAXA8KtpNRpINeeNPhg6iDcFDGMYSII18N/AQ/Y5wlxpT2pXqEWhhktHjUkJf0dU4EJ9KKo8u7lf2gGt7efFD6Qv+XUtWBCjm9iPvNVf4ThfFfBRMGnRY8uQEQIFSGWbkFH5/WMg==","at":1798804800162}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('step/default/call_0mycxxmsg00000300z6lqw2/pay', '{"call":"call_0mycxxmsn00000400z6lqw2","outcome":"1.Evu3qSLwrVO9OH0q1ISOfgQHP8ZS7MknBAvBsMQfU1wJsMpY9P04epId4kDPDJWVduz/GO5ZUoWSGtCYFb5RVQs3QKJwiWrPD4ONS2+LVucYCQcEEKrl4Gx8NmnMCYJNsUaZVAfouLO3UOqMvmlzFHUBzBQNF0SLNMjVrtYvlsoZfJvoncAcPX14","wrote":true}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('step/default/call_0mycxxmsg00000300z6lqw2/close', '{"call":"call_0mycxxmsr00000500z6lqw2"}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('wake/default/0myeddhgt call_0mycxxmsr00000500z6lqw2', '{"call":"call_0mycxxmsr00000500z6lqw2","lane":"b92fecc1-1ec2 close approval","at":1798891200173}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('open/default/call_0mycxxmsr00000500z6lqw2', '{"entry":{"id":"call_0mycxxmsr00000500z6lqw2","at":1798804800171,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxmsg00000300z6lqw2","step":"close","effect":"write","inputHash":"tYXzYEK5g-5Pl3Q5KnG6jZ","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800173,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"},"state":"approval","owner":"b92fecc1-1ec2","fence":1,"keys":[],"twin":"JfQ90Iiu491ThO9ECtFRTd","approval":{"rule":"agents.support.ask[0] (close)","risk":"medium","contract":"PKUK57-GQv0dCoZGu08Oiy","cost":{"calls":"1"},"requestedAt":1798804800173,"expiresAt":1798891200173},"message":"close waits for a person to approve it, by agents.support.ask[0] (close).","request":"1.KOW/6Pm7r8R/Hq2urEwiU5zzb0inlG7zw1poE/IUVuTEehTWJ6hdatt8kxoWSVd3tEA8nAI87Ocb","asked":true,"waited":true,"wanted":true,"waiters":["call_0mycxxmsg00000300z6lqw2"]}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('alert/default/zd1n22d72 071991a0', '{"at":1798804800177,"type":"approval","message":"support asks to call close, and waits for approval.","call":"call_0mycxxmsr00000500z6lqw2","agent":"support","operator":"close"}', 1799409600178, NULL);
INSERT INTO toolkernel.records VALUES ('status/default/old', '{"status":"disabled"}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('revision/default/status', '"fa578719-5375-4fc4-8fe9-dfde96ee0cbf"', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('alert/default/zd1n22d6n 17eb7c08', '{"at":1798804800192,"type":"admin","message":"An admin set old to disabled."}', 1799409600192, NULL);
INSERT INTO toolkernel.records VALUES ('secrets/default/crm', '{"sealed":"1.mE5/98XT4YxoAEgNUDz6aZpbsc+hwUqxADXNH1jZbhs8FrOiO6fIFncYvw==","updatedAt":1798804800192}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('revision/default/secrets', '"abbda6d7-6957-4bfb-bae8-1805b1be5851"', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('tokens/default/3rKFxA_cymd7VOltHsMg8y', '{"id":"tok_7de06b700d9d","role":"agent","name":"support","label":"kept","createdAt":1798804800195,"expiresAt":1806580800195}', 1806580800195, NULL);
INSERT INTO toolkernel.records VALUES ('revision/default/tokens', '"98ec1c7f-24a7-4d6b-b02c-476d813e84a7"', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('usage/default/pay', '{"calls":3,"errors":1,"totalMs":69.84,"lastAt":1798804800167,"buckets":{"34":1,"35":1,"50":1}}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('activity/default/minutes/0mycxxmo0', '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"34":1,"35":1,"50":1}}', 1798805400000, NULL);
INSERT INTO toolkernel.records VALUES ('activity/default/hour/0mycxxmo0', '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"34":1,"35":1,"50":1}}', 1798808400000, NULL);
INSERT INTO toolkernel.records VALUES ('activity/default/day/0mycxxmo0', '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"34":1,"35":1,"50":1}}', 1798891200000, NULL);
INSERT INTO toolkernel.records VALUES ('activity/default/week/0mycxxmo0', '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"34":1,"35":1,"50":1}}', 1799409600000, NULL);


SELECT pg_catalog.setval('toolkernel.calls_seq_seq', 5, true);


ALTER TABLE ONLY toolkernel.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (space, id);


ALTER TABLE ONLY toolkernel.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (place);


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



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
    AS $$
   BEGIN
     PERFORM pg_advisory_xact_lock_shared(1953198702, 2);
     INSERT INTO toolkernel.calls (space, id, agent, operator, status, resource, parent, conversation, entry)
     SELECT * FROM toolkernel.call_rows(entries) ON CONFLICT DO NOTHING;
   END $$;


CREATE FUNCTION toolkernel.apply(exclusive boolean, expected toolkernel.record_columns, changes toolkernel.record_columns, entries toolkernel.call_columns, appended toolkernel.call_columns) RETURNS TABLE(differs text, stored text, stored_expires double precision)
    LANGUAGE plpgsql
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
         NULL, ARRAY[concat_ws(' ', 'lane', split_part(place, '/', 2), value::json->>'lane'),
           concat_ws(' ', 'owner', value::json->>'owner')])::toolkernel_jobs.job_spec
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


INSERT INTO toolkernel.calls VALUES (1, 'default', 'call_0mycxxmpi0000011ln8u4p1', 'support', 'pay', 'ok', NULL, NULL, NULL, '{"id":"call_0mycxxmpi0000011ln8u4p1","at":1798804800054,"agent":"support","operator":"pay","status":"ok","attempts":1,"effect":"write","inputHash":"QJwsjdx5fUOSa3JODZidlf","input":"{\"note\":\"made\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":44.27,"outputHash":"QJwsjdx5fUOSa3JODZidlf","output":"{\"note\":\"made\"}"}');
INSERT INTO toolkernel.calls VALUES (2, 'default', 'call_0mycxxmqr0000021ln8u4p1', 'support', 'pay', 'unknown', NULL, NULL, NULL, '{"id":"call_0mycxxmqr0000021ln8u4p1","at":1798804800099,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"3fcJLiazA_btwshKJVL4ka","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":2.16,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxmqr0000021ln8u4p1, and toolkernel_status will then say what became of it."}}');
INSERT INTO toolkernel.calls VALUES (3, 'default', 'call_0mycxxmqz0000041ln8u4p1', 'support', 'pay', 'ok', NULL, 'call_0mycxxmqv0000031ln8u4p1', NULL, '{"id":"call_0mycxxmqz0000041ln8u4p1","at":1798804800107,"agent":"support","operator":"pay","status":"ok","attempts":1,"parent":"call_0mycxxmqv0000031ln8u4p1","step":"pay","effect":"write","inputHash":"qsfBGYJ1khqb7i0kPh6pnv","input":"{\"note\":\"in a run\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":1.14,"outputHash":"qsfBGYJ1khqb7i0kPh6pnv","output":"{\"note\":\"in a run\"}"}');
INSERT INTO toolkernel.calls VALUES (4, 'default', 'call_0mycxxmr00000051ln8u4p1', 'support', 'close', 'pending', NULL, 'call_0mycxxmqv0000031ln8u4p1', NULL, '{"id":"call_0mycxxmr00000051ln8u4p1","at":1798804800108,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxmqv0000031ln8u4p1","step":"close","effect":"write","inputHash":"qsfBGYJ1khqb7i0kPh6pnv","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800110,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"}');
INSERT INTO toolkernel.calls VALUES (5, 'default', 'call_0mycxxmqv0000031ln8u4p1', 'support', 'settle', 'pending', NULL, NULL, NULL, '{"id":"call_0mycxxmqv0000031ln8u4p1","at":1798804800103,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"ZVAzsWeb8HN_7og2epB0u3","input":"{}","reason":"paused","events":[{"at":1798804800112,"type":"paused","message":"Step close (call call_0mycxxmr00000051ln8u4p1) awaits approval. The run goes on once a person decides."}]}');


INSERT INTO toolkernel.format VALUES (1);


INSERT INTO toolkernel.records VALUES ('keyring/*/data key', '["1.0Al1qnJeWWx0qAjOeOUr6OzNfLme57hPFOd2B/AtgdySagVaYkVWwPJrIxU4bocqQJgF8zDfGFqW94a8ail4A1dZTjX1+P2I"]', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('key/default/M5x39t3QFo-R-wH4qU8q_v', '{"call":"call_0mycxxmpi0000011ln8u4p1","agent":"support","input":"QJwsjdx5fUOSa3JODZidlf"}', 1799409600094, NULL);
INSERT INTO toolkernel.records VALUES ('spent/default/agent:support lifetime 0 usd', '"4500000000000"', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('result/default/call_0mycxxmpi0000011ln8u4p1', '{"agent":"support","outcome":"1.cXKlm483WdtUNrPJhT41qS73f7n+m/F5SIzYwloy+ESKJ+ikHVuWOpR0ryOqg2wkfSH68m2WCQdQhzwqFOAwjJZ49W43NJRY0hwdq8HJFfXfBV4W2GGxh/YogIH7avbT1fIlo+I35J33AaXGxZy3zEmqA1Ghn7Kx2yu3mP0pPmHaF/rvji08"}', 1799409600098, NULL);
INSERT INTO toolkernel.records VALUES ('key/default/yr6BNVb-5a-E2aJQOD-YaP', '{"call":"call_0mycxxmqr0000021ln8u4p1","agent":"support","input":"3fcJLiazA_btwshKJVL4ka"}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('open/default/call_0mycxxmqr0000021ln8u4p1', '{"entry":{"id":"call_0mycxxmqr0000021ln8u4p1","at":1798804800099,"agent":"support","operator":"pay","status":"unknown","attempts":1,"effect":"write","inputHash":"3fcJLiazA_btwshKJVL4ka","input":"{\"note\":\"lost\"}","cost":{"calls":"1","usd":"1.5"},"durationMs":2.16,"error":{"code":"tool_error","message":"No answer. The write may have happened, so do not make it again: an admin can resolve call_0mycxxmqr0000021ln8u4p1, and toolkernel_status will then say what became of it."}},"state":"held","owner":"61b393e7-0817","fence":1,"keys":[{"id":"yr6BNVb-5a-E2aJQOD-YaP","ttl":604800000}],"holds":[{"counter":"agent:support lifetime 0 usd","unit":"usd","amount":"1500000000000"}],"sent":true,"request":"1.b0wNZ+/EbRaRp3QGU6rkP0TeVFKzODfQbbHJ5N7n/2GBzJMymltnhlL6jWvIZtXwvfkZTDPy/1v9p+sXc2hfGArw","outcome":"1.lp6KY1shlMmw07Ve/oT2lm0frtUGxBUqA7U0ctemrLnuezPLgqOxNJZmPYipEW02KvdEMpqkfHkAfb5t//jWM7aqMQ/x8Bm+V3KZpbVYKcv/DVnisfSWCdXVGjM2Arm0uFgqCQULwtLKNrwvI6oxXN1Zh8u/YVzYtEcK3pt1Ndtva08rmVBCW9AcqN9nhTLFnVugU+aDxAPW5UksV7qGUJyRDhwCVbLe0Fr3TBTIA/pSO72G3mWMimkdCplbdT6qOlbQGrwc1IDDPgFJPE3rq/LFk89zwaFVJoDXrf0anJ+NGAHxDZbG2JSjj98iRFZEVuTYQIfzPvVUAWYdXAdIsRanbXWOIfX+eRXyCCSdO4TaLvm1oKK6LGk/CqnZsjpJTC66eCc8yCssQSB1945ZM1wBj2zL0ijPhKb3","wanted":true}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('alert/default/zd1n22d94 e8f3c556', '{"at":1798804800103,"type":"unknown","message":"A write by pay may have happened, and needs resolving.","call":"call_0mycxxmqr0000021ln8u4p1","agent":"support","operator":"pay"}', 1799409600105, NULL);
INSERT INTO toolkernel.records VALUES ('twin/default/bV8yFchGMWKmFEsYpntUfv', '{"call":"call_0mycxxmqv0000031ln8u4p1"}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('open/default/call_0mycxxmqv0000031ln8u4p1', '{"entry":{"id":"call_0mycxxmqv0000031ln8u4p1","at":1798804800103,"agent":"support","operator":"settle","status":"pending","attempts":1,"effect":"write","version":1,"inputHash":"ZVAzsWeb8HN_7og2epB0u3","input":"{}","reason":"paused","events":[{"at":1798804800112,"type":"paused","message":"Step close (call call_0mycxxmr00000051ln8u4p1) awaits approval. The run goes on once a person decides."}]},"state":"paused","owner":"61b393e7-0817","fence":1,"keys":[],"twin":"bV8yFchGMWKmFEsYpntUfv","holds":[],"durable":true,"request":"1.X7xVtZdIzAgarW53Qpgpw04h5VzFD/n75f8Q1mBBvjJULl49c3ZVhA==","message":"Step close (call call_0mycxxmr00000051ln8u4p1) awaits approval. The run goes on once a person decides.","pausedOn":["call_0mycxxmr00000051ln8u4p1"],"asked":true,"waited":true,"wanted":true}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('skill_versions/default/settle@1', '{"recipe":"1.N6WxUumHNC6I9R9gQbZ1TBtJ0OAcK50LApCzlJbLm8i7S8Fx174yQUPp34TmMdrSKDXk21bipZKyqlwr5GXhHv6NPjE9wDNEiYYMXjG/3WdBhcDBYnuFQ64FI9i1k5zKtovGDpzd+dOzxF3AvizK4j9BqAgbPd4LACfdWpYOCbrikS7QsknlsqXdCz1NijFQ1gf7K06Ae2pzliLh38RDfCHRuBvKUEgssaFvXhTDbIWzy45Pahi1dsoMz+YX5K35kY17UjuqWfIxJycCQNXiZBmoeeRqnxPjF28Cud8Mii4xwq5keycqZb/tWOObpw==","at":1798804800105}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('step/default/call_0mycxxmqv0000031ln8u4p1/pay', '{"call":"call_0mycxxmqz0000041ln8u4p1","outcome":"1.dDrIDAvAVYgNGbmQ/YOluJgMYtcICgVVmI9sTZqb7bDdRvqz4ANHmoewcd6ufL4eg+AN1uLB5gjDS0eoVlHAYo8Aw8841DMlNKAi0l/POS7rsi6edL8/r3qo4kEzrSLZEXeKG+T9LHbpIotTlNaPRaU3h/LeoOgYizgGASWaQP1e7Q2o1eP25M3F","wrote":true}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('asking/default/support', '1', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('step/default/call_0mycxxmqv0000031ln8u4p1/close', '{"call":"call_0mycxxmr00000051ln8u4p1"}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('wake/default/0myeddhf2 call_0mycxxmr00000051ln8u4p1', '{"call":"call_0mycxxmr00000051ln8u4p1","owner":"61b393e7-0817","lane":"close approval","at":1798891200110}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('open/default/call_0mycxxmr00000051ln8u4p1', '{"entry":{"id":"call_0mycxxmr00000051ln8u4p1","at":1798804800108,"agent":"support","operator":"close","status":"pending","attempts":0,"parent":"call_0mycxxmqv0000031ln8u4p1","step":"close","effect":"write","inputHash":"qsfBGYJ1khqb7i0kPh6pnv","input":"{\"note\":\"in a run\"}","events":[{"at":1798804800110,"type":"approval","message":"close waits for a person to approve it, by agents.support.ask[0] (close)."}],"reason":"approval"},"state":"approval","owner":"61b393e7-0817","fence":1,"keys":[],"twin":"Uw1Z3APafQtExenlCKO5tc","approval":{"rule":"agents.support.ask[0] (close)","risk":"medium","contract":"UudQShvQTT5nm7T7de4uiU","cost":{"calls":"1"},"requestedAt":1798804800110,"expiresAt":1798891200110},"message":"close waits for a person to approve it, by agents.support.ask[0] (close).","request":"1.3+xYQNkOi2BZgVhjEG6nmjlbkpDRPDnxIVMiCReeomlS7LCJwbRC6o+U+lrJ4s1u4p8JYfNBeIhv","asked":true,"waited":true,"wanted":true,"waiters":["call_0mycxxmqv0000031ln8u4p1"]}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('alert/default/zd1n22d8w 7f7ce13f', '{"at":1798804800111,"type":"approval","message":"support asks to call close, and waits for approval.","call":"call_0mycxxmr00000051ln8u4p1","agent":"support","operator":"close"}', 1799409600113, NULL);
INSERT INTO toolkernel.records VALUES ('status/default/old', '{"status":"disabled"}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('revision/default/status', '"8d13d7cb-9cc5-4fa9-ab1d-55545d62b716"', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('alert/default/zd1n22d8r d0d795a6', '{"at":1798804800116,"type":"admin","message":"An admin set old to disabled."}', 1799409600116, NULL);
INSERT INTO toolkernel.records VALUES ('secrets/default/crm', '{"sealed":"1.79KUwFXd6n2sNMwwoLlPrBEbgSqUc8er7gU3Stfx0YNwn0e1RIZZiF/n1g==","updatedAt":1798804800116}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('revision/default/secrets', '"58a23f58-d128-4a62-af1a-0b014a8ff805"', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('tokens/default/fWghVnyQFZ109qnP7DNJla', '{"id":"tok_aeaf936aedee","role":"agent","name":"support","label":"kept","createdAt":1798804800117,"expiresAt":1806580800117}', 1806580800117, NULL);
INSERT INTO toolkernel.records VALUES ('revision/default/tokens', '"8cdaf24b-0464-42e0-b917-43178c867207"', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('usage/default/pay', '{"calls":3,"errors":1,"totalMs":47.57000000000001,"lastAt":1798804800107,"buckets":{"27":1,"31":1,"48":1}}', NULL, NULL);
INSERT INTO toolkernel.records VALUES ('activity/default/minutes/0mycxxmo0', '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"27":1,"31":1,"48":1}}', 1798805400000, NULL);
INSERT INTO toolkernel.records VALUES ('activity/default/hour/0mycxxmo0', '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"27":1,"31":1,"48":1}}', 1798808400000, NULL);
INSERT INTO toolkernel.records VALUES ('activity/default/day/0mycxxmo0', '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"27":1,"31":1,"48":1}}', 1798891200000, NULL);
INSERT INTO toolkernel.records VALUES ('activity/default/week/0mycxxmo0', '{"calls":{"ok":2,"unknown":1},"spent":{"calls":3,"usd":4.5},"durations":{"27":1,"31":1,"48":1}}', 1799409600000, NULL);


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



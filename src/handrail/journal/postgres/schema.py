"""The tables, and the numbered migrations that make them."""

from psycopg import Connection

from handrail.protocol.errors import StoreError

_LOCK = int.from_bytes(b"HRjr")
MIGRATIONS = [
    """
    CREATE TABLE handrail_runs (
        number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id text COLLATE "C" NOT NULL UNIQUE,
        app text NOT NULL, task text NOT NULL, status text NOT NULL, needs_person boolean NOT NULL,
        expires_at float8, started_at float8 NOT NULL, updated_at float8 NOT NULL);
    CREATE INDEX handrail_runs_by_status ON handrail_runs (status, number);
    CREATE INDEX handrail_runs_needing_person ON handrail_runs (number) WHERE needs_person;
    CREATE INDEX handrail_runs_by_expiry ON handrail_runs (expires_at) WHERE expires_at IS NOT NULL;
    -- The body is text, because jsonb refuses the escape of a NUL and reorders keys.
    CREATE TABLE handrail_events (
        run_id text COLLATE "C" REFERENCES handrail_runs (id) ON DELETE CASCADE, position integer,
        token bigint NOT NULL, body text NOT NULL, PRIMARY KEY (run_id, position));
    CREATE TABLE handrail_leases (
        name text COLLATE "C" PRIMARY KEY, token uuid NOT NULL, lapses_at timestamptz NOT NULL);
    """,
    r"""
    CREATE TABLE handrail_notice_cursors (
        run_id text COLLATE "C" REFERENCES handrail_runs (id) ON DELETE CASCADE, target text COLLATE "C",
        position integer, due_at float8, marks text NOT NULL, PRIMARY KEY (run_id, target));
    CREATE TABLE handrail_inboxes (app text PRIMARY KEY, url text NOT NULL);
    ALTER TABLE handrail_runs ADD started_by text, ADD metadata text NOT NULL DEFAULT '{}',
        ADD undone boolean NOT NULL DEFAULT false, ADD thread text COLLATE "C",
        ADD terms text[] COLLATE "C" NOT NULL DEFAULT '{}';
    -- The terms of `journal.terms`, for the runs that are already here: words, and a label for each tool.
    UPDATE handrail_runs AS run SET terms = ARRAY(
        SELECT DISTINCT left(word, 64) FROM regexp_split_to_table(lower(run.task || ' ' || coalesce((
            SELECT left(string_agg(substring(body FROM '"writes":.*"expires_at"'), ' '), 20000)
            FROM handrail_events WHERE run_id = run.id), '')), '[^[:alnum:]]+') AS word
        UNION SELECT ':t' || encode(convert_to(tool[1], 'UTF8'), 'hex')
        FROM handrail_events, regexp_matches(body, '[{]"tool":"([^"]*)","destination"', 'g') AS tool
        WHERE run_id = run.id);
    UPDATE handrail_runs SET undone = true WHERE id IN (
        SELECT run_id FROM handrail_events AS undo JOIN handrail_events AS later USING (run_id)
        WHERE undo.body LIKE '{"type":"undo_proposed"%' AND later.position > undo.position
        AND later.body LIKE '{"type":"write_ended"%"state":"written"%');
    CREATE INDEX handrail_runs_by_term ON handrail_runs USING gin (terms);
    CREATE INDEX handrail_runs_by_thread ON handrail_runs (thread, number) WHERE thread IS NOT NULL;
    CREATE INDEX handrail_runs_unfinished_by_thread ON handrail_runs (thread, app, number)
        WHERE (needs_person OR status = 'in_progress') AND thread IS NOT NULL;
    CREATE TABLE handrail_thread_marks (app text, thread text COLLATE "C", position integer, body text NOT NULL,
        PRIMARY KEY (app, thread, position));
    CREATE TABLE handrail_thread_items (app text, thread text COLLATE "C", number integer, body text NOT NULL,
        PRIMARY KEY (app, thread, number));
    CREATE TABLE handrail_attachments (
        run_id text COLLATE "C" REFERENCES handrail_runs (id) ON DELETE CASCADE, digest text COLLATE "C",
        data text NOT NULL, PRIMARY KEY (run_id, digest));
    -- The ids of runs that were started with a key. They outlast `prune`, so that no key is used twice.
    CREATE TABLE handrail_keyed_ids (id text COLLATE "C" PRIMARY KEY);
    -- The counters of `journal.shares`. They belong to no run, so that they outlast a prune.
    CREATE TABLE handrail_shares (
        number bigint GENERATED ALWAYS AS IDENTITY, counter text COLLATE "C", write_key text COLLATE "C",
        at float8 NOT NULL, amount numeric NOT NULL, total numeric NOT NULL, kept_until float8 NOT NULL,
        room numeric NOT NULL CHECK (room >= 0), PRIMARY KEY (write_key, counter));
    CREATE INDEX handrail_shares_in_order ON handrail_shares (counter, at, number);
    CREATE INDEX handrail_shares_by_age ON handrail_shares (kept_until);
    """,
]


def migrate(connection: Connection) -> None:
    """Bring the tables up to date. When they already are, this needs no right to create any."""
    encoding = connection.info.parameter_status("server_encoding")
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StoreError(f"The database is in {encoding}, which cannot hold all text. Create one in UTF8.")
    version = _version(connection)
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The journal is from a newer version of Handrail (format {version}; "
            f"this one reads up to {len(MIGRATIONS)}). Upgrade Handrail to open it."
        )
    for number, statements in enumerate(MIGRATIONS[version:], version + 1):
        # One statement, so that a process which freezes half-way cannot keep the lock.
        connection.execute(f"""DO $$ BEGIN
            PERFORM pg_advisory_xact_lock({_LOCK});
            CREATE TABLE IF NOT EXISTS handrail_format (version integer PRIMARY KEY);
            INSERT INTO handrail_format VALUES ({number}) ON CONFLICT DO NOTHING;
            IF FOUND THEN {statements} END IF;
        END $$""")


def _version(connection: Connection) -> int:
    if connection.execute("SELECT to_regclass('handrail_format')").fetchall() == [(None,)]:
        return 0
    return int(connection.execute("SELECT max(version) FROM handrail_format").fetchall()[0][0] or 0)

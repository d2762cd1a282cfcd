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

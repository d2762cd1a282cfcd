"""The tables of a SQLite journal, as the numbered migrations that make them."""

APPLICATION_ID = int.from_bytes(b"HRjr")
MIGRATIONS = [
    [
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, app TEXT NOT NULL, task TEXT NOT NULL,
            status TEXT NOT NULL, needs_person INTEGER NOT NULL, expires_at REAL,
            started_at REAL NOT NULL, updated_at REAL NOT NULL)""",
        "CREATE INDEX runs_by_status ON runs (status, number)",
        "CREATE INDEX runs_needing_person ON runs (number) WHERE needs_person",
        "CREATE INDEX runs_by_expiry ON runs (expires_at) WHERE expires_at IS NOT NULL",
        """CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE, position INTEGER NOT NULL,
            body TEXT NOT NULL, PRIMARY KEY (run_id, position)) WITHOUT ROWID""",
    ],
    [
        # Keyed by the run's number and the position in one integer. A new run's events then go at the end of
        # the table, and a commit syncs one page; keyed by random ids, it often had to rebalance several.
        """CREATE TABLE placed_events (
            place INTEGER PRIMARY KEY, run_id TEXT NOT NULL, position INTEGER NOT NULL, body TEXT NOT NULL)""",
        """INSERT INTO placed_events SELECT (number << 32) + position, run_id, position, body
            FROM runs JOIN events ON run_id = id ORDER BY 1""",
        "DROP TABLE events",
        "ALTER TABLE placed_events RENAME TO events",
        """CREATE TRIGGER events_go_with_their_run AFTER DELETE ON runs BEGIN
            DELETE FROM events WHERE place >= old.number << 32 AND place < (old.number + 1) << 32; END""",
    ],
    [
        """CREATE TABLE notice_cursors (run_id TEXT NOT NULL, target TEXT NOT NULL, position INTEGER,
            due_at REAL, marks TEXT NOT NULL, PRIMARY KEY (run_id, target)) WITHOUT ROWID""",
        """CREATE TRIGGER notice_cursors_go_with_their_run AFTER DELETE ON runs BEGIN
            DELETE FROM notice_cursors WHERE run_id = old.id; END""",
        "CREATE TABLE inboxes (app TEXT PRIMARY KEY, url TEXT NOT NULL)",
        "ALTER TABLE runs ADD COLUMN started_by TEXT",
        "ALTER TABLE runs ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}'",
        "ALTER TABLE runs ADD COLUMN undone INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE runs ADD COLUMN thread TEXT",
        "CREATE INDEX runs_by_thread ON runs (thread, number) WHERE thread IS NOT NULL",
        # The terms of `journal.terms`, in one row for each run, under the run's number.
        """CREATE VIRTUAL TABLE terms USING fts5 (
            words, labels, columnsize = 0, tokenize = 'unicode61 remove_diacritics 0')""",
        """CREATE TRIGGER terms_go_with_their_run AFTER DELETE ON runs BEGIN
            DELETE FROM terms WHERE rowid = old.number; END""",
        """CREATE TEMPORARY TABLE proposed AS SELECT run_id, written.value AS write FROM events,
            json_each(iif(json_valid(body), coalesce(json_extract(body, '$.next.writes'),
                json_extract(body, '$.replacement.writes'), json_extract(body, '$.proposal.writes')), NULL)) AS written
            WHERE body LIKE '%"writes":%'""",
        """INSERT INTO terms (rowid, words, labels)
            SELECT number, task || ' ' || coalesce(words, ''), coalesce(labels, '') FROM runs LEFT JOIN (
                SELECT run_id, substr(group_concat(
                        json_extract(write, '$.tool') || ' ' || json_extract(write, '$.arguments'), ' '
                    ), 1, 20000) AS words,
                    group_concat(DISTINCT 't' || hex(json_extract(write, '$.tool'))) AS labels
                FROM proposed GROUP BY run_id) ON run_id = id""",
        """UPDATE runs SET undone = 1 WHERE id IN (
            SELECT run_id FROM proposed WHERE json_extract(write, '$.undoes') IS NOT NULL)
            AND EXISTS (SELECT 1 FROM events WHERE place >= number << 32 AND place < (number + 1) << 32
                AND body LIKE '{"type":"write_ended"%"state":"written"%' AND position > (
                    SELECT max(position) FROM events WHERE place >= number << 32 AND place < (number + 1) << 32
                    AND body LIKE '{"type":"undo_proposed"%'))""",
        "DROP TABLE proposed",
        """CREATE INDEX runs_unfinished_by_thread ON runs (thread, app, number)
            WHERE (needs_person OR status = 'in_progress') AND thread IS NOT NULL""",
        """CREATE TABLE thread_marks (app TEXT NOT NULL, thread TEXT NOT NULL, position INTEGER NOT NULL,
            body TEXT NOT NULL, PRIMARY KEY (app, thread, position)) WITHOUT ROWID""",
        """CREATE TABLE thread_items (app TEXT NOT NULL, thread TEXT NOT NULL, number INTEGER NOT NULL,
            body TEXT NOT NULL, PRIMARY KEY (app, thread, number))""",
        """CREATE TABLE attachments (
            run_id TEXT NOT NULL, digest TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (run_id, digest))""",
        """CREATE TRIGGER attachments_go_with_their_run AFTER DELETE ON runs BEGIN
            DELETE FROM attachments WHERE run_id = old.id; END""",
        # The ids of runs that were started with a key. They outlast `prune`, so that no key is used twice.
        "CREATE TABLE keyed_ids (id TEXT PRIMARY KEY) WITHOUT ROWID",
        # The counters of `journal.shares`. They belong to no run, so that they outlast a prune.
        """CREATE TABLE shares (
            number INTEGER PRIMARY KEY, counter TEXT NOT NULL, write_key TEXT NOT NULL, at REAL NOT NULL,
            amount TEXT NOT NULL, total TEXT NOT NULL, kept_until REAL NOT NULL)""",
        "CREATE INDEX shares_in_order ON shares (counter, at)",
        "CREATE INDEX shares_by_write ON shares (write_key, counter)",
        "CREATE INDEX shares_by_age ON shares (kept_until)",
    ],
]

-- link_stats and chip_stats become views. Names are stored once for all runs, and neighbours with
-- the same figures share a row.

-- So that views, users' own included, go on reading whatever is called link_stats.
PRAGMA legacy_alter_table = ON;
ALTER TABLE link_stats RENAME TO link_stats_1;
ALTER TABLE chip_stats RENAME TO chip_stats_1;
PRAGMA legacy_alter_table = OFF;

-- Cables of one kind and tier. All runs whose machines have the very same ones share the set.
CREATE TABLE cable_sets (
    id INTEGER PRIMARY KEY,
    fingerprint INTEGER NOT NULL UNIQUE,
    kind TEXT,
    tier TEXT -- the torus axis or the level of the network
);

CREATE TABLE cables (
    cable_set INTEGER NOT NULL REFERENCES cable_sets,
    link_id INTEGER NOT NULL,
    place INTEGER, -- among the cables that traffic is sprayed over
    src TEXT,
    dst TEXT,
    PRIMARY KEY (cable_set, link_id)
) WITHOUT ROWID;

CREATE TABLE run_cable_sets (
    run_id INTEGER NOT NULL REFERENCES runs,
    cable_set INTEGER NOT NULL REFERENCES cable_sets,
    time_ps INTEGER, -- of the simulation; NULL for rows that came in one by one
    reach INTEGER NOT NULL, -- the longest of its spans'
    jitter REAL, -- the most, as a fraction. A cable's own is a cubic in its id, modulo 2^31 - 1
    cubic INTEGER,
    square INTEGER,
    linear INTEGER,
    constant INTEGER,
    PRIMARY KEY (run_id, cable_set)
) WITHOUT ROWID;

-- The figures of each cable of a set from first_id to first_id + reach.
CREATE TABLE link_spans (
    run_id INTEGER NOT NULL REFERENCES runs,
    cable_set INTEGER NOT NULL REFERENCES cable_sets,
    first_id INTEGER NOT NULL,
    reach INTEGER NOT NULL,
    bandwidth_Bps REAL, -- before jitter
    bytes INTEGER,
    spare_bytes INTEGER, -- cables whose place is below this carried a byte more
    sending_s REAL, -- if not NULL, a cable's bytes are its bandwidth times this
    busy_ps INTEGER,
    wait_s REAL,
    max_queue_bytes INTEGER, -- or the cable's bytes, if fewer
    busy_s REAL, -- these two stand in for busy_ps in rows that came in one by one
    utilization REAL,
    PRIMARY KEY (run_id, cable_set, first_id)
) WITHOUT ROWID;

-- The figures of each chip from first_chip to first_chip + reach, which is below 1,024.
CREATE TABLE chip_spans (
    run_id INTEGER NOT NULL REFERENCES runs,
    first_chip INTEGER NOT NULL,
    reach INTEGER NOT NULL,
    compute_s REAL,
    exposed_comm_s REAL,
    idle_s REAL,
    finish_s REAL,
    PRIMARY KEY (run_id, first_chip)
) WITHOUT ROWID;

CREATE TABLE chip_ids (chip INTEGER PRIMARY KEY);

CREATE TRIGGER number_chips AFTER INSERT ON chip_spans
WHEN NEW.first_chip + NEW.reach > (SELECT coalesce(max(chip), -1) FROM chip_ids)
BEGIN
    INSERT INTO chip_ids
    SELECT * FROM (
        WITH RECURSIVE more (chip) AS (
            SELECT coalesce(max(chip), -1) + 1 FROM chip_ids
            UNION ALL
            SELECT chip + 1 FROM more WHERE chip < NEW.first_chip + NEW.reach)
        SELECT chip FROM more);
END;

CREATE TRIGGER delete_details AFTER DELETE ON runs
BEGIN
    DELETE FROM link_spans WHERE run_id = OLD.id;
    DELETE FROM run_cable_sets WHERE run_id = OLD.id;
    DELETE FROM chip_spans WHERE run_id = OLD.id;
    DELETE FROM link_samples WHERE run_id = OLD.id;
    DELETE FROM operation_stats WHERE run_id = OLD.id;
END;

-- Typical sizes, as ANALYZE would note them. Without them SQLite takes a run for ten spans, and
-- reads them all to find one link.
ANALYZE cable_sets;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('run_cable_sets', 'run_cable_sets', '1000 10 1'),
    ('cables', 'cables', '1000000 50000 1'),
    ('link_spans', 'link_spans', '200000 2000 200 1'),
    ('link_samples', 'link_samples', '1000000 100000 5 1'),
    ('chip_spans', 'chip_spans', '20000 200 1'),
    ('chip_ids', NULL, '16000');
ANALYZE sqlite_master;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    created_at TEXT NOT NULL, -- UTC
    version TEXT NOT NULL, -- of podsim
    label TEXT,
    command TEXT NOT NULL,
    system TEXT,
    chips INTEGER,
    time_s REAL,
    digest TEXT,
    scenario TEXT NOT NULL, -- JSON: a scenario file that repeats the run
    result TEXT NOT NULL, -- JSON, as --json prints it
    notes TEXT NOT NULL DEFAULT '{}', -- JSON for podsim's own pages; its shape may change
    study INTEGER, -- the id of the first run stored by the same command line
    study_command TEXT, -- that line's command: sweep, compare, plan, or the run's own
    identity INTEGER UNIQUE -- keeps a resumed sweep or a repeated merge from storing it twice
);

CREATE TABLE link_stats (
    run_id INTEGER NOT NULL REFERENCES runs,
    link_id INTEGER NOT NULL,
    src TEXT,
    dst TEXT,
    kind TEXT,
    bandwidth_Bps REAL,
    bytes INTEGER,
    busy_s REAL,
    utilization REAL,
    wait_s REAL,
    max_queue_bytes INTEGER,
    tier TEXT, -- the torus axis or the level of the network
    PRIMARY KEY (run_id, link_id)
) WITHOUT ROWID;

CREATE TABLE chip_stats (
    run_id INTEGER NOT NULL REFERENCES runs,
    chip INTEGER NOT NULL,
    compute_s REAL,
    exposed_comm_s REAL,
    idle_s REAL,
    finish_s REAL,
    PRIMARY KEY (run_id, chip)
) WITHOUT ROWID;

CREATE TABLE link_samples (
    run_id INTEGER NOT NULL REFERENCES runs,
    link_id INTEGER NOT NULL,
    start_s REAL NOT NULL,
    bytes INTEGER,
    PRIMARY KEY (run_id, link_id, start_s)
) WITHOUT ROWID;

CREATE TABLE operation_stats (
    run_id INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL, -- such as all-gather or forward
    axis TEXT NOT NULL, -- the parallel axis or the job; empty for none
    count INTEGER, -- over all chips
    time_s REAL, -- the mean over all chips of the time that one spent in it
    bytes INTEGER, -- sent, by all chips
    finish_s REAL,
    PRIMARY KEY (run_id, name, axis)
) WITHOUT ROWID;

-- Points of sweeps that failed when they were last tried.
CREATE TABLE failed_points (
    identity INTEGER PRIMARY KEY,
    created_at TEXT NOT NULL,
    point TEXT NOT NULL, -- JSON: the value on each axis
    message TEXT NOT NULL
);

-- Each join states its range from both sides, so that SQLite can go from spans to cables in a scan
-- and from a cable to its span in a look-up. likely() has it choose the first for a scan.
CREATE VIEW link_stats AS
SELECT run_id, link_id, src, dst, kind, bandwidth_Bps, bytes, busy_s, utilization, wait_s,
       min(max_queue_bytes, bytes) AS max_queue_bytes, tier
FROM (
    SELECT *, CASE WHEN sending_s IS NULL THEN base_bytes + (place < spare_bytes)
                   ELSE CAST(sending_s * bandwidth_Bps AS INTEGER) END AS bytes
    FROM (
        SELECT r.run_id, c.link_id, src, dst, kind, tier, place, spare_bytes, sending_s,
               s.bytes AS base_bytes, wait_s, max_queue_bytes,
               CAST(CASE WHEN jitter > 0
                         THEN bandwidth_Bps / (1 + jitter * ((((cubic * link_id + square)
                             % 2147483647 * link_id + linear) % 2147483647 * link_id + constant)
                             % 2147483647) / 2147483647)
                         ELSE bandwidth_Bps END AS REAL) AS bandwidth_Bps,
               CAST(coalesce(busy_ps / 1e12, busy_s) AS REAL) AS busy_s,
               CAST(coalesce(CAST(busy_ps AS REAL) / max(time_ps, 1), utilization) AS REAL)
                   AS utilization
        FROM run_cable_sets AS r
        CROSS JOIN cable_sets AS named ON named.id = r.cable_set
        JOIN link_spans AS s ON s.run_id = r.run_id AND s.cable_set = r.cable_set
        JOIN cables AS c ON c.cable_set = r.cable_set
            AND c.link_id >= s.first_id AND c.link_id <= s.first_id + s.reach
            AND likely(s.first_id >= c.link_id - r.reach)));

CREATE VIEW chip_stats AS
SELECT run_id, chip, compute_s, exposed_comm_s, idle_s, finish_s
FROM chip_spans JOIN chip_ids
    ON chip >= first_chip AND chip <= first_chip + reach AND likely(first_chip > chip - 1024);

-- Rows of schema 1 come in one by one, here and when a file of that schema is merged.
CREATE VIEW single_row_sets AS
SELECT run_id, cable_set, kind, tier
FROM run_cable_sets JOIN cable_sets ON id = cable_set
WHERE time_ps IS NULL;

CREATE TRIGGER start_single_row_set INSTEAD OF INSERT ON single_row_sets
WHEN NOT EXISTS (SELECT 1 FROM single_row_sets
                 WHERE run_id = NEW.run_id AND kind IS NEW.kind AND tier IS NEW.tier)
BEGIN
    INSERT INTO cable_sets (fingerprint, kind, tier) VALUES (random(), NEW.kind, NEW.tier);
    INSERT INTO run_cable_sets (run_id, cable_set, reach)
    VALUES (NEW.run_id, last_insert_rowid(), 0);
END;

CREATE TRIGGER insert_link INSTEAD OF INSERT ON link_stats
BEGIN
    INSERT INTO single_row_sets VALUES (NEW.run_id, NULL, NEW.kind, NEW.tier);
    INSERT INTO cables
    VALUES ((SELECT cable_set FROM single_row_sets
             WHERE run_id = NEW.run_id AND kind IS NEW.kind AND tier IS NEW.tier),
            NEW.link_id, 0, NEW.src, NEW.dst);
    INSERT INTO link_spans
    VALUES (NEW.run_id,
            (SELECT cable_set FROM single_row_sets
             WHERE run_id = NEW.run_id AND kind IS NEW.kind AND tier IS NEW.tier),
            NEW.link_id, 0, NEW.bandwidth_Bps, NEW.bytes, 0, NULL, NULL, NEW.wait_s,
            NEW.max_queue_bytes, NEW.busy_s, NEW.utilization);
END;

CREATE TRIGGER insert_chip INSTEAD OF INSERT ON chip_stats
BEGIN
    INSERT INTO chip_spans
    VALUES (NEW.run_id, NEW.chip, 0, NEW.compute_s, NEW.exposed_comm_s, NEW.idle_s, NEW.finish_s);
END;

INSERT INTO link_stats
SELECT run_id, link_id, src, dst, kind, bandwidth_Bps, bytes, busy_s, utilization, wait_s,
       max_queue_bytes, tier
FROM link_stats_1;
INSERT INTO chip_stats
SELECT run_id, chip, compute_s, exposed_comm_s, idle_s, finish_s FROM chip_stats_1;
DROP TABLE link_stats_1;
DROP TABLE chip_stats_1;

-- As before, but that waits which are not known add up to NULL.
DROP VIEW IF EXISTS tier_load;
CREATE VIEW tier_load AS
SELECT run_id, kind, tier,
       count(*) AS links,
       total(bandwidth_Bps) AS bandwidth_Bps,
       total(bytes) AS bytes,
       avg(utilization) AS mean_utilization,
       max(utilization) AS max_utilization,
       sum(wait_s) AS wait_s
FROM link_stats
GROUP BY run_id, kind, tier;

-- Every link, ranked within its run from the busiest.
CREATE VIEW hottest_links AS
SELECT run_id,
       row_number() OVER (PARTITION BY run_id ORDER BY utilization DESC, link_id) AS rank,
       link_id, src, dst, kind, tier, bandwidth_Bps, bytes, utilization, wait_s, max_queue_bytes
FROM link_stats;

-- A row for each torus axis or network tier of each run.
CREATE VIEW tier_load AS
SELECT run_id, kind, tier,
       count(*) AS links,
       total(bandwidth_Bps) AS bandwidth_Bps,
       total(bytes) AS bytes,
       avg(utilization) AS mean_utilization,
       max(utilization) AS max_utilization,
       total(wait_s) AS wait_s
FROM link_stats
GROUP BY run_id, kind, tier;

-- Where the average chip's time went.
CREATE VIEW time_breakdown AS
SELECT run_id,
       avg(compute_s) AS compute_s,
       avg(exposed_comm_s) AS exposed_comm_s,
       avg(idle_s) AS idle_s
FROM chip_stats
GROUP BY run_id;

-- Every numeric figure of every result, one a row.
CREATE VIEW run_figures AS
SELECT runs.id AS run_id, figure.key AS key, figure.value AS value
FROM runs, json_each(runs.result) AS figure
WHERE figure.type IN ('integer', 'real') AND figure.key != 'run_id';

-- Two runs side by side. Choose them: WHERE run_a = 1 AND run_b = 2.
CREATE VIEW run_comparison AS
SELECT a.run_id AS run_a, b.run_id AS run_b, a.key AS key,
       a.value AS value_a, b.value AS value_b, 1.0 * b.value / a.value AS ratio
FROM run_figures AS a JOIN run_figures AS b ON a.key = b.key;

-- The same link in two runs on one system, chosen likewise.
CREATE VIEW link_comparison AS
SELECT a.run_id AS run_a, b.run_id AS run_b, link_id, src, dst, a.tier AS tier,
       a.bytes AS bytes_a, b.bytes AS bytes_b,
       a.utilization AS utilization_a, b.utilization AS utilization_b
FROM link_stats AS a JOIN link_stats AS b USING (link_id, src, dst);

#!/bin/sh
# Train a model on one kind of chip, serve it for a year on another, and add up the bill.
# Usage: examples/mixed-fleet.sh [OPTION...]. The options, such as --pricing committed, go to both
# plans. It needs sqlite3, and leaves the runs in mixed-fleet.db.
set -eu
podsim=${PODSIM:-$(dirname "$0")/../build/podsim}
[ -x "$podsim" ] || podsim=podsim
db=mixed-fleet.db

"$podsim" plan --model llama3-8b --tokens 300B --batch 256 --deadline 14d \
    --systems tpu-v5p --chips 32,64,128 --effort quick --top 1 --db "$db" "$@"
echo
"$podsim" plan --model llama3-8b --rate 40 --ttft 500ms --tpot 30ms \
    --systems h100,l40s --chips 2,4,8 --effort quick --top 1 --db "$db" "$@"
echo

sqlite3 -column -header "$db" "
    WITH latest AS (SELECT * FROM runs ORDER BY id DESC LIMIT 2),
    bill (item, system, cost, energy_j) AS (
        SELECT 'training', system, json_extract(result, '$.total_cost'),
               json_extract(result, '$.total_energy_j')
        FROM latest WHERE command = 'train'
        UNION ALL
        SELECT 'a year of serving', system, 8760 * chips * json_extract(result, '$.chip_hour'),
               8760 * 3600 * json_extract(result, '$.power_w')
        FROM latest WHERE command = 'infer')
    SELECT item, system, printf('%,d', cost) AS cost, round(energy_j / 3.6e9, 1) AS MWh FROM bill
    UNION ALL
    SELECT 'total', '', printf('%,d', sum(cost)), round(sum(energy_j) / 3.6e9, 1) FROM bill"

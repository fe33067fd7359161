/* command_table.c - what each command is called, what it answers and which options it takes. */
#include "run/scenario/command.h"

const struct command command_table[COMMAND_COUNT] = {
    [COMMAND_SYSTEMS] = {.name = "systems",
                         .summary = "What hardware is there?",
                         .example = "podsim systems\n"
                                    "podsim systems tpu-v4:4x4x8:twisted\n"
                                    "podsim systems h100:64 --set nic.bandwidth=800Gb/s --yaml",
                         .groups = "results"},
    [COMMAND_COLLECTIVE] =
        {.name = "collective",
         .summary = "How long does a collective take?",
         .example = "podsim collective all-reduce --system tpu-v5p:8x8x8 --size 1GiB\n"
                    "podsim collective all-gather --system v5e-256 --axes x --size 1KiB..1GiB",
         .groups = "simulation store results",
         .is_single_run = true},
    [COMMAND_MATMUL] = {.name = "matmul",
                        .summary = "How fast is one matmul on one chip?",
                        .example =
                            "podsim matmul --system tpu-v5p:1 --m 8192 --k 8192 --n 8192\n"
                            "podsim matmul --system h100:1 --m 16 --k 8192 --n 8192 --dtype fp8",
                        .groups = "simulation store results",
                        .is_single_run = true},
    [COMMAND_MODELS] = {.name = "models",
                        .summary = "What models are there?",
                        .example = "podsim models\npodsim models deepseek-v3",
                        .groups = "results"},
    [COMMAND_TRAFFIC] =
        {.name = "traffic",
         .summary = "Where does the network saturate?",
         .example = "podsim traffic tornado --system torus:8x8 --load 0.1,0.2,0.3,0.4\n"
                    "podsim traffic transpose --system tpu-v5e:16x16 --load 0.3 --routing adaptive",
         .groups = "simulation store results",
         .excludes = "timeline",
         .is_single_run = true},
    [COMMAND_TRAIN] =
        {.name = "train",
         .summary = "How long is a training step, and does it fit?",
         .example =
             "podsim train --model llama3-70b --system tpu-v5p:8x8x8 --batch 1024 --seq-len 8192 "
             "--tokens 15T\n"
             "podsim train --model gpt3-175b --system h100:512 --batch 1024 --tp 4 --pp 8 --vpp 6",
         .groups = "simulation store results",
         .is_single_run = true},
    [COMMAND_COMPARE] =
        {.name = "compare",
         .summary = "Which system is fastest and cheapest for a job, and how does each scale?",
         .example = "podsim compare train --model llama3-70b --batch 2048 --systems tpu-v5p,h100 "
                    "--chips 256,1024\n"
                    "podsim compare collective all-reduce --size 1GiB --systems tpu-v5p,h100 "
                    "--chips 8..1024\n"
                    "podsim compare train --model llama3-8b --batch 512 --systems tpu-v5p:4x4x4 "
                    "--slices 1,2,4",
         .groups = "simulation store results",
         .wraps = "workload",
         .excludes = "system timeline"},
    [COMMAND_PLAN] =
        {.name = "plan",
         .summary = "Which system, size and layout meet a deadline, budget or latency best?",
         .example = "podsim plan --model llama3-8b --tokens 1T --batch 1024 --systems tpu-v5p,h100 "
                    "--max-chips 512 --deadline 60d\n"
                    "podsim plan --model llama3-70b --rate 10 --ttft 1s --tpot 50ms "
                    "--systems h100,tpu-v6e --max-chips 64",
         .groups = "simulation store results",
         .borrows = "train infer",
         .excludes = "system timeline"},
    [COMMAND_FLEET] = {.name = "fleet",
                       .summary = "What does a pod deliver over months, with jobs and failures?",
                       .example = "podsim fleet --system tpu-v4:4096 --duration 180d --ocs off\n"
                                  "podsim fleet --system h100:1088 --job-chips 1024 --mtbf 50000h",
                       .groups = "simulation store results",
                       .excludes = "fault jitter network sample timeline",
                       .is_single_run = true},
    [COMMAND_INFER] =
        {.name = "infer",
         .summary = "What latency and throughput do requests get?",
         .example =
             "podsim infer --model llama3-70b --system tpu-v6e:2x4 --tp 8 --rate 4 --burstiness 3\n"
             "podsim infer --model llama3-8b --system h100:1 --ttft 500ms --tpot 30ms",
         .groups = "simulation store results",
         .is_single_run = true},
    [COMMAND_REPLAY] =
        {.name = "replay",
         .summary = "How would this recorded run go on that system?",
         .example = "podsim replay examples/traces/data-parallel.yaml --system tpu-v5p:4x4x4\n"
                    "podsim replay examples/traces/mlp.hlo --inspect",
         .groups = "simulation store results",
         .is_single_run = true},
    [COMMAND_RUN] = {.name = "run",
                     .summary = "Run any command from a scenario file; flags override the file",
                     .example = "podsim run examples/all-reduce.yaml --size 64MiB",
                     .groups = "store results",
                     .takes_any_option = true},
    [COMMAND_SWEEP] =
        {.name = "sweep",
         .summary = "Run every combination of a scenario's lists, skipping those already stored",
         .example = "podsim sweep examples/sweep.yaml",
         .groups = "store results",
         .takes_any_option = true},
    [COMMAND_VALIDATE] = {.name = "validate",
                          .summary = "How close is podsim to measurements?",
                          .example = "podsim validate --only command=matmul",
                          .groups = "results"},
    [COMMAND_CALIBRATE] = {.name = "calibrate",
                           .summary = "Is my cluster normal, and what system file matches it?",
                           .example =
                               "podsim calibrate examples/nccl-tests.log --output my-cluster.yaml",
                           .groups = "results"},
    [COMMAND_RUNS] = {.name = "runs",
                      .summary = "List the runs in the database",
                      .example = "podsim runs --last 20",
                      .groups = "database results",
                      .excludes = "no-db"},
    [COMMAND_EXPLAIN] = {.name = "explain",
                         .summary =
                             "Why was a run slow, and what would help? Or how do two runs differ?",
                         .example = "podsim explain\npodsim explain 1 2",
                         .groups = "database results",
                         .excludes = "no-db csv"},
    [COMMAND_REPORT] =
        {.name = "report",
         .summary = "Draw a run, a study or the whole database as one HTML file",
         .example = "podsim report --output all.html\npodsim report 1 --explain --output why.html",
         .groups = "database"},
    [COMMAND_SERVE] = {.name = "serve",
                       .summary = "Browse the database and try what-ifs in a live page",
                       .example = "podsim serve --port 8080",
                       .groups = "database",
                       .owns_signals = true},
    [COMMAND_MERGE] = {.name = "merge",
                       .summary = "Copy the runs of other databases into --db, skipping duplicates",
                       .example = "podsim merge shard-1.db shard-2.db --db podsim.db",
                       .groups = "database results",
                       .excludes = "no-db"},
};

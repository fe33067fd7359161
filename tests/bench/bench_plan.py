"""Plans over three systems, on two threads, and a fleet over years."""

from yardstick import Bench

SERVING = "--rate 50 --input-len 2000 --output-len 500 --ttft 2s --tpot 50ms"

# By the share of SimGrid's time that they may take.
PLANS = {
    1 / 4: ["llama3-70b --tokens 2T --batch 2048 --deadline 30d --systems tpu-v5p,tpu-v6e,h100"],
    1 / 2: [*(f"{model} --tokens 2T --deadline 30d --systems tpu-v5p,h100,b200"
              for model in ("deepseek-v3", "qwen3-235b-a22b")),
            *(f"{model} --tokens 2T --systems tpu-v5p,h100,b200"
              for model in ("deepseek-v3", "qwen3-235b-a22b")),
            f"deepseek-v3 --dtype fp8 {SERVING} --systems tpu-v7x,h100,b200",
            f"qwen3-235b-a22b {SERVING} --systems tpu-v6e,h200,b200"],
}
FLEET = "fleet --system h100:16384 --job-length 2h --duration 1000d --no-db"


def run(bench: Bench) -> None:
    for share, plans in PLANS.items():
        for plan in plans:
            wall_s = min(bench.ask(f"plan --model {plan} --threads 2 --no-db").wall_s for _ in range(2))
            bench.report(f"plan {plan.replace('--', '')}", wall_s / bench.simgrid.wall_s, "of T", at_most=share)
    fleet = bench.podsim(FLEET)
    bench.report("Fleet of 16,384 GPUs over 1,000 days",
                 fleet.result["jobs"] / fleet.cpu_s, "jobs/s")

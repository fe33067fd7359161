"""What do faster links buy a training step, as the slice grows? Draws links.png.

Needs pandas and matplotlib: python3 examples/sweep_to_plot.py
"""

import podsim

points = podsim.sweep({
    "command": "train",
    "model": "llama3-8b",
    "batch": 256,
    "seq_len": 2048,
    "system": ["tpu-v5p:4x4x4", "tpu-v5p:4x4x8", "tpu-v5p:4x8x8"],
    "set": {"link.bandwidth": ["25GB/s", "50GB/s", "100GB/s"]},
})

table = podsim.frame(points).pivot_table(index="chips", columns="point.link.bandwidth",
                                         values="mfu", sort=False)
print(table)

axes = (100 * table).plot(marker="o", xticks=table.index, ylim=(0, 80), ylabel="MFU (%)",
                          title="Llama 3 8B on TPU v5p, 256 sequences a step")
axes.legend(title="link bandwidth")
axes.figure.savefig("links.png")

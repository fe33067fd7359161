"""Writes networks in the formats that `systems --import` reads."""

import itertools
import math


def ns3(chips, switches, links):
    """Links are (a, b, rate, delay), and the switches' ids follow the chips'."""
    return "\n".join([f"{chips + switches} {switches} {len(links)}",
                      " ".join(map(str, range(chips, chips + switches))),
                      *(f"{a} {b} {rate} {delay} 0" for a, b, rate, delay in links), ""])


def torus(sides, rate="800Gbps", delay="0.001ms", wraps=True):
    links = []
    for axis, side in enumerate(sides):
        stride = math.prod(sides[:axis])
        for chip in range(math.prod(sides)):
            is_last = chip // stride % side == side - 1
            if wraps or not is_last:
                links.append((chip, chip + stride * (1 - side * is_last), rate, delay))
    return ns3(math.prod(sides), 0, links)


def rail_fat_tree(nodes, rails=8, down=32, uplinks=32):
    """The cables of switches with 2 x `down` ports, between ends such as ("leaf", 3)."""
    leaves = -(-nodes // down) * rails
    pod = leaves if leaves <= 2 * down else down
    spines = uplinks if leaves > pod else max(uplinks * leaves // (2 * down), 1)
    cables = [(("nic", nic), ("leaf", nic // rails // down * rails + nic % rails))
              for nic in range(nodes * rails)]
    cables += [(("leaf", leaf), ("spine", leaf // pod * spines + up % spines))
               for leaf in range(leaves) for up in range(uplinks)]
    if leaves > pod:
        cores = max(-(-leaves // pod) // 2, 1)
        cables += [(("spine", spine), ("core", spine % spines * cores + up % cores))
                   for spine in range(-(-leaves // pod) * spines) for up in range(down)]
    return cables


def simai(cables, gpus_per_server=8):
    """With the figures of the h100 preset."""
    gpus = sum(low[0] == "nic" for low, _ in cables)
    servers = gpus // gpus_per_server
    ids = {end: gpus + servers + i for i, end in enumerate(sorted({high for _, high in cables}))}
    links = [f"{gpu} {gpus + gpu // gpus_per_server} 3600Gbps 0.00025ms 0" for gpu in range(gpus)]
    links += [f"{ids.get(low, low[1])} {ids[high]} 400Gbps 0.00045ms 0" for low, high in cables]
    total = gpus + servers + len(ids)
    return "\n".join([f"{total} {gpus_per_server} {servers} {len(ids)} {len(links)} H100",
                      " ".join(map(str, range(gpus, total))), *links, ""])


def ibnetdiscover(cables, nics_per_host=8, short=False):
    """Records come in no useful order, as they do when discovered."""
    ports = {}
    for a, b in cables:
        at_a, at_b = ports.setdefault(a, []), ports.setdefault(b, [])
        at_a.append((b, len(at_b) + 1))
        at_b.append((a, len(at_a)))
    guids = dict(zip(ports, (f"{n * 2654435761 % 2**32:016x}" for n in itertools.count(1))))

    def name(end):
        kind, index = end
        return f"gpu{index // nics_per_host} mlx5_{index % nics_per_host}" if kind == "nic" else f"{kind}-{index}"

    def short_end(end, port):
        return f"{'CA' if end[0] == 'nic' else 'SW'} 1 {port} 0x{guids[end]}"

    def quoted(end):
        return f'"{"H" if end[0] == "nic" else "S"}-{guids[end]}"'

    lines = []
    for end in sorted(ports, key=guids.get):
        if not short:
            kind = "Ca" if end[0] == "nic" else "Switch"
            lines += ["", "vendid=0x2c9", f'{kind}\t{len(ports[end])} {quoted(end)}\t\t# "{name(end)}"']
        for port, (far, far_port) in enumerate(ports[end], 1):
            lines.append(f"{short_end(end, port)} 4x NDR - {short_end(far, far_port)} ( '{name(end)}' - '{name(far)}' )"
                         if short else f'[{port}]\t{quoted(far)}[{far_port}]\t\t# "{name(far)}" lid 1 4xNDR')
    return "\n".join(lines) + "\n"

"""Packet mode against closed forms and chunk mode, and synthetic traffic against its bounds."""

import pytest

PACKETS = "--network packet --no-db"
BRIEF = "--no-db --set packet.buffer=256KiB --warmup 20us --duration 20us"
PACKET_S = 4096 / 100e9


def test_a_lone_message_cuts_through(podsim):
    result = podsim.one("collective send-recv --system torus:8 --to 3 --size 10MB", PACKETS)
    assert result["time_s"] == pytest.approx(100e-6 + 3e-6)
    assert result["link_bytes"] == 30e6
    assert result["engine"]["hops"] == 3 * -(-10**7 // 4096)


@pytest.mark.parametrize("packet_bytes", [1000, 10000])
def test_a_buffer_of_one_packet_sends_one_a_round_trip(podsim, packet_bytes):
    result = podsim.one("collective send-recv --system torus:8 --size 1MB", PACKETS,
                        f"--set packet.size={packet_bytes} --set packet.buffer={packet_bytes}")
    round_trip_s = 2e-6 + packet_bytes / 100e9
    assert result["time_s"] == pytest.approx(1e6 / packet_bytes * round_trip_s - 1e-6)


def test_back_pressure_holds_the_sender_and_bounds_the_queue(podsim):
    size_bytes, buffer_bytes = 32 << 20, 512 << 10
    podsim.run("collective send-recv --system torus:8 --to 2 --fault chip1-chip2=10%",
               "--network packet --size", size_bytes)
    ((finish_s,),) = podsim.query("SELECT finish_s FROM chip_stats WHERE chip = 0")
    assert finish_s == pytest.approx((size_bytes - buffer_bytes) / 10e9, rel=0.01)
    ((queue_bytes,),) = podsim.query("SELECT max(max_queue_bytes) FROM link_stats")
    assert buffer_bytes / 2 < queue_bytes <= buffer_bytes


@pytest.mark.parametrize("run", [
    "all-reduce --system torus:8x8x8 --size 256MiB",
    "all-reduce --system tpu-v4:4x4x8:twisted --size 256MiB",
    "all-reduce --system tpu-v5e:2x4 --slices 2 --size 32MiB",
    "all-reduce --system switch:4 --size 32MiB",
    "all-reduce --system h100:8 --size 32MiB",
    "all-reduce --system a100:16 --size 32MiB --algorithm ring --set packet.size=16KiB",
    "all-reduce --system h100:16 --size 32MiB --algorithm tree --set packet.size=16KiB",
    "all-to-all --system torus:8x8x8 --size 256MiB",
])
def test_packets_agree_with_chunks(podsim, run):
    chunks, packets = podsim.one("collective --no-db", run), podsim.one("collective", run, PACKETS)
    assert packets["time_s"] == pytest.approx(chunks["time_s"], rel=0.05)
    assert packets["link_bytes"] == pytest.approx(chunks["link_bytes"], rel=1e-3)


def test_the_modes_agree_on_a_detour_where_buffers_are_deep(podsim):
    run = "collective all-reduce --system torus:8 --size 16MiB --fault chip0-chip1=down"
    chunks, packets = podsim.one(run, "--no-db"), podsim.one(run, PACKETS, "--set packet.buffer=64MiB")
    assert packets["time_s"] == pytest.approx(chunks["time_s"], rel=0.005)


@pytest.mark.parametrize("run", [
    "all-to-all --system torus:2x3x4 --size 1MiB",
    "all-to-all --system torus:2x2x4:twisted --size 1",
    "all-reduce --system torus:4x4 --size 4MiB --axes y",
])
def test_folded_packets_are_exact(podsim, run):
    folded, full = (podsim.one("collective", run, PACKETS, "--set packet.buffer=12KiB --fold", fold)
                    for fold in ("auto", "off"))
    assert folded["engine"]["folded"] and not full["engine"]["folded"]
    assert folded["digest"] == full["digest"]


CRAMPED = [
    "torus:6", "torus:4x4x4 --fault random-links=12", "torus:3x3x6:twisted", "mesh:4x4", "switch:8",
    "tpu-v5e:2x4 --slices 3 --fault chip0-host0=down", "h100:24 --fault nic0=down", "dgx1-v100:16",
]


@pytest.mark.parametrize("system", CRAMPED)
def test_buffers_of_one_packet_never_deadlock(podsim, system):
    run = f"collective all-to-all --size 512KiB --system {system} --set packet.buffer=4KiB"
    assert podsim.one(run, PACKETS)["link_bytes"] == podsim.one(run, "--no-db")["link_bytes"]


@pytest.mark.parametrize("routing", ["dimension-order", "adaptive"])
@pytest.mark.parametrize("system", CRAMPED)
def test_a_saturated_network_drains(podsim, system, routing):
    result = podsim.one("traffic hotspot --load 30 --warmup 0 --duration 20us --no-db",
                        "--set packet.buffer=8KiB --routing", routing, "--system", system)
    assert result["saturated"] and result["packets"] == result["injected"] > 0


def test_any_rank_count_gives_the_same_result(podsim):
    for ranks, run in [
        (2, f"collective all-reduce --system h100:16 --size 4MiB {PACKETS} --set packet.buffer=8KiB"),
        (3, f"collective all-to-all --system torus:4x2x3 --size 2MiB {PACKETS} --fault random-links=3"),
        (3, f"traffic uniform --system torus:4x4 --load 3 --routing adaptive {BRIEF}"),
    ]:
        alone, spread = podsim.one(run), podsim.one(run, ranks=ranks)
        assert spread.pop("engine")["hops"] == alone.pop("engine")["hops"]
        assert spread == alone


@pytest.mark.parametrize("pattern, hops", [
    ("neighbor", 2), ("tornado", 6), ("bit-complement", 4), ("uniform", 4 * 64 / 63),
    ("hotspot", 4 * 64 / 63), ("transpose", 2 * 2 * 64 / 56),
])
def test_an_idle_network_takes_the_mean_distance(podsim, pattern, hops):
    result = podsim.one("traffic --system torus:8x8 --load 0.5% --no-db", pattern)
    assert result["accepted"] == pytest.approx(0.005, rel=0.02) and not result["saturated"]
    assert result["latency_s"] == pytest.approx(hops * 1e-6 + PACKET_S, rel=0.01)


def test_waiting_follows_the_single_server_queue(podsim):
    """M/D/1: the mean wait is rho / (2 (1 - rho)) services. At rho = 1/2, Erlang's formula has
    99% of waits under 3.34 services."""
    result = podsim.one("traffic neighbor --system mesh:2 --load 0.5 --duration 10ms --no-db",
                        "--set link.latency=1ns")
    assert result["latency_s"] - 1e-9 == pytest.approx(1.5 * PACKET_S, rel=0.01)
    assert result["latency_p99_s"] - 1e-9 == pytest.approx(4.34 * PACKET_S, rel=0.03)


@pytest.mark.parametrize("pattern, booksim, bound", [
    ("uniform", 0.65, 1), ("tornado", 0.23, 1 / 3), ("bit-complement", 0.4, 0.5), ("neighbor", 1, 1),
])
def test_saturation_lies_between_booksim_and_the_bound(podsim, pattern, booksim, bound):
    """Rings of eight, so the figures of 8x8x8 hold; `make bench` runs that size."""
    accepted = podsim.one("traffic --system torus:8x8 --load 1", BRIEF, pattern)["accepted"]
    assert 0.9 * booksim <= accepted <= bound


def test_a_hotspot_saturates_at_its_links_while_other_buffers_still_fill(podsim):
    """Each y link into chip 0 carries the hot tenth of 28 chips, and its share of the rest."""
    result = podsim.one("traffic hotspot --system torus:8x8 --load 0.5", BRIEF)
    assert result["accepted"] == pytest.approx(1 / (28 * 0.1 + 0.9 * 64 / 63), rel=0.1)


@pytest.mark.parametrize("times, warns", [
    ("--warmup 0 --duration 10us", True), ("--duration 1ps", True), ("--load 3", False)])
def test_saturation_in_too_short_a_run_is_doubted(podsim, times, warns):
    run = podsim.run("traffic uniform --system torus:4x4 --no-db", times)
    assert "saturates" in run.stdout and ("lengthen" in run.stderr) == warns


def test_adaptive_routing_relieves_transpose(podsim):
    ordered, adaptive = (podsim.one("traffic transpose --system torus:8x8 --load 0.5", BRIEF,
                                    "--routing", routing) for routing in ("dimension-order", "adaptive"))
    assert ordered["saturated"] and adaptive["accepted"] == pytest.approx(0.5, rel=0.03)


def test_a_tenth_of_hotspot_traffic_goes_to_chip_0(podsim):
    podsim.run("traffic hotspot --system switch:16 --load 0.1,0.2 --seed 7")
    for (share,) in podsim.query("SELECT 1.0 * sum(bytes * (dst = 'chip0')) / sum(bytes) FROM"
                                 " link_stats WHERE src = 'switch0' GROUP BY run_id"):
        assert share == pytest.approx(15 / 16 * (0.1 + 0.9 / 15), rel=0.03)
    assert podsim.query("SELECT count(*) FROM runs") == [(2,)]


@pytest.mark.parametrize("arguments, part", [
    ("traffic transpose --system torus:4x8", "x = 4, y = 8"),
    ("traffic tornado --system torus:2x2", "at least 3"),
    ("traffic uniform --system tpu-v1", "two chips"),
    ("traffic uniform --system torus:4 --load 0", "--load"),
    ("traffic uniform --system torus:4 --network chunk", "--network"),
    ("traffic uniform --system torus:4 --duration 1d", "--duration"),
    ("collective all-to-all --system mesh:8x8x8 --size 1TiB --network packet", "packet.size"),
])
def test_impossible_runs_are_refused_at_once(podsim, arguments, part):
    assert part in podsim.error(arguments)


def test_a_buffer_below_a_round_trip_is_warned_of(podsim):
    job = "collective send-recv --system torus:4 --size 1MiB --network packet --no-db"
    assert "packet.buffer" not in podsim.run(job).stderr
    assert "packet.buffer" in podsim.run(job, "--set link.latency=5us").stderr

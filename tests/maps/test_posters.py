"""Tiles: seams, supersampling, resuming and clusters."""

import json
import os
import signal
import threading
import time

import numpy as np
import pytest
from PIL import Image

import pendula
from pendula.maps.compute import compute
from pendula.maps.sweep import Workers
from pendula.maps.tiles import TileStore
from support.light import mean_in_linear_light
from support.processes import start_python
from support.scalar_maps import every_engine, needs_adapter, plan_of

UNEVEN = {"x": "theta1=-3:3.1", "y": "theta2=-3.1:3"}
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}

# The command, with its tiles in a folder that is given first. It shares the tests' compiled code.
WITH_OWN_TILES = """
import pathlib, sys
from pendula.cli import main
from pendula.maps import tiles

tiles.cache_folder = lambda: pathlib.Path(sys.argv[1])
main(sys.argv[2:])
"""


@every_engine
def test_tiles_equal_the_untiled_map_bit_for_bit(engine, monkeypatch):
    plan = plan_of(size=(67, 45), time=12, **engine)
    whole = compute(plan, Workers(1)).values
    monkeypatch.setattr(plan.backend, "max_tile_pixels", 259)
    assert compute(plan, Workers(2)).values.tobytes() == whole.tobytes()


@pytest.mark.parametrize("size", [(31, 21), (30, 20)])
def test_supersampling_averages_a_finer_maps_colours_and_leaves_the_array(cli, tmp_path, size):
    source = tmp_path / "a.toml"
    source.write_text('scene = "phase-map"\n[map]\nrange = "0.5:4"\ntime = 4', "utf-8")
    coarse, fine, array = (tmp_path / name for name in ("coarse.png", "fine.png", "a.npy"))
    cli(
        "map",
        source,
        "--size",
        "{}x{}".format(*size),
        "--bare",
        "--supersample",
        3,
        "-o",
        coarse,
        "-o",
        array,
    )
    cli("map", source, "--size", f"{3 * size[0]}x{3 * size[1]}", "--bare", "-o", fine)
    assert np.abs(Image.open(coarse) - mean_in_linear_light(Image.open(fine), 3)).max() <= 1
    cli("map", coarse, "--bare", "-o", fine)
    assert fine.read_bytes() == coarse.read_bytes()
    np.testing.assert_array_equal(np.load(array), pendula.load(source).map(size=size).values)


@pytest.mark.own_adapter
def test_a_killed_map_resumes_from_its_tiles(cli, tmp_path, tmp_path_factory, monkeypatch):
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("pendula.maps.tiles.cache_folder", lambda: cache)
    command = (
        "map",
        "chain",
        "--size",
        160,
        "--time",
        12,
        "--measure",
        "value:theta1",
        "--threads",
        1,
        "--stats",
    )
    command += "-o", tmp_path / "a.npy"
    tiles = cache / "tiles"
    process = start_python("-c", WITH_OWN_TILES, cache, *command)
    while len(kept := sorted(tiles.glob("*/*.npz"), key=os.path.getmtime)) < 4:
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.communicate()
    assert list(tmp_path.iterdir()) == []
    kept[0].write_bytes(kept[0].read_bytes()[:-200] + bytes(200))  # and the disk has damaged one

    outcome = cli(*command)
    whole = pendula.load("chain").map(size=160, time=12, measure="value:theta1")
    assert np.load(tmp_path / "a.npy").tobytes() == whole.values.tobytes()
    assert 0 < json.loads(outcome.stdout)["steps"] <= whole.stats["steps"] * 30.5 / 32
    assert "Resumed" in outcome.stderr
    assert not kept[0].parent.exists()


def test_tiles_are_never_taken_from_other_settings(tmp_path, monkeypatch):
    monkeypatch.setattr("pendula.maps.tiles.MIN_KEPT_WORK", 0)
    monkeypatch.setattr("pendula.maps.tiles.MIN_KEPT_SECONDS", 0)
    monkeypatch.setattr("pendula.maps.tiles.cache_folder", lambda: tmp_path)

    def reused(**changes):
        store = TileStore()
        compute(plan_of(**{"size": 32, "time": 1, **UNEVEN, **changes}), Workers(1, store=store))
        return store.reused

    others = [
        {},
        {"time": 2},
        {"dt": 0.01},
        {"values": {"m2": 1 + 1e-15}},
        {"precision": "f32"},
        {"size": (64, 16)},
    ]
    others += [{"measure": "flip:any"}, {"x": "theta1=-3:3.2"}, {"scene": "chain"}]
    assert [reused(**changes) for changes in others] == [0] * len(others)
    assert reused() == 4


@pytest.mark.skipif(os.name == "nt", reason="It kills a worker by signal.")
@pytest.mark.own_adapter
def test_a_cluster_gives_the_same_bits_though_a_worker_is_killed():
    distributed = pytest.importorskip("distributed")
    plan = plan_of(size=200, time=20, measure="value:theta2", **UNEVEN)
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster:
        victim = cluster.workers[0].pid
        killed = threading.Event()

        def progress(fraction):
            if fraction > 0.3 and not killed.is_set():
                killed.set()
                os.kill(victim, signal.SIGKILL)

        spread = compute(plan, Workers(1, cluster.scheduler_address), progress)
    assert killed.is_set()
    assert spread.values.tobytes() == compute(plan).values.tobytes()


@needs_adapter
@pytest.mark.own_adapter
def test_only_a_clusters_workers_need_an_adapter(cli, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = compute(plan_of(size=40, backend="gpu"))
    monkeypatch.setattr(
        "pendula.maps.backend_choice.find_gpu", lambda: None
    )  # in this process alone
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **LOCAL) as cluster:
        flags = (
            "--size",
            40,
            "--backend",
            "gpu",
            "--stats",
            "--scheduler",
            cluster.scheduler_address,
        )
        outcome = cli("map", "phase-map", *flags, "-o", tmp_path / "a.npy")
    assert np.load(tmp_path / "a.npy").tobytes() == expected.values.tobytes()
    assert json.loads(outcome.stdout)["adapter"] == expected.stats["adapter"]


def test_an_address_that_is_none_is_refused(cli, tmp_path):
    pytest.importorskip("distributed")
    outcome = cli(
        "map", "chain", "--size", 4, "--scheduler", "pigeon://127.0.0.1:1", "-o", tmp_path / "a.npy"
    )
    assert (outcome.code, "not an address" in outcome.stderr) == (2, True)

import subprocess

import pytest

from support.client import refused
from support.paths import find_tool
from support.samples import DOUBLE, encode, noise


def test_metrics_count_what_was_done(start_server):
    server = start_server("--memory-budget", "1GiB")
    file = encode(noise(10, 20, 3))
    png = server.unary(file, {**DOUBLE, "output": {"format": "png"}}).outputs[0]
    for _ in range(2):
        server.run(noise(4, 5), DOUBLE)
    with refused("INVALID_ARGUMENT", "UNSUPPORTED_FORMAT"):
        server.run(b"not an image")
    server.explain(file)
    server.wait_for("items_in_flight", 0)
    server.wait_for("memory_held_bytes", 0)

    metrics = server.metrics()
    items = {series: n for series, n in metrics.items() if series.startswith("items_total") and n}
    assert items == {'items_total{code="OK"}': 3, 'items_total{code="INVALID_ARGUMENT"}': 1}
    info = server.info()
    expected = {
        "input_bytes_total": len(file) + 2 * 20,
        "output_bytes_total": len(png) + 2 * 80,
        "input_pixels_total": 200 + 2 * 20,
        "output_pixels_total": 800 + 2 * 80,
        "item_duration_seconds_count": 3,
        'stage_duration_seconds_count{stage="queue"}': 3,
        'stage_duration_seconds_count{stage="plan"}': 3,
        'stage_duration_seconds_count{stage="decode"}': 1,
        'stage_duration_seconds_count{stage="resize"}': 3,
        'stage_duration_seconds_count{stage="encode"}': 1,
        'refusals_total{reason="UNSUPPORTED_FORMAT"}': 1,
        'refusals_total{reason="OVERLOADED"}': 0,
        "ready": 1,
        "plan_cache_misses_total": 2,
        "plan_cache_hits_total": 1,
        "plan_cache_plans": 2,
        "memory_budget_bytes": 1 << 30,
        "threads": info.threads,
        f'build_info{{backend="{info.backend}",version="{info.version}"}}': 1,
    }
    assert {series: metrics[series] for series in expected} == expected
    assert metrics["busy_seconds_total"] >= metrics['stage_duration_seconds_sum{stage="resize"}']
    assert 0 < metrics["utilization_ratio"] < 1


def test_promtool_accepts_the_metrics(start_server, authority):
    server = start_server(*authority.issue("server").flags)
    check = [find_tool("promtool"), "check", "metrics"]
    result = subprocess.run(check, input=server.metrics_text(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "tls_certificate_expiry_timestamp_seconds" in server.metrics()


def test_no_text_from_a_client_becomes_a_series(start_server):
    server = start_server()
    before = server.metrics().keys()
    with refused("INVALID_ARGUMENT", "UNKNOWN_PRESET"):
        server.run(noise(2, 2), preset='x"} 1\nforged')
    assert server.metrics().keys() == before


def test_the_port_serves_only_its_three_pages(server):
    assert server.get("/livez") == server.get("/readyz?verbose") == (200, "ok\n")
    assert server.get("/readyz", "HEAD") == (200, "")
    assert server.get("/metrics", "PUT")[0] == 405
    assert server.get("/")[0] == server.get("/README.md")[0] == 404


@pytest.mark.parametrize("method", ["unary", "run"])
def test_a_reply_times_the_stages_that_ran(server, method):
    def stages(*item):
        fields = getattr(server, method)(*item).timings.ListFields()
        times = {field.name: time.ToNanoseconds() for field, time in fields}
        assert times.pop("total") >= sum(times.values())
        return set(times)

    assert stages(noise(9, 9), DOUBLE) == {"queue", "plan", "resize"}
    to_png = {**DOUBLE, "output": {"format": "png"}}
    assert stages(encode(noise(9, 9)), to_png) == {"queue", "plan", "decode", "resize", "encode"}

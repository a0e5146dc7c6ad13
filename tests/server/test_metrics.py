import re

from support.client import refused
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
        "plan_cache_misses_total": 2,
        "plan_cache_hits_total": 1,
        "plan_cache_plans": 2,
        "memory_budget_bytes": 1 << 30,
        "threads": info.threads,
        f'build_info{{backend="{info.backend}",version="{info.version}"}}': 1,
    }
    assert {series: metrics[series] for series in expected} == expected


def test_names_follow_prometheus_rules(server):
    text = server.metrics_text()
    families = re.findall(r"^# TYPE (halfpixel_\S+) (\w+)$", text, re.MULTILINE)
    assert families
    for name, kind in families:
        assert re.fullmatch("[a-z_]+", name) and f"# HELP {name} " in text
        assert name.endswith("_total") == (kind == "counter")
        assert name.endswith("_seconds") == (kind == "histogram")

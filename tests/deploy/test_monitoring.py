"""The dashboard and the alerts, in a real Prometheus that scrapes a loaded server."""

import json
import math
import re
import urllib.parse
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import yaml

from deploy.chart import CHART, NAMESPACE, Pod, of_kind, only, render, selects, tls_secret
from deploy.tools import daemon, new_ip, run
from serving.processes import free_address, start_load, wait_until
from support.certificates import Authority
from support.client import Client, refused
from support.paths import ROOT

VALUES = {
    "tls": {"existingSecret": "certificates"},
    "autoscaling": {"enabled": True, "metric": "utilization"},
    "serviceMonitor": {"enabled": True},
    "prometheusRule": {"enabled": True},
    "grafanaDashboard": {"enabled": True},
}


class Prometheus:
    def __init__(self, address):
        self._address = address
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path, **parameters):
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with self._opener.open(url) as page:
            return json.load(page)["data"]

    def query(self, expression):
        return self.get("query", query=expression)["result"]

    def has(self, expression):
        with suppress(OSError):
            return self.query(expression)


def scrape_config(objects, pod):
    """What the Prometheus Operator makes of the ServiceMonitor."""
    monitor = only(objects, "ServiceMonitor")["spec"]
    labels = monitor["selector"]["matchLabels"]
    [service] = [each for each in of_kind(objects, "Service") if selects(labels, each)]
    [endpoint] = monitor["endpoints"]
    [port] = [port for port in service["spec"]["ports"] if port["name"] == endpoint["port"]]
    target = {"targets": [pod.address(port["targetPort"])], "labels": {"namespace": NAMESPACE}}
    job = service["metadata"]["name"]
    return {"job_name": job, "scrape_interval": "1s", "static_configs": [target]}


@pytest.fixture(scope="module")
def objects():
    return render(VALUES)


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, objects):
    folder = tmp_path_factory.mktemp("prometheus")
    authority, ip, address = Authority(folder / "authority"), new_ip(), free_address()
    pod = Pod(objects, "Deployment", folder, {"certificates": tls_secret(authority, ip)}, ip)
    (folder / "rules.yaml").write_text(yaml.safe_dump(only(objects, "PrometheusRule")["spec"]))
    config = {
        "global": {"evaluation_interval": "1s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [scrape_config(objects, pod)],
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    flags = [
        f"--config.file={folder}/config.yaml",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address={address}",
    ]
    load = [ROOT / "examples", "--preset=thumbnail", "--format=png", "--rate=20", "--seconds=300"]
    with ExitStack() as stack:
        server = stack.enter_context(pod.serving())
        stack.enter_context(daemon(folder / "log", "prometheus", *flags))
        stack.enter_context(start_load(server.address, *load, "--tls-ca", authority.cert))
        prometheus = Prometheus(address)
        wait_until(lambda: prometheus.has("halfpixel_input_bytes_total > 0"), "a scrape")
        with refused("INVALID_ARGUMENT", "UNSUPPORTED_FORMAT"):
            Client(server.address, authority.trusted()).run(b"not an image")
        for series in ("halfpixel_refusals_total", "halfpixel_input_bytes_total"):
            wait_until(lambda s=series: prometheus.has(f"rate({s}[1m]) > 0"), series)
        yield prometheus


def fill_in(text, variables):
    return re.sub(r"\$(\w+)", lambda found: variables[found[1]], text)


def dashboard_variables(prometheus, dashboard):
    """The values that Grafana would offer."""
    variables = {"__rate_interval": "1m"}
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            match = {"match[]": fill_in(series, variables)}
            [variables[variable["name"]]] = prometheus.get(f"label/{label}/values", **match)
    return variables


def test_every_dashboard_query_draws_a_line(prometheus, objects):
    dashboard = json.loads(only(objects, "ConfigMap")["data"]["halfpixel.json"])
    variables = dashboard_variables(prometheus, dashboard)
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    assert targets
    for target in targets:
        lines = prometheus.query(fill_in(target["expr"], variables))
        assert lines, target
        for line in lines:
            assert math.isfinite(float(line["value"][1])), target
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= line["metric"].keys()


def test_every_alert_finds_its_series(prometheus):
    def rules():
        [group] = prometheus.get("rules")["groups"]
        return group["rules"]

    wait_until(lambda: all(rule["health"] == "ok" for rule in rules()), "the rules")
    tested = yaml.safe_load(Path(__file__).with_name("alerts_test.yaml").read_text())["tests"]
    names = {case["alertname"] for test in tested for case in test["alert_rule_test"]}
    assert {rule["name"] for rule in rules()} == names
    for rule in rules():
        measured = re.fullmatch(r"absent\((.+)\)|(.+) [<>] [\d.]+", rule["query"], re.DOTALL)
        assert prometheus.query(measured[1] or measured[2]), rule["name"]


def test_the_autoscalers_metric_exists(prometheus, objects):
    [metric] = only(objects, "HorizontalPodAutoscaler")["spec"]["metrics"]
    [series] = prometheus.query(metric["pods"]["metric"]["name"])
    assert 0 < float(series["value"][1]) <= 1
    assert metric["pods"]["target"]["averageValue"] == "700m"


def test_promtool_passes_the_alerts():
    run("promtool", "check", "rules", CHART / "files/alerts.yaml")
    run("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yaml"))

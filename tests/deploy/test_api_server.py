"""The chart before a real kube-apiserver, in a namespace at the restricted Pod Security level."""

import json
import secrets
from contextlib import suppress

import pytest
import yaml

from deploy.chart import BATCH, CHART, NAMESPACE, SECURED, TINY_RECIPE, of_kind, only, render
from deploy.tools import Failure, daemon, run
from serving.processes import free_address, wait_until
from support.certificates import Authority

VALUE_SETS = {
    "default": {},
    "secured": SECURED
    | {"networkPolicy": {"enabled": True}, "recipes": {"existingConfigMap": "recipes"}},
    "cpu-autoscaler": {
        "autoscaling": {"enabled": True},
        "service": {"type": "LoadBalancer", "port": 443, "annotations": {"example.com/a": "b"}},
        "podDisruptionBudget": {"maxUnavailable": "10%"},
        "shutdown": {"preStopSeconds": 0},
    },
    "monitored": {
        "autoscaling": {"enabled": True, "metric": "utilization"},
        "grafanaDashboard": {"enabled": True},
        "networkPolicy": {"enabled": True, "clients": [], "monitoring": []},
    },
    "gpu": {"gpu": {"enabled": True}, "runtimeClassName": "nvidia"},
    "batch": {"batch": BATCH, "replicaCount": 0, "recipes": {"files": {"tiny.json": TINY_RECIPE}}},
    "placed": {
        "fullnameOverride": "x" * 63,
        "batch": BATCH | {"shards": 100_000, "parallelism": 50},
        "imagePullSecrets": [{"name": "registry"}],
        "podLabels": {"team": "vision"},
        "podAnnotations": {"example.com/a": "b"},
        "nodeSelector": {"pool": "cpu"},
        "tolerations": [{"key": "spot", "operator": "Exists"}],
        "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
    },
}


class Cluster:
    def __init__(self, folder, address, authority, token):
        self._variables = {"KUBECONFIG": str(folder / "kubeconfig"), "HOME": str(folder)}
        cluster = {"server": f"https://{address}", "certificate-authority": str(authority.cert)}
        context = {"cluster": "test", "user": "test", "namespace": NAMESPACE}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": context}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(yaml.safe_dump(config))

    def kubectl(self, *args, stdin=None):
        return run("kubectl", *args, stdin=stdin, **self._variables)

    def is_ready(self):
        with suppress(Failure):
            return self.kubectl("get", "--raw", "/readyz")

    def accept(self, objects):
        flags = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", "-o", "name"]
        names = self.kubectl("create", *flags, "-f", "-", stdin=yaml.safe_dump_all(objects))
        assert len(names.split()) == len(objects)

    def upgrade(self, values):
        flags = ["--install", "--values", "-"]
        run("helm", "upgrade", "live", CHART, *flags, stdin=json.dumps(values), **self._variables)


def api_server_flags(folder, address, store, identity):
    host, port = address.split(":")
    return [
        f"--bind-address={host}",
        f"--advertise-address={host}",
        f"--secure-port={port}",
        f"--etcd-servers={store}",
        f"--tls-cert-file={identity.cert}",
        f"--tls-private-key-file={identity.key}",
        f"--token-auth-file={folder}/tokens.csv",
        f"--service-account-key-file={identity.cert}",
        f"--service-account-signing-key-file={identity.key}",
        f"--service-account-issuer=https://{address}",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--endpoint-reconciler-type=none",
        "--disable-admission-plugins=RuntimeClass",
    ]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    authority, token = Authority(folder / "authority"), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},test,test,system:masters\n")
    address, store = free_address(), f"http://{free_address()}"
    etcd_flags = [
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls=http://{free_address()}",
    ]
    flags = api_server_flags(folder, address, store, authority.issue("api"))
    with (
        daemon(folder / "etcd.log", "etcd", *etcd_flags),
        daemon(folder / "api.log", "kube-apiserver", *flags) as api,
    ):
        cluster = Cluster(folder, address, authority, token)
        wait_until(lambda: api.poll() is not None or cluster.is_ready(), "kube-apiserver", 120)
        cluster.kubectl("create", "namespace", NAMESPACE)
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        cluster.kubectl("label", "namespace", NAMESPACE, *levels)
        cluster.kubectl("create", "serviceaccount", "default")
        yield cluster


def pods_of(objects):
    """A level is enforced on pods only. Their templates just draw warnings."""
    pods = []
    for workload in of_kind(objects, "Deployment") + of_kind(objects, "Job"):
        template = workload["spec"]["template"]
        metadata = template["metadata"] | {"name": workload["kind"].lower()}
        pods.append({"apiVersion": "v1", "kind": "Pod"} | template | {"metadata": metadata})
    return pods


@pytest.mark.parametrize("name", VALUE_SETS)
def test_the_objects_and_their_pods_are_accepted(cluster, name):
    objects = render(VALUE_SETS[name])
    cluster.accept(objects + pods_of(objects))


def test_the_check_refuses_root_and_unknown_fields(cluster):
    as_root = render({"podSecurityContext": {"runAsNonRoot": False, "runAsUser": 0}})
    with pytest.raises(Failure, match=r"forbidden.*violates PodSecurity"):
        cluster.accept(pods_of(as_root))
    with pytest.raises(Failure, match="unknown field"):
        cluster.accept([only(render({"affinity": {"nodeAfinity": {}}}), "Deployment")])


def test_a_release_upgrades_though_a_job_cannot_change(cluster):
    cluster.upgrade({"batch": BATCH})
    cluster.upgrade({"batch": BATCH | {"args": ["--preset=clip"]}, "image": {"tag": "next"}})
    objects = json.loads(cluster.kubectl("get", "jobs,deployments", "-o", "json"))["items"]
    [resize] = only(objects, "Job")["spec"]["template"]["spec"]["containers"]
    [server] = only(objects, "Deployment")["spec"]["template"]["spec"]["containers"]
    assert (resize["args"][-1], server["image"]) == ("--preset=clip", "halfpixel:next")

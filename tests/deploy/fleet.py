"""Replicas of the chart's server under one name in a real DNS server, as a headless Service has."""

import getpass
import signal
import socket
from contextlib import contextmanager

from deploy.chart import Pod, render
from deploy.tools import daemon, new_ip
from serving.processes import free_address, report_of, start_load, wait_until
from support.paths import ROOT

NAME = "replicas.test"
PORT = 50051


def items_done(replica):
    return int(replica.metrics()['items_total{code="OK"}'])


def accepts(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


class Fleet:
    """Three replicas. `address` is for clients that balance by themselves."""

    def __init__(self, stack, folder, *flags):
        self._stack, self._folder = stack, folder
        values = {"resources": {"requests": {"cpu": 1}}, "extraArgs": list(flags)}
        self._objects = render(values)
        self.replicas = [self._start_replica() for _ in range(3)]
        self._write_hosts()
        self.name_server = free_address()
        host, port = self.name_server.split(":")
        flags = [
            *("--keep-in-foreground", "--conf-file=/dev/null", "--pid-file", "--log-facility=-"),
            *("--bind-interfaces", f"--listen-address={host}", f"--port={port}"),
            *("--no-resolv", "--no-hosts", "--local=/test/", f"--addn-hosts={folder}/hosts"),
            f"--user={getpass.getuser()}",
        ]
        self._dns = stack.enter_context(daemon(folder / "dns.log", "dnsmasq", *flags))
        wait_until(lambda: "/hosts" in (folder / "dns.log").read_text(), "dnsmasq")
        self.address = f"dns://{self.name_server}/{NAME}:{PORT}"

    def _start_replica(self):
        return self._stack.enter_context(Pod(self._objects, "Deployment", self._folder).serving())

    def _write_hosts(self):
        lines = [f"{replica.address.split(':')[0]} {NAME}\n" for replica in self.replicas]
        (self._folder / "hosts").write_text("".join(lines))

    def _publish(self):
        self._write_hosts()
        self._dns.send_signal(signal.SIGHUP)

    def add(self):
        self.replicas.append(self._start_replica())
        self._publish()
        return self.replicas[-1]

    def withdraw(self, replica):
        """Takes it out of the name, as when its pod is deleted. It goes on serving."""
        self.replicas.remove(replica)
        self._publish()

    def items_done(self):
        return [items_done(replica) for replica in self.replicas]

    def open_calls(self):
        return [replica.metrics()["open_calls"] for replica in self.replicas]


class BalancedFleet(Fleet):
    """`address` is that of HAProxy, which runs deploy/haproxy.cfg as it is."""

    def __init__(self, stack, folder, *flags):
        super().__init__(stack, folder, *flags)
        self.address, self._log = f"{new_ip()}:{PORT}", folder / "haproxy.log"
        settings = {"LISTEN": self.address, "REPLICAS": NAME, "NAMESERVER": self.name_server}
        config = ROOT / "deploy/haproxy.cfg"
        stack.enter_context(daemon(self._log, "haproxy", "-db", "-f", config, **settings))
        wait_until(lambda: self._count("administratively READY") == 3, "HAProxy")

    def _count(self, words):
        return self._log.read_text().count(words)

    def add(self):
        before = self._count("administratively READY")
        replica = super().add()
        wait_until(lambda: self._count("administratively READY") > before, "HAProxy to add it")
        return replica

    def withdraw(self, replica):
        before = self._count("DOWN for maintenance")
        super().withdraw(replica)
        wait_until(lambda: self._count("DOWN for maintenance") > before, "HAProxy to drop it")


@contextmanager
def faultless_load(address, *flags):
    """Load for the length of the block. Gives a list that will hold its report."""
    reports = []
    with start_load(address, *flags, "--seconds", 300) as generator:
        yield reports
        generator.send_signal(signal.SIGINT)
        report = report_of(generator)
    assert (report.ok, report.errors) == (report.items, {}), report
    reports.append(report)

"""A device follows its hub to a new address, and nobody else."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from edge.sync.codes import Code
from edge.sync.household import Household
from tests.networks import Network
from tests.support import write_photo
from tools.rig import Process, until

# Another household's hub, which claims our hub's name.
IMPOSTOR = """import sys, edge.hub.mdns, edge.cli.main
name, sys.argv[1:] = edge.hub.mdns.hub_name(sys.argv[1]), sys.argv[2:]
edge.hub.mdns.hub_name = lambda fingerprint: name
edge.cli.main.run()"""


@pytest.fixture
def network():
    with closing(Network()) as made:
        yield made


def hub_on(host, home, *program):
    return Process([*host, sys.executable, *program, "--home", home, "hub", "--lan"], home.with_suffix(".log"))


def wait_until_at(address, home):
    until(lambda: address in "".join(path.read_text() for path in home.glob("hub/household.json")))


def test_a_device_follows_a_running_hub_to_its_new_address(network, edgetag, home, folder, tmp_path):
    hub_home, device = tmp_path / "hub", network.host("pi", "192.168.77.9")
    with hub_on(network.host("hub", "192.168.77.2"), hub_home, "-m", "edge"):
        wait_until_at("192.168.77.2", hub_home)
        edgetag("join", Household(hub_home).invite("pi"), prefix=device)
        edgetag("scan", write_photo(folder / "a.jpg", "2025-06-14 12:00"))
        network.move("hub", "192.168.77.3")
        wait_until_at("192.168.77.3", hub_home)
        assert "Sent 1 change, and 1 original" in edgetag("sync", "--wait", 30, prefix=device).stderr
        assert Code.parse(str(Household(hub_home).invite("phone"))).urls[0] == "mqtts://192.168.77.3:8471"
    assert json.loads((home / "membership.json").read_text())["urls"][0] == "mqtts://192.168.77.3:8471"


def test_an_impostor_who_announces_the_hubs_name_gets_nothing(network, edgetag, home, tmp_path):
    hub_home, other_home, device = tmp_path / "hub", tmp_path / "other", network.host("pi", "192.168.77.9")
    with hub_on(network.host("hub", "192.168.77.2"), hub_home, "-m", "edge"):
        wait_until_at("192.168.77.2", hub_home)
        edgetag("join", code := Household(hub_home).invite("pi"), prefix=device)
    joined = (home / "membership.json").read_text()
    ask = [*device, sys.executable, "-c", f"import edge.sync.mdns as m; print(m.find_hub({code.fingerprint!r}))"]
    with hub_on(network.host("other", "192.168.77.4"), other_home, "-c", IMPOSTOR, code.fingerprint):
        until(lambda: "192.168.77.4" in subprocess.check_output(ask, text=True))
        # The impostor would have refused the password, if it had been sent.
        assert "cannot reach mqtts://192.168.77.2" in edgetag("sync", "--wait", 0, prefix=device, status=1).stderr
    assert (home / "membership.json").read_text() == joined

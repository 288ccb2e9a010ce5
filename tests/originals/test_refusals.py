"""What the hub's port for originals refuses. None of it may leave a file behind."""

import hashlib
import ssl

import httpx
import pytest

from edge.sync.membership import Membership
from tests.library import NOON, all_files
from tests.support import write_photo
from tools.rig import free_port


@pytest.fixture
def own_home(new_home):
    with new_home(originals_port=free_port()) as running:
        yield running


@pytest.fixture
def known(own_home, phone, folder):
    """A photo of the phone's that the hub has the record of, and not the file."""
    own_home.household.set_sends_originals("phone", sends=False)
    phone.scan(path := write_photo(folder / "a.jpg", NOON))
    phone.sync()
    own_home.household.set_sends_originals("phone", sends=True)
    return phone.photo(path)


@pytest.fixture
def post(own_home):
    trusting = ssl.create_default_context(cafile=own_home.household.folder / "identity.pem")
    trusting.check_hostname = False
    address = f"https://127.0.0.1:{own_home.settings.originals_port}/originals/"

    def request(device, path, method="POST", **content):
        member = device and Membership.load(device.settings.home)
        return client.request(method, path, auth=member and (member.login, member.token), **content)

    with httpx.Client(base_url=address, verify=trusting, trust_env=False) as client:
        yield request


def offer(photo, sidecar=None, **changes):
    content = photo.path.read_bytes()
    file = {
        "path": str(photo.path),
        "sha256": hashlib.sha256(content).hexdigest(),
        "size": len(content),
        "modified_s": 1,
    }
    sidecars = [file | {"path": sidecar}] if sidecar else []
    return {"files": [{"photo": photo.id, "file": file | changes, "sidecars": sidecars}]}


def test_no_login_and_a_revoked_one_are_refused(own_home, phone, known, post):
    assert post(None, "offer", json=offer(known)).status_code == 401
    [sha256] = post(phone, "offer", json=offer(known)).json()["answers"][0]["wanted"]
    own_home.household.unpair("phone")
    assert post(phone, f"bytes/{sha256}?offset=0", "PUT", content=known.path.read_bytes()).status_code == 401
    assert all_files(own_home) == []


def test_another_devices_file_is_refused(own_home, known, post):
    [answer] = post(own_home.device("tablet"), "offer", json=offer(known)).json()["answers"]
    assert "no record of this file from this device" in answer["refusal"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"path": "/photos/../a.jpg"}, "not allowed"),
        ({"sidecar": "../a.xmp"}, "not allowed"),
        ({"sidecar": "a.html"}, "not allowed"),
        ({"size": 65 * 10**9}, "at most 64 GB"),
    ],
)
def test_a_bad_name_or_size_is_refused(own_home, phone, known, post, changes, reason):
    [answer] = post(phone, "offer", json=offer(known, **changes)).json()["answers"]
    assert (reason in answer["refusal"], all_files(own_home)) == (True, [])


def test_bytes_with_another_hash_or_that_were_not_asked_for_are_refused(own_home, phone, known, post):
    [sha256] = post(phone, "offer", json=offer(known)).json()["answers"][0]["wanted"]
    content = known.path.read_bytes()
    assert post(phone, f"bytes/{sha256}?offset=0", "PUT", content=content[::-1]).status_code == 422
    assert post(phone, f"bytes/{hashlib.sha256(b'x').hexdigest()}?offset=0", "PUT", content=b"x").status_code == 409
    assert all_files(own_home) == []


def test_a_link_in_the_library_is_not_followed(own_home, phone, known, post, tmp_path):
    [sha256] = post(phone, "offer", json=offer(known)).json()["answers"][0]["wanted"]
    (outside := tmp_path / "outside").mkdir()
    (own_home.settings.library_folder / "phone").symlink_to(outside)
    post(phone, f"bytes/{sha256}?offset=0", "PUT", content=known.path.read_bytes())
    assert "symbolic link" in post(phone, "offer", json=offer(known)).text
    assert (list(outside.iterdir()), own_home.hub.status().only_on_device) == ([], 1)

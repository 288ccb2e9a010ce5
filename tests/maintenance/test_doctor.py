import pytest

from edge import Settings
from edge.maintenance import doctor


@pytest.mark.parametrize(("controllers", "verdict"), [("cpuset cpu io pids", "warn"), ("cpu memory pids", "ok")])
def test_doctor_says_whether_a_services_memory_cap_holds(home, tmp_path, monkeypatch, controllers, verdict):
    def verdicts():
        return {check.name: check.verdict for check in doctor.check_device(Settings(home, tmp_path), None)}

    for name in ("UNITS", "CGROUPS"):
        monkeypatch.setattr(doctor, name, tmp_path)
    (tmp_path / "cgroup.controllers").write_text(controllers)
    assert "memory cap" not in verdicts()
    (tmp_path / "edgetag.service").touch()
    assert verdicts()["memory cap"] == verdict

"""Making a Python environment with edgetag in it, beside the one in use."""

import shutil
import sys
import sysconfig
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path

from tools.installer.checks import BUNDLE_FILE
from tools.installer.system import InstallError, run, say

# A package by which each extra is known in an environment.
PACKAGE_OF_EXTRA = {"onnx": "onnxruntime", "server": "amqtt", "learn": "sklearn", "maps": "osmium"}
BUILT_FROM = ("LICENSE", "MANIFEST.in", "README.md", "edge", "models", "native", "pyproject.toml", "setup.py")
NO_NETWORK = "Check the network and the clock, or install from an offline bundle (docs/install.md)"


def is_bundle(source: Path) -> bool:
    return (source / BUNDLE_FILE).exists()


def extras_in(environment: Path) -> set[str]:
    return {extra for extra, name in PACKAGE_OF_EXTRA.items() if any(environment.glob(f"lib/*/site-packages/{name}"))}


def missing_system_packages(source: Path, *, has_pi_camera: bool) -> list[str]:
    """List the Debian packages that this install needs and the system lacks."""
    found = {"python3-picamera2": not has_pi_camera or bool(find_spec("picamera2"))}
    if not is_bundle(source):
        found["gcc"], found["libc6-dev"] = bool(shutil.which("gcc")), Path("/usr/include/stdio.h").exists()
        found["python3-dev"] = Path(sysconfig.get_path("include"), "Python.h").exists()
        found["python3-venv"] = bool(find_spec("ensurepip"))
    return [name for name, is_there in found.items() if not is_there]


def add_system_packages(names: Collection[str]) -> None:
    if not shutil.which("apt-get"):
        raise InstallError(f"First install this system's packages for {', '.join(names)}.")
    say(f"Getting {', '.join(names)} from apt")
    install = "apt-get", "install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300", *names
    unreached = ""
    try:
        run("apt-get", "update", "-o", "Acquire::Retries=0", "-o", "APT::Update::Error-Mode=any", "-qq")
    except InstallError as error:
        unreached = str(error).splitlines()[0]  # it may be a repository that is not needed
    try:
        run(*install, "--download-only")
    except InstallError as error:
        raise InstallError(f"{unreached or error}\napt cannot get {', '.join(names)}. {NO_NETWORK}.") from None
    run(*install, variables={"DEBIAN_FRONTEND": "noninteractive"})


def _copy_source(source: Path, target: Path) -> Path:
    """Copy what the wheel is built from, since a build would leave root's files in the checkout."""
    target.mkdir()
    for name in BUILT_FROM:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, ignore=shutil.ignore_patterns("__pycache__", "*.so"))
        else:
            shutil.copy(source / name, target)
    return target


def build_environment(source: Path, target: Path, scratch: Path, extras: Collection[str], *, is_camera: bool) -> None:
    """Install edgetag from a checkout or a bundle into a new environment."""
    python, wanted = target / "bin/python", f"[{','.join(sorted(extras))}]" if extras else ""
    # picamera2 comes from apt. Its simplejpeg fails under a newer NumPy, so that is installed here again.
    venv = [sys.executable, "-m", "venv", *(["--system-site-packages"] if is_camera else [])]
    packages = ["--ignore-installed", "--no-cache-dir", "--prefer-binary", *(["simplejpeg"] if is_camera else [])]
    variables = {"TMPDIR": str(scratch), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}  # /tmp may be in memory, and small
    if is_bundle(source):
        run(*venv, "--without-pip", target)  # so that python3-venv is not needed
        pip = next((source / "wheels").glob("pip-*.whl")) / "pip"
        offline = "--isolated", "--no-index", "--find-links", source / "wheels"
        run(python, pip, "install", *offline, *packages, "pip", f"edgetag{wanted}", variables=variables)
        return
    run(*venv, target)
    try:
        quickly = "--retries", 1, "--timeout", 15, "--no-cache-dir", "--no-deps"
        run(python, "-m", "pip", "download", *quickly, "--dest", scratch, "platformdirs", variables=variables)
    except InstallError:
        raise InstallError(f"pip cannot reach its packages. {NO_NETWORK}.") from None
    copy = _copy_source(source, scratch / "source")
    run(python, "-m", "pip", "install", *packages, f"{copy}{wanted}", variables=variables)
    run(python, "-m", "pip", "uninstall", "--yes", "setuptools", variables=variables)  # 3.11 adds it, and it is unused


def stage_pack(source: Path, environment: Path, scratch: Path) -> Path:
    """Put the default model pack where the service's user can read it, and return its folder."""
    pack = scratch / "pack"
    if is_bundle(source):
        shutil.copytree(source / "pack", pack, copy_function=shutil.copyfile)
        pack.chmod(0o755)  # a stick's files may be its mounter's alone
    else:
        variables = {"EDGETAG_HOME": str(scratch / "home"), "EDGETAG_MODELS": str(scratch / "models")}
        run(environment / "bin/edgetag", "models", "export", pack, variables=variables | {"TMPDIR": str(scratch)})
    return pack

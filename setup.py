"""Compiles the kernels in native/; everything else is declared in pyproject.toml."""

from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-add rounds differently, and a Pi must find the same events as its hub.
FLAGS = ["-O3", "-ffp-contract=off", "-g0"]  # no debugging symbols, which a device has no use for

KERNELS = [
    Extension("edge.events.clustering._stream", ["native/stream.pyx"], extra_compile_args=FLAGS),
    Extension("edge.media._dc", ["native/dc.pyx"], extra_compile_args=FLAGS),
    Extension("edge.tags._gibbs", ["native/gibbs.pyx"], extra_compile_args=FLAGS),
    Extension("edge.tags._tracing", ["native/tracing.pyx"], extra_compile_args=FLAGS),
    Extension("edge.util._products", ["native/products.pyx"], extra_compile_args=FLAGS),
]

setup(ext_modules=cythonize(KERNELS, build_dir="build"))

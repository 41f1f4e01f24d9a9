"""The one-axis device mesh that batches and rows are spread over."""

import os
from collections.abc import Sequence

import jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "data"
# Programs of many small passes leave a CPU's cores idle, so this many are run at once.
THREADS = min(os.cpu_count() or 1, 8)

# For `jax.jit(compiler_options=…)`.
COMPILER_OPTIONS = {
    # Otherwise XLA uses 256-bit vectors even on a CPU that has wider ones.
    "xla_cpu_prefer_vector_width": 512,
    # Otherwise it copies a weight matrix in every step, before updating it in place.
    "xla_cpu_copy_insertion_use_region_analysis": True,
    # Otherwise it can spend longer trying out matrix kernels than training takes.
    "xla_gpu_enable_triton_gemm": False,
}


def data_mesh(devices: Sequence[jax.Device] | None = None) -> Mesh:
    """By default over this host's devices, or the one that `jax.default_device` has picked."""
    picked = jax.default_device.value
    # Not `jax.make_mesh`: its explicit axes refuse gathers by sharded indices.
    return Mesh(devices or ([picked] if picked else jax.local_devices()), (AXIS,))


def replicated(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())


def by_rows(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(AXIS))

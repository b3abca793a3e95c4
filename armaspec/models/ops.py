"""PyTensor Ops around the kernels. Each returns its value and its gradient from one call."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key

from armaspec.models.sources import MODEL_DIGEST
from armaspec.process.kernels.density import COMPLETE, KALMAN, PRIOR
from armaspec.process.kernels.linking import Linked
from armaspec.process.kernels.observed import SERIES
from armaspec.types import Array

log_prior, series_loglik = PRIOR.call, SERIES.call


class KernelOp(Op):
    """Outputs: a scalar, its gradient for each of the first ``differentiable`` inputs, then any extras."""

    __props__ = ()
    input_ranks: ClassVar[tuple[int, ...]]
    extra_ranks: ClassVar[tuple[int, ...]] = ()
    differentiable: ClassVar[int] = 1
    kernel: ClassVar[Linked]
    compute: ClassVar[Any]

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor_variable(value).astype("float64") for value in inputs]
        if tuple(tensor.ndim for tensor in tensors) != self.input_ranks:
            raise TypeError(f"{self} takes inputs of ranks {self.input_ranks}.")
        gradients = [tensor.type() for tensor in tensors[: self.differentiable]]
        extras = [pt.tensor(shape=(None,) * rank) for rank in self.extra_ranks]
        return Apply(self, tensors, [pt.dscalar(), *gradients, *extras])

    def perform(self, node: Any, inputs: Sequence[Any], output_storage: Any) -> None:
        for storage, value in zip(output_storage, type(self).compute(*inputs), strict=True):
            storage[0] = value

    def pullback(self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        first_order = all(isinstance(cotangent.type, DisconnectedType) for cotangent in cotangents[1:])
        return [
            cotangents[0] * outputs[1 + index]
            if first_order and index < self.differentiable
            else grad_not_implemented(self, index, value)
            for index, value in enumerate(inputs)
        ]


@register_funcify_default_op_cache_key(KernelOp)
def compile_kernel_op(op: KernelOp, **unused: Any) -> tuple[Any, int]:
    op.kernel.load()
    # PyTensor's key ignores the kernels' source, so the digest serves as the version.
    compiled = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)(type(op).compute)
    return compiled, int(MODEL_DIGEST, 16)


class LogPrior(KernelOp):
    """(x, settings, form) to the log prior density of x."""

    kernel, input_ranks = PRIOR, (1, 1, 2)

    @staticmethod
    def compute(x: Array, settings: Array, form: Array) -> tuple[Array, ...]:
        x_bar = np.zeros(len(x))
        value = log_prior((np.ascontiguousarray(x), settings, form, x_bar))
        return np.array(value), x_bar


def marginal_of(kernel: Linked) -> Any:
    marginal = kernel.call

    def compute(x: Array, settings: Array, form: Array, columns: Array, lags: Array) -> tuple[Array, ...]:
        x_bar, factor = np.zeros(len(x)), np.zeros((len(columns), len(columns)))
        return np.array(marginal((x, settings, form, columns, lags, x_bar, factor))), x_bar, factor

    return staticmethod(compute)


class CompleteMarginal(KernelOp):
    """(x, settings, form, columns, lags) to the log-likelihood with β and σ integrated out.

    The extra output is the triangular factor from which they are drawn afterwards.
    """

    input_ranks, extra_ranks = (1, 1, 2, 2, 2), (2,)
    kernel, compute = COMPLETE, marginal_of(COMPLETE)


class KalmanMarginal(CompleteMarginal):
    """The same for a series with gaps."""

    kernel, compute = KALMAN, marginal_of(KALMAN)


class SeriesLoglik(KernelOp):
    """(ar, ma, y) to the log-likelihood of a zero-mean series at σ = 1, less −log(2π)/2 for each point."""

    kernel, input_ranks, differentiable = SERIES, (1, 1, 1), 3

    @staticmethod
    def compute(ar: Array, ma: Array, y: Array) -> tuple[Array, ...]:
        ar_bar, ma_bar, y_bar = np.zeros(len(ar)), np.zeros(len(ma)), np.zeros(len(y))
        value = series_loglik((ar.copy(), -ma, y.copy().reshape(1, -1), ar_bar, ma_bar, y_bar))
        return np.array(value), ar_bar, -ma_bar, y_bar

"""Runs an ONNX network in torch, so that gradients pass through it.

Only the operators of convolutional recognition networks are known. The file is data: nothing in it runs as code, and
no other file is read. The converters on PyPI all need torchvision.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from faceswap3d.crossswap.rehearsal import Rehearsal
from faceswap3d.errors import ResourceError

Operation = Callable[..., Tensor]
_MAX_AXES = 16
_FIRST_OPSET = 7  # before it, broadcasting meant something else


class OnnxGraph:
    """Raises ValueError, with a reason for the user, if it cannot run the file."""

    def __init__(self, contents: bytes, device: torch.device) -> None:
        try:
            import onnx
            from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
        except ImportError:
            raise ResourceError("an identity model needs the onnx package: pip install 'faceswap3d[onnx]'") from None
        try:
            model = onnx.load_model_from_string(contents)
        except DecodeError:
            raise ValueError("it is not an ONNX file") from None
        graph, self._device = model.graph, device
        self._rehearsed: set[torch.Size] = set()
        self._constants = {tensor.name: _tensor(tensor, device) for tensor in graph.initializer}
        inputs = [each for each in graph.input if each.name not in self._constants]
        if len(inputs) != 1 or not graph.output:
            raise ValueError("it must have one input, the face, and give the embedding as its first output")
        if any(not each.domain and each.version < _FIRST_OPSET for each in model.opset_import):
            raise ValueError(f"it is older than opset {_FIRST_OPSET}")
        self._input, self._output = inputs[0].name, graph.output[0].name
        self.input_shape = [axis.dim_value for axis in inputs[0].type.tensor_type.shape.dim]  # 0 where it is free
        self._nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        for node in graph.node:
            options = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            kind = node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
            if kind == "Constant" and "value" in options:
                self._constants[node.output[0]] = _tensor(options["value"], device)
            else:
                self._nodes.append((kind, list(node.input), node.output[0], options))
        if unknown := sorted({kind for kind, *_ in self._nodes} - _OPERATORS.keys()):
            raise ValueError(f"it uses {', '.join(unknown)}, and only convolutional networks in float can be run")

    @property
    def scales_its_input(self) -> bool:
        """Whether it begins with arithmetic, and not with a layer."""
        kinds = (kind for kind, *_ in self._nodes if kind not in ("Identity", "Cast", "Transpose"))
        return next(kinds, "") in ("Add", "Sub", "Mul", "Div")

    def __call__(self, images: Tensor) -> Tensor:
        if images.shape not in self._rehearsed:  # a few bytes of a file can ask for any amount of memory
            stand_in = torch.empty(images.shape, device="meta")
            with Rehearsal(len(images)):
                self._run(stand_in)
            self._rehearsed.add(images.shape)
        return self._run(images)

    def _run(self, images: Tensor) -> Tensor:
        values: dict[str, Tensor | None] = {**self._constants, self._input: images, "": None}
        for kind, inputs, output, options in self._nodes:
            value = _OPERATORS[kind](*[values[name] for name in inputs], **options)
            values[output] = value.to(self._device) if kind == "Shape" else value
        if (result := values[self._output]) is None:
            raise ValueError("it has no output")
        return result


def _tensor(tensor: Any, device: torch.device) -> Tensor:
    import onnx

    if onnx.external_data_helper.uses_external_data(tensor):
        raise ValueError("its weights lie in another file: save it as one")
    values = torch.tensor(onnx.numpy_helper.to_array(tensor), device=device)
    return values.float() if values.is_floating_point() else values


def _padded(x: Tensor, kernel: list[int], fill: float, options: dict[str, Any]) -> Tensor:
    top, left, bottom, right = options.get("pads", [0] * 4)
    if (rule := options.get("auto_pad", b"")).startswith(b"SAME"):
        axes = zip(x.shape[2:], kernel, options.get("strides", [1, 1]), options.get("dilations", [1, 1]), strict=True)
        rows, columns = (max(0, (side - 1) // step * step + (k - 1) * gap + 1 - side) for side, k, step, gap in axes)
        top, left = ((total + (rule == b"SAME_LOWER")) // 2 for total in (rows, columns))
        bottom, right = rows - top, columns - left
    return F.pad(x, (left, right, top, bottom), value=fill) if top or left or bottom or right else x


def _convolution(x: Tensor, kernel: Tensor, bias: Tensor | None = None, **options: Any) -> Tensor:
    strides, dilations, groups = (options.get(name, 1) for name in ("strides", "dilations", "group"))
    return F.conv2d(_padded(x, list(kernel.shape[2:]), 0, options), kernel, bias, strides, 0, dilations, groups)


def _max_pool(x: Tensor, kernel_shape: list[int], **options: Any) -> Tensor:
    strides, dilations, ceil = options.get("strides", 1), options.get("dilations", 1), bool(options.get("ceil_mode"))
    return F.max_pool2d(_padded(x, kernel_shape, -torch.inf, options), kernel_shape, strides, 0, dilations, ceil)


def _average_pool(x: Tensor, kernel_shape: list[int], **options: Any) -> Tensor:
    strides, ceil = options.get("strides", 1), bool(options.get("ceil_mode"))
    sums, counts = (
        F.avg_pool2d(_padded(each, kernel_shape, 0, options), kernel_shape, strides, 0, ceil)
        for each in (x, torch.ones_like(x[:1, :1]))
    )
    return sums if options.get("count_include_pad") else sums / counts


def _batch_norm(
    x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, epsilon: float = 1e-5, **_: Any
) -> Tensor:
    return F.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


def _gemm(a: Tensor, b: Tensor, c: Tensor | None = None, alpha: float = 1, beta: float = 1, **options: Any) -> Tensor:
    product = alpha * (a.T if options.get("transA") else a) @ (b.T if options.get("transB") else b)
    return product if c is None else product + beta * c


def _pad(x: Tensor, pads: Tensor | list[int], value: Tensor | float | None = 0, mode: bytes = b"constant") -> Tensor:
    if mode != b"constant":
        raise ValueError(f"it pads by {mode.decode()}")
    return F.pad(x, _numbers(torch.as_tensor(pads).view(2, -1).T.flip(0).flatten()), value=float(value or 0))


def _clip(x: Tensor, low: Tensor | None = None, high: Tensor | None = None, **options: float) -> Tensor:
    return x.clamp(options.get("min", -torch.inf), options.get("max", torch.inf)).clamp(
        -torch.inf if low is None else float(low), torch.inf if high is None else float(high)
    )


def _reshape(x: Tensor, shape: Tensor, **_: Any) -> Tensor:
    return x.reshape([side or x.shape[axis] for axis, side in enumerate(_numbers(shape))])


def _numbers(values: Tensor | list[int]) -> list[int]:
    """Axes, sides or paddings."""
    if isinstance(values, Tensor) and values.is_meta:
        raise ValueError("its layers' settings depend on the picture")
    if torch.as_tensor(values).numel() > _MAX_AXES:
        raise ValueError(f"it names more than {_MAX_AXES} axes")
    return torch.as_tensor(values).tolist()


def _reduction(function: Operation) -> Operation:
    return lambda x, axes, keepdims=1, **_: function(x, dim=_numbers(axes), keepdim=bool(keepdims))


_OPERATORS: dict[str, Operation] = {
    "Conv": _convolution,
    "BatchNormalization": _batch_norm,
    "Gemm": _gemm,
    "MatMul": torch.matmul,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "Relu": torch.relu,
    "PRelu": lambda x, slope: torch.where(x > 0, x, x * slope),
    "LeakyRelu": lambda x, alpha=0.01: F.leaky_relu(x, alpha),
    "Sigmoid": torch.sigmoid,
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "HardSwish": F.hardswish,
    "Clip": _clip,
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc"),
    "Pow": torch.pow,
    "Abs": torch.abs,
    "Sqrt": torch.sqrt,
    "ReduceMean": _reduction(torch.mean),
    "ReduceSum": _reduction(torch.sum),
    "ReduceL2": _reduction(torch.linalg.vector_norm),
    "Identity": lambda x: x,
    "Dropout": lambda x, *_, **options: x,
    "Cast": lambda x, to, **_: x.long() if to in (6, 7) else x.float(),  # int32 and int64
    "Pad": _pad,
    "Flatten": lambda x, axis=1: x.reshape(x.shape[:axis].numel(), -1),
    "Reshape": _reshape,
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, _numbers(shape))),
    "Transpose": lambda x, perm: x.permute(perm),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Squeeze": lambda x, axes: x.squeeze(_numbers(axes)),
    "Unsqueeze": lambda x, axes: reduce(torch.unsqueeze, sorted(_numbers(axes)), x),
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end]),
    "Gather": lambda x, indices, axis=0: x[(slice(None),) * (axis % x.ndim) + (indices,)],
}

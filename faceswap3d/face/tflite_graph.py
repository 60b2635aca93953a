"""Runs a TensorFlow Lite network in torch: batched, on any device.

Only the operators in MediaPipe's face networks are known. Tensors keep TFLite's (B, H, W, C) shape, which is
torch's channels_last memory, so the permutes around each convolution copy nothing.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import groupby

import torch
import torch.nn.functional as F
from torch import Tensor

from faceswap3d.face.chain import Chain, Step, can_chain
from faceswap3d.face.convolution import Convolution, Shortcut
from faceswap3d.face.tflite_file import Network, Node

Operation = Callable[..., Tensor]
_SAME_PADDING, _RELU = 0, 1
_ACTIVATIONS: dict[int, Operation] = {0: lambda x: x, _RELU: torch.relu_}
_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")


class Graph:
    def __init__(self, network: Network, device: torch.device) -> None:
        self._input, self._outputs = network.input, network.outputs
        constants = {i: torch.from_numpy(value).to(device) for i, value in network.constants.items()}
        self._steps = _fused_steps(network, constants)
        self._constants = {i: constants[i] for step in self._steps for i in step.inputs if i in constants}
        self._shapes = _shapes(network)

    def __call__(self, images: Tensor) -> dict[str, Tensor]:
        """(B, H, W, 3) float32 -> the network's named outputs, each (B, N)."""
        values = self._constants | {self._input: images}
        steps = self._chained if images.is_cpu and not images.requires_grad else self._steps
        last_use = {i: step for step in steps for i in step.inputs if i not in self._outputs.values()}
        for step in steps:
            if isinstance(step, Chain):
                values |= step(values)
            else:
                values[step.output] = step.operation(*[values[i] for i in step.inputs])
            for i in {i for i in step.inputs if last_use.get(i) is step}:
                del values[i]
        return {name: values[i].flatten(1) for name, i in self._outputs.items()}

    @cached_property
    def _chained(self) -> list[Step | Chain]:
        chained: list[Step | Chain] = []
        done = 0
        for compiled, group in groupby(self._steps, can_chain):
            done += len(steps := list(group))
            wanted = {*self._outputs.values(), *(i for step in self._steps[done:] for i in step.inputs)}
            chained += [Chain(steps, self._shapes, wanted)] if compiled else steps
        return chained


def _shapes(network: Network) -> dict[int, list[int]]:
    return {network.input: network.shape} | {node.output: node.shape for node in network.nodes}


def _fused_steps(network: Network, constants: dict[int, Tensor]) -> list[Step]:
    """A step for each node, but that a convolution takes in the padding before it, and a sum and activation after."""
    makers = {node.output: node for node in network.nodes}
    shapes = _shapes(network)
    uses = Counter([*network.outputs.values(), *(i for node in network.nodes for i in node.inputs)])
    only_user = {i: node for node in network.nodes for i in node.inputs if uses[i] == 1}
    steps: dict[int, Step] = {}  # by the tensor that each makes
    absorbed: set[int] = set()
    for node in (node for node in network.nodes if node.name in _CONVOLUTIONS):
        (source, *parameters), stride, last = node.inputs, node.options.StrideW(), node
        weights, bias = (constants[i] for i in parameters)
        reach = (node.shape[0] - 1) * stride + weights.shape[1] - shapes[source][0]
        before = max(reach, 0) // 2 * (node.options.Padding() == _SAME_PADDING)  # the odd pixel goes after
        if source in only_user and (pad := makers.get(source)) and pad.name == "PAD":
            margins = network.constants[pad.inputs[1]]
            if not margins[3].any():
                absorbed.add(source)
                source, before = pad.inputs[0], before + int(margins[1, 0])
        inputs, activation = [source], node.options.FusedActivationFunction()
        add = only_user.get(node.output)
        if not activation and add and add.name == "ADD" and add.output not in steps.keys() | absorbed:
            (other,) = set(add.inputs) - {node.output}
            if shapes.get(other) == node.shape:
                absorbed.add(node.output)
                inputs, activation, last = [source, other], add.options.FusedActivationFunction(), add
        slope = torch.full_like(bias, activation != _RELU)
        if not activation and (bend := only_user.get(last.output)) and bend.name in ("PRELU", "RELU"):
            absorbed.add(last.output)
            slope, last = constants[bend.inputs[1]].flatten() if bend.name == "PRELU" else 0 * slope, bend
        fused = Convolution(weights, bias, slope, node.name != "CONV_2D", stride, before, node.shape[0])
        steps[last.output] = Step(fused, inputs, last.output)
    for node in network.nodes:  # the pads that are left add channels
        if node.name in ("MAX_POOL_2D", "PAD"):
            window = shapes[node.inputs[0]][0] // node.shape[0]
            steps[node.output] = Step(Shortcut(window, node.shape[2]), node.inputs[:1], node.output)
    return [
        steps.get(node.output) or Step(_OPERATORS[node.name](node), node.inputs, node.output)
        for node in network.nodes
        if node.output not in absorbed
    ]


def _planes(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


def _pixels(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)


def _average(node: Node) -> Operation:
    window, stride = node.options.FilterWidth(), node.options.StrideW()
    return lambda x: _pixels(F.avg_pool2d(_planes(x), window, stride))


def _arithmetic(node: Node) -> Operation:
    combine = torch.add if node.name == "ADD" else torch.mul
    activation = _ACTIVATIONS[node.options.FusedActivationFunction()]
    return lambda a, b: activation(combine(a, b))


def _resize(node: Node) -> Operation:
    corners = not node.options.HalfPixelCenters()
    return lambda x, _: _pixels(F.interpolate(_planes(x), node.shape[:2], mode="bilinear", align_corners=corners))


def _depth_to_space(node: Node) -> Operation:
    block = node.options.BlockSize()
    return lambda x: x.unflatten(3, (block, block, -1)).transpose(2, 3).reshape(-1, *node.shape)


def _region_of_landmarks(node: Node) -> Operation:
    """Landmarks (B, 468, 3) -> (B, 4, 4), whose top two rows map an attention window to a box round a feature."""
    options = node.options
    chosen = torch.tensor([options["left_rotation_idx"], options["right_rotation_idx"], *options["subset_idxs"]])

    def region(points: Tensor) -> Tensor:
        line, feature = points[..., :2].index_select(1, chosen.to(points.device)).tensor_split([2], 1)
        x, y = F.normalize(line.diff(dim=1), dim=2).unbind(2)
        axes = torch.cat([x, -y, y, x], 1).view(-1, 2, 2)
        low, high = torch.aminmax(feature @ axes, dim=1, keepdim=True)
        extent = (high - low) * options["scale_x"]
        corner = axes @ (low + high - extent).mT / 2
        return F.pad(torch.cat([axes * extent / options["output_width"], F.pad(corner, (1, 0))], 2), (0, 0, 0, 2))

    return region


def _transform(points: Tensor, matrix: Tensor) -> Tensor:
    return points @ matrix[:, :2, :2].mT + matrix[:, None, :2, 3]


def _sample_window(node: Node) -> Operation:
    steps = torch.arange(node.shape[0]) + 0.5
    centres = torch.cartesian_prod(steps, steps).flip(1)

    def sample(features: Tensor, matrix: Tensor) -> Tensor:
        size = features.shape[1]
        points = _transform(centres.to(matrix.device), matrix).unflatten(1, node.shape[:2]) * (2 / size) - 1
        inside = points.abs().amax(3, keepdim=True) <= 1 - 1 / size
        return _pixels(F.grid_sample(_planes(features), points, align_corners=False)) * inside

    return sample


_OPERATORS: dict[str, Callable[[Node], Operation]] = {
    "ADD": _arithmetic,
    "MUL": _arithmetic,
    "AVERAGE_POOL_2D": _average,
    "RESIZE_BILINEAR": _resize,
    "DEPTH_TO_SPACE": _depth_to_space,
    "RELU": lambda _: torch.relu,
    "HARD_SWISH": lambda _: F.hardswish,
    "LOGISTIC": lambda _: torch.sigmoid,
    "PRELU": lambda _: lambda x, slope: F.prelu(x.flatten(0, 2), slope.flatten()).view_as(x),
    "RESHAPE": lambda node: lambda x, *_: x.reshape(-1, *node.shape),
    "STRIDED_SLICE": lambda node: lambda x, *_: x.reshape(-1, *node.shape),  # only ever the whole tensor
    "Convolution2DTransposeBias": lambda _: (
        lambda x, kernel, bias: _pixels(F.conv_transpose2d(_planes(x), kernel.permute(3, 0, 1, 2), bias, 2))
    ),
    "Landmarks2TransformMatrix": _region_of_landmarks,
    "TransformTensorBilinear": _sample_window,
    "TransformLandmarks": lambda _: _transform,
}

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from faceswap3d.face import tflite_graph
from faceswap3d.face.chain import Chain, Step, can_chain
from faceswap3d.face.convolution import Convolution
from faceswap3d.face.tflite_file import read_tflite
from faceswap3d.face.weights import fetch_weights, read_network


def plainly(x, weights, bias, depthwise, stride, before, side):
    padded = F.pad(x, (0, 0, before, 8, before, 8)).permute(0, 3, 1, 2)
    kernel, groups = (weights.permute(3, 0, 1, 2), len(bias)) if depthwise else (weights.permute(0, 3, 1, 2), 1)
    return F.conv2d(padded, kernel, bias, stride, groups=groups).permute(0, 2, 3, 1)[:, :side, :side]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.integers(1, 11),
    st.sampled_from([1, 2, 3, 5]),
    st.integers(1, 2),
    st.sampled_from([3, 8, 12, 16, 24, 40]),
    *[st.booleans()] * 3,
)
def test_a_fused_convolution_is_its_parts(size, window, stride, count, depthwise, same, adds):
    torch.manual_seed(size)
    size = size if same else size + window
    side = -(-size // stride) if same else (size - window) // stride + 1
    before = max((side - 1) * stride + window - size, 0) // 2
    x = torch.randn(2, size, size, count if depthwise else 5)
    weights = torch.randn(1 if depthwise else count, window, window, x.shape[3])
    bias, slope, added = torch.randn(count), torch.randn(count), torch.randn(2, side, side, count)
    total = plainly(x, weights, bias, depthwise, stride, before, side) + adds * added
    step = Step(Convolution(weights, bias, slope, depthwise, stride, before, side), [0, 1][: 1 + adds], 2)
    results = [step.operation(x, added if adds else None)]
    if can_chain(step):
        chain = Chain([step], {0: x.shape[1:], 1: added.shape[1:], 2: added.shape[1:]}, {2})
        results.append(chain({0: x, 1: added})[2])
    for fused in results:
        torch.testing.assert_close(fused, torch.where(total < 0, total * slope, total), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "face_detection/face_detection_full_range_sparse",
        "face_landmark/face_landmark_with_attention",
        "selfie_segmentation/selfie_segmentation",
    ],
)
@pytest.mark.parametrize("gradients", [False, True])
def test_a_fused_graph_is_its_nodes_one_by_one(name, gradients):
    network = read_tflite(read_network(fetch_weights(), name))
    images = torch.from_numpy(np.random.default_rng(0).random((2, *network.shape), np.float32))
    values = {i: torch.from_numpy(value) for i, value in network.constants.items()} | {network.input: images}
    for node in network.nodes:
        inputs = [values[i] for i in node.inputs]
        if node.name.endswith("CONV_2D"):
            stride, side = node.options.StrideW(), node.shape[0]
            before = max((side - 1) * stride + inputs[1].shape[1] - inputs[0].shape[1], 0) // 2
            result = plainly(*inputs, node.name != "CONV_2D", stride, before, side)
            values[node.output] = result.relu() if node.options.FusedActivationFunction() else result
        elif node.name == "MAX_POOL_2D":
            pooled = F.max_pool2d(inputs[0].permute(0, 3, 1, 2), node.options.FilterWidth(), node.options.StrideW())
            values[node.output] = pooled.permute(0, 2, 3, 1)
        elif node.name == "PAD":
            values[node.output] = F.pad(inputs[0], inputs[1].flip(0).flatten().tolist())
        else:
            values[node.output] = tflite_graph._OPERATORS[node.name](node)(*inputs)
    for key, value in tflite_graph.Graph(network, torch.device("cpu"))(images.requires_grad_(gradients)).items():
        expected = values[network.outputs[key]].flatten(1)
        assert (value - expected).abs().max() <= 1e-2 * expected.abs().max()

"""A studio's identity model, against ONNX's own reference implementation."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from methods.networks import arcface, chain
from onnx.external_data_helper import set_external_data
from onnx.helper import make_node
from onnx.reference import ReferenceEvaluator

from faceswap3d.crossswap import rehearsal
from faceswap3d.crossswap.licensed import LicensedRecogniser
from faceswap3d.crossswap.onnx_graph import OnnxGraph
from faceswap3d.errors import InputError

CPU, HUGE = torch.device("cpu"), 10**6


def assert_agrees(steps, shape=(2, 4, 9, 8), opset=17):
    model, images = chain(steps, shape, opset), np.random.default_rng(1).normal(size=shape).astype(np.float32)
    ours = OnnxGraph(model.SerializeToString(), CPU)(torch.from_numpy(images))
    np.testing.assert_allclose(ours, ReferenceEvaluator(model).run(None, {"x0": images})[0], atol=1e-3, strict=True)


@given(
    kernel=st.integers(1, 3),
    stride=st.integers(1, 3),
    group=st.sampled_from([1, 4]),
    padding=st.sampled_from(["SAME_UPPER", "SAME_LOWER"]) | st.lists(st.integers(0, 2), min_size=4, max_size=4),
)
def test_convolutions_agree_however_they_are_padded(kernel, stride, group, padding):
    options = {"strides": [stride] * 2, "group": group, "auto_pad" if isinstance(padding, str) else "pads": padding}
    # The reference measures SAME padding on the batch and channel axes, so give those the picture's sides.
    assert_agrees([("Conv", [(4, 4 // group, kernel, kernel)], options)], (5, 4, 5, 4))


WINDOW = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}


@pytest.mark.parametrize(
    "steps",
    [
        [("MaxPool", [], WINDOW), ("LeakyRelu", [], {"alpha": 0.2}), ("HardSwish", [], {})],
        [("AveragePool", [], WINDOW), ("HardSigmoid", [], {})],
        [("AveragePool", [], WINDOW | {"count_include_pad": 1}), ("Sigmoid", [], {})],
        [("Pad", [np.array([0, 0, 1, 2, 0, 0, 0, 3])], {}), ("Clip", [np.float32(0), np.float32(1)], {})],
        [("GlobalAveragePool", [], {}), ("Squeeze", [np.array([2, 3])], {}), ("MatMul", [(4, 5)], {})],
        [("Reshape", [np.array([0, -1])], {}), ("ReduceL2", [], {"axes": [1]}), ("Expand", [np.array([1, 3])], {})],
        [("Transpose", [], {"perm": [0, 2, 3, 1]}), ("Gather", [np.array(1)], {"axis": 2}), ("Div", [(4,)], {})],
        [("ReduceMean", [], {"axes": [2, 3], "keepdims": 0}), ("Unsqueeze", [np.array([0, 2])], {})],
        [("BatchNormalization", [(4,), (4,), (4,), np.ones(4, np.float32)], {}), ("PRelu", [(4, 1, 1)], {})],
        [("Flatten", [], {}), ("Gemm", [(3, 288), (3,)], {"transB": 1, "alpha": 0.5, "beta": 2.0})],
    ],
    ids=lambda steps: steps[0][0],
)
def test_other_operators_agree(steps):
    assert_agrees(steps)


def test_each_way_of_taking_a_face_gives_one_embedding_and_its_gradient():
    """InsightFace's plain layout, SFace's with its own scaling and one face at a time, and TensorFlow's."""
    scaling = [("Sub", [np.float32(127.5)], {}), ("Div", [np.float32(127.5)], {})]
    planes = [("Transpose", [], {"perm": [0, 3, 1, 2]})]
    faces, results = torch.rand(3, 3, 112, 112, generator=torch.Generator().manual_seed(0)) * 2 - 1, []
    for model in (arcface(), arcface(scaling, (1, 3, 112, 112)), arcface(planes, ("N", 112, 112, 3))):
        recogniser = LicensedRecogniser(model.SerializeToString(), "x.onnx", CPU)
        embeddings = recogniser(faces.requires_grad_())
        results.append((embeddings, *torch.autograd.grad(embeddings.square().sum(), faces)))
        assert recogniser.size == 24 and not recogniser.state_dict() and results[-1][1].any()
        torch.testing.assert_close(results[-1], results[0], atol=1e-3, rtol=1e-3)


def elsewhere():
    model = arcface()
    set_external_data(model.graph.initializer[0], "weights.bin")
    return model.SerializeToString()


def with_nodes(nodes):
    model = arcface()
    model.graph.node.extend(nodes)
    return model.SerializeToString()


def doubling(name):
    names = [name, *(f"y{k}" for k in range(40))]
    return with_nodes(make_node("Concat", [a, a], [b], axis=0) for a, b in pairwise(names))


def sized_by_the_picture():
    return with_nodes([make_node("Cast", ["x5"], ["sides"], to=7), make_node("Expand", ["x0", "sides"], ["y"])])


def test_constants_are_sized_before_they_are_made(monkeypatch):
    monkeypatch.setattr(rehearsal, "MAX_NUMBERS", 10**6)
    with pytest.raises(InputError, match="more than 1,000,000 numbers"):
        LicensedRecogniser(doubling("w0.0"), "x.onnx", CPU)


def test_a_shape_that_is_worked_out_in_the_graph_is_followed():
    model = chain([("Relu", [], {})], ("N", 3, 4, 4))
    model.graph.node.extend([make_node("Shape", ["x0"], ["sides"]), make_node("Reshape", ["x1", "sides"], ["y"])])
    model.graph.output[0].name = "y"
    graph = OnnxGraph(model.SerializeToString(), CPU)
    assert [graph(torch.ones(count, 3, 4, 4)).shape[0] for count in (2, 5)] == [2, 5]


@pytest.mark.parametrize(
    ("contents", "reason"),
    [
        (b"\x80\x02}q\x00. a pickle", "not an ONNX file"),
        (b"", "one input"),
        (elsewhere(), "another file"),
        (arcface([("Loop", [], {})]).SerializeToString(), "uses Loop"),
        (arcface([("Relu", [], {"domain": "their.own"})]).SerializeToString(), "uses their.own.Relu"),
        (arcface(shape=("N", 1, 112, 112)).SerializeToString(), "must be RGB"),
        (chain([("Relu", [], {})], ("N", 3, 112, 112)).SerializeToString(), "numbers for each face"),
        (
            arcface([("Pad", [np.array([0, 0, 0, 0, 0, 0, HUGE, HUGE])], {})]).SerializeToString(),
            "more than .* numbers",
        ),
        (arcface([("Expand", [np.array([HUGE, HUGE, 1, 1, 1, 1])], {})]).SerializeToString(), "more than .* numbers"),
        (arcface([("Conv", [(3, 3, 1, 1)], {"pads": [HUGE] * 4})]).SerializeToString(), "more than .* numbers"),
        (arcface([("MaxPool", [], {"kernel_shape": [999] * 2, "pads": [998] * 4})]).SerializeToString(), "multipl"),
        (doubling("x0"), "more than .* numbers"),
        (sized_by_the_picture(), "depend on the picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_run_is_refused_with_the_reason(contents, reason):
    with pytest.raises(InputError, match=f"cannot use x.onnx as an identity model: .*{reason}"):
        LicensedRecogniser(contents, "x.onnx", CPU)

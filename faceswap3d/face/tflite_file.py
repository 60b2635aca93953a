"""Reading a TensorFlow Lite file. Tensors are known by their numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_DTYPES = {0: np.float32, 1: np.float16, 2: np.int32}


@dataclass(frozen=True)
class Node:
    name: str
    inputs: list[int]
    output: int
    shape: list[int]  # of the output, without the batch
    options: Any


@dataclass(frozen=True)
class Network:
    input: int
    shape: list[int]  # of the input, without the batch
    outputs: dict[str, int]
    constants: dict[int, np.ndarray]
    nodes: list[Node]  # in an order in which they can run


def read_tflite(flatbuffer: bytes) -> Network:
    import tflite

    model = tflite.Model.GetRootAs(flatbuffer)
    graph = model.Subgraphs(0)
    outputs = {graph.Tensors(i).Name().decode(): i for i in graph.OutputsAsNumpy().tolist()}
    values = ((i, _constant(model, graph.Tensors(i))) for i in range(graph.TensorsLength()))
    constants, nodes = {i: value for i, value in values if value is not None}, []
    for k in range(graph.OperatorsLength()):
        node = _node(model, graph, graph.Operators(k))
        if node.name in ("DEQUANTIZE", "DENSIFY"):  # `_constant` has done both
            constants[node.output] = constants[node.inputs[0]]
        else:
            nodes.append(node)
    shape = graph.Tensors(graph.Inputs(0)).ShapeAsNumpy()[1:].tolist()
    return Network(graph.Inputs(0), shape, outputs, constants, nodes)


def _constant(model: Any, tensor: Any) -> np.ndarray | None:
    buffer = model.Buffers(tensor.Buffer())
    if not buffer.DataLength():
        return None
    values = buffer.DataAsNumpy().view(_DTYPES[tensor.Type()])
    values = values.astype(np.int64 if values.dtype == np.int32 else np.float32)
    shape = [tensor.Shape(i) for i in range(tensor.ShapeLength())]
    if (sparsity := tensor.Sparsity()) is None:
        return values.reshape(shape)
    # Compressed sparse rows: all dimensions are dense but the last.
    last = sparsity.DimMetadata(len(shape) - 1)
    starts = _sparse_indices(last.ArraySegmentsType(), last.ArraySegments())
    columns = _sparse_indices(last.ArrayIndicesType(), last.ArrayIndices())
    dense = np.zeros((len(starts) - 1, shape[-1]), np.float32)
    dense[np.repeat(np.arange(len(dense)), np.diff(starts)), columns] = values
    return dense.reshape(shape)


def _sparse_indices(kind: int, table: Any) -> np.ndarray:
    import tflite

    vector = {1: tflite.Int32Vector, 2: tflite.Uint16Vector, 3: tflite.Uint8Vector}[kind]()
    vector.Init(table.Bytes, table.Pos)
    return np.asarray(vector.ValuesAsNumpy(), np.int64)


def _node(model: Any, graph: Any, operator: Any) -> Node:
    import tflite
    from flatbuffers import flexbuffers

    code = model.OperatorCodes(operator.OpcodeIndex())
    name = code.CustomCode().decode() if code.CustomCode() else tflite.opcode2name(code.BuiltinCode())
    options = None
    if name == "Landmarks2TransformMatrix":
        options = flexbuffers.Loads(operator.CustomOptionsAsNumpy().tobytes())
    elif table := operator.BuiltinOptions():
        kinds = {code: name for name, code in vars(tflite.BuiltinOptions).items() if not name.startswith("_")}
        options = getattr(tflite, kinds[operator.BuiltinOptionsType()])()
        options.Init(table.Bytes, table.Pos)
    output = graph.Tensors(operator.Outputs(0))
    shape = [output.Shape(i) for i in range(1, output.ShapeLength())]
    return Node(name, operator.InputsAsNumpy().tolist(), operator.Outputs(0), shape, options)

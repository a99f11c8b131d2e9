"""A small builder for TFLite flatbuffers, on LiteRT's generated schema classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeclf.optimize.dead_code import live_operators
from edgeclf.runtime.arrays import Array

_BUFFER_ALIGNMENT = 16


@dataclass(frozen=True, eq=False)
class Quantization:
    scale: Array  # one, or one per index of axis 0
    zero_point: int = 0


@dataclass(frozen=True, eq=False)
class Tensor:
    index: int
    shape: tuple[int, ...]
    dtype: str = "float32"
    quantization: Quantization | None = None


class _Buffer:
    """Replaces the schema's BufferT, which does not align its data as the kernels expect."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def Pack(self, builder: Any) -> Any:
        builder.Prep(_BUFFER_ALIGNMENT, len(self._content))
        data = builder.CreateByteVector(self._content)
        schema.BufferStart(builder)
        schema.BufferAddData(builder, data)
        return schema.BufferEnd(builder)


class _Shared:
    """A flatbuffer table that is stored once, however often it is referenced."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self._offset = None

    def Pack(self, builder: Any) -> Any:
        self._offset = self._offset or self._table.Pack(builder)
        return self._offset


class Model:
    """The subgraphs, constant buffers and operator codes of one file."""

    def __init__(self, has_bodies: bool) -> None:
        self.has_bodies = has_bodies  # whether it will have loops or branches
        self.graphs: list[Graph] = []
        self.buffers: dict[bytes, int] = {}  # equal constants are stored once
        self.opcodes: dict[tuple[str, int], int] = {}

    def to_bytes(self) -> bytes:
        _name_ends(self.graphs[0].proto)
        # An unrolled loop has hundreds of tensors that differ only in their index, so they share a table.
        plain: dict[tuple[Any, ...], _Shared] = {}
        for graph in self.graphs:
            graph.proto.tensors = [
                each if each.name or each.buffer else plain.setdefault(_description(each), _Shared(each))
                for each in graph.proto.tensors
            ]
        subgraphs = [graph.proto for graph in self.graphs]
        codes = [_operator_code(name, version) for name, version in self.opcodes]
        model = schema.ModelT(version=3, description="edgeclf", subgraphs=subgraphs, operatorCodes=codes)
        return pack(model, list(self.buffers))


def _operator_code(name: str, version: int) -> Any:
    code = getattr(schema.BuiltinOperator, name)
    return schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=min(code, 127), version=version)


def _description(tensor: Any) -> tuple[Any, ...]:
    """Return a key that is equal for tensors with the same type, quantization and shape."""
    qparams = tensor.quantization
    return tensor.type, qparams and (*qparams.scale, *qparams.zeroPoint), *tensor.shape


def _name_ends(main: Any) -> None:
    main.tensors[main.inputs[0]].name, main.tensors[main.outputs[0]].name = "ids", "scores"


def pack(model: Any, buffers: Sequence[bytes]) -> bytes:
    """Serialize the model with the bundle's tensor names and signature.

    `buffers` holds the contents of buffer 1 onward, since buffer 0 is always empty.
    """
    main = model.subgraphs[0]
    _name_ends(main)
    inputs = [schema.TensorMapT(name="ids", tensorIndex=main.inputs[0])]
    outputs = [schema.TensorMapT(name="scores", tensorIndex=main.outputs[0])]
    signature = schema.SignatureDefT(inputs=inputs, outputs=outputs, signatureKey="serving_default")
    model.signatureDefs = [signature]
    model.buffers = [_Buffer(content) if content else schema.BufferT() for content in (b"", *buffers)]
    builder = flatbuffers.Builder(sum(map(len, buffers)) + 65_536)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class Graph:
    """The main graph, or the body of a loop or branch."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.index = len(model.graphs)
        self.proto = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self._constants: dict[tuple[object, ...], Tensor] = {}
        self._reshaped_from: dict[Tensor, Tensor] = {}
        model.graphs.append(self)

    def tensor(
        self, shape: Sequence[int], dtype: str = "float32", quantization: Quantization | None = None
    ) -> Tensor:
        proto = schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, dtype.upper()))
        if quantization:
            proto.quantization = schema.QuantizationParametersT(
                scale=quantization.scale.astype(np.float32).ravel(),
                zeroPoint=np.full(quantization.scale.size, quantization.zero_point, np.int64),
            )
        self.proto.tensors.append(proto)
        return Tensor(len(self.proto.tensors) - 1, tuple(shape), dtype, quantization)

    def like(self, other: Tensor, shape: Sequence[int] | None = None) -> Tensor:
        """Add a tensor with the type and quantization of `other`, and by default its shape."""
        return self.tensor(other.shape if shape is None else shape, other.dtype, other.quantization)

    def input(self, like: Tensor) -> Tensor:
        tensor = self.like(like)
        self.proto.inputs.append(tensor.index)
        return tensor

    def set_outputs(self, *tensors: Tensor) -> None:
        """Finish the graph, and remove the operators that the outputs do not depend on."""
        self.proto.outputs = [tensor.index for tensor in tensors]
        self.proto.operators = live_operators(
            self.proto.operators, self.proto.outputs, lambda operator: (operator.inputs, operator.outputs)
        )

    def constant(self, array: Array, quantization: Quantization | None = None) -> Tensor:
        buffer = self.model.buffers.setdefault(array.tobytes(), len(self.model.buffers) + 1)
        parameters = quantization and (quantization.scale.tobytes(), quantization.zero_point)
        key = (buffer, array.shape, array.dtype, parameters)
        if key not in self._constants:
            self._constants[key] = self.tensor(array.shape, array.dtype.name, quantization)
            self.proto.tensors[-1].buffer = buffer
        return self._constants[key]

    def ints(self, values: int | Sequence[int]) -> Tensor:
        return self.constant(np.array(values, np.int32))

    def add(
        self,
        name: str,
        inputs: Sequence[Tensor | None],
        outputs: Sequence[Tensor],
        options: Any = None,
        version: int = 1,
    ) -> Tensor:
        """Append an operator, and return its first output."""
        operator = schema.OperatorT(
            opcodeIndex=self.model.opcodes.setdefault((name, version), len(self.model.opcodes)),
            inputs=[-1 if tensor is None else tensor.index for tensor in inputs],
            outputs=[tensor.index for tensor in outputs],
        )
        if options is not None:
            operator.builtinOptions = options
            options_name = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options_name)
        self.proto.operators.append(operator)
        return outputs[0]

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        """Reshape `x`. RESHAPE copies its data, so consecutive reshapes are merged or cancelled."""
        original = x if x.shape == shape else self._reshaped_from.get(x, x)
        if original.shape == shape:
            return original
        result = self.add("RESHAPE", [original, self.ints(shape)], [self.like(x, shape)])
        self._reshaped_from[result] = original
        return result

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        return self.add("CAST", [x], [self.tensor(x.shape, dtype)])

    def gather(self, x: Tensor, index: Tensor, axis: int = 0) -> Tensor:
        result = self.like(x, (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :]))
        version = 2 if x.dtype == "int8" else 1
        return self.add("GATHER", [x, index], [result], schema.GatherOptionsT(axis=axis), version)

    def slice(self, x: Tensor, kept: range, axis: int) -> Tensor:
        """Return the consecutive positions `kept` of an axis."""
        begin, shape = [0] * len(x.shape), list(x.shape)
        begin[axis], shape[axis] = kept.start, len(kept)
        inputs = [x, self.ints(begin), self.ints(shape)]
        return self.add("SLICE", inputs, [self.like(x, shape)], version=2 if x.quantization else 1)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        if len(parts) == 1:
            return parts[0]
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        options, result = schema.ConcatenationOptionsT(axis=axis % len(shape)), self.like(parts[0], shape)
        return self.add("CONCATENATION", parts, [result], options, 2 if result.quantization else 1)

    def split(self, x: Tensor, parts: int, axis: int) -> list[Tensor]:
        if parts == 1:
            return [x]
        shape = list(x.shape)
        shape[axis] //= parts
        results = [self.like(x, shape) for _ in range(parts)]
        self.add("SPLIT", [self.ints(axis % len(shape)), x], results, schema.SplitOptionsT(numSplits=parts))
        return results

    def less(self, x: Tensor, y: Tensor) -> Tensor:
        return self.add("LESS", [x, y], [self.tensor(x.shape, "bool")])

    def loop(
        self,
        inputs: Sequence[Tensor],
        condition: "Callable[[Graph, list[Tensor]], Tensor]",
        body: "Callable[[Graph, list[Tensor]], list[Tensor]]",
    ) -> list[Tensor]:
        """Add a WHILE, whose two subgraphs the functions write. Return the variables after the loop."""
        test, step = Graph(self.model), Graph(self.model)
        test.set_outputs(condition(test, [test.input(tensor) for tensor in inputs]))
        step.set_outputs(*body(step, [step.input(tensor) for tensor in inputs]))
        outputs = [self.like(tensor) for tensor in inputs]
        options = schema.WhileOptionsT(condSubgraphIndex=test.index, bodySubgraphIndex=step.index)
        self.add("WHILE", inputs, outputs, options)
        return outputs

    def dequantize(self, x: Tensor) -> Tensor:
        """Return `x` as float32 if it is quantized or float16, and unchanged otherwise."""
        if x.quantization is None and x.dtype != "float16":
            return x
        version = 3 if x.quantization is None else 2 if x.quantization.scale.size == 1 else 5
        return self.add("DEQUANTIZE", [x], [self.tensor(x.shape)], version=version)

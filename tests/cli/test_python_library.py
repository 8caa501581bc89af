"""The part of the Python package that needs no torch, and so can face the CUDA back end under the simulator."""

import ctypes
import importlib
import os
import random
import sys
import types
import unittest
from pathlib import Path

from harness import PROGRAM

# In place of the package itself, which would import torch.
sys.modules["flashgat"] = package = types.ModuleType("flashgat")
package.__path__ = [str(Path(PROGRAM).parents[1] / "python/flashgat")]
native, sizes = map(importlib.import_module, ("flashgat._native", "flashgat._sizes"))
CUDA_INDEX = 0 if os.environ["FLASHGAT_TEST_DEVICE"] == "cuda" else None


def draw_counts(draw):
    return [int(2 ** draw.uniform(0, bits)) - 1 for bits in (24, 24, 30)]


class Bounds(unittest.TestCase):
    def setUp(self):
        self.context, self.needs, self.draw = native.Context(CUDA_INDEX), native.MemoryNeeds(), random.Random(0)

    def test_a_plan_fits_its_bound_closely(self):
        for _ in range(2000):
            sources, targets, edges = draw_counts(self.draw)
            self_loops, ids, backward = (self.draw.random() < 0.5 for _ in range(3))
            counts = native.Edges(num_edges=edges, num_nodes=sources, bipartite=True, num_targets=targets)
            native.plan_needs(self.context, counts, native.Graph(self_loops, backward, not ids), self.needs)
            spare = (
                sizes.plan_bound(CUDA_INDEX, self_loops, ids, backward).bytes(sources, targets, edges) - self.needs.kept
            )
            self.assertTrue(0 <= spare <= 8192 + edges + sources + 18 * targets, (sources, targets, edges, spare))

    def test_saved_state_fits_its_bound_closely(self):
        for _ in range(2000):
            sources, targets, edges = draw_counts(self.draw)
            heads, channels, width = (self.draw.choice(each) for each in ([1, 3, 8], [1, 7, 32], [0, 1, 5]))
            self_loops, with_weights, v2 = (self.draw.random() < 0.5 for _ in range(3))
            operands = ["values", *(["targets", "vector"] if v2 else ["source_vector"])]
            operands += ["targets", "target_vector"] * (not v2 and self.draw.random() < 0.5)
            operands += ["edge_features", "edge_weight", *["edge_vector"] * (not v2)] * (width > 0)
            call = native.AttentionCall(heads, channels, output=(64,), edge_width=width, training=True)
            call.weights.data = 64 * with_weights
            for name in operands:
                setattr(call.inputs, name, (64,))
            graph = native.Graph(self_loops, True, False, None, 0, sources, targets, edges)
            native.attend_needs(self.context, graph, call, None, self.needs)
            bound = sizes.saved_bound(tuple(operands), heads, channels, width, self_loops, with_weights)
            spare = bound.bytes(sources, targets, edges) - self.needs.kept
            self.assertTrue(0 <= spare <= 8192 + (1 + 32 * with_weights) * targets, (sources, targets, edges, spare))


class Calls(unittest.TestCase):
    """The calls that the package makes, in its order, with arrays from the CUDA runtime in place of torch's."""

    def array(self, kind, values):
        values = (kind * len(values))(*values)
        if CUDA_INDEX is None:
            self.addCleanup(lambda: values)
            return ctypes.addressof(values)
        pointer = ctypes.c_void_p()
        self.assertEqual(self.cuda.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(ctypes.sizeof(values))), 0)
        self.assertEqual(self.cuda.cudaMemcpy(pointer, values, ctypes.c_size_t(ctypes.sizeof(values)), 4), 0)
        return pointer.value

    def floats(self, address, count):
        values = (ctypes.c_float * count)()
        if CUDA_INDEX is None:
            return list(type(values).from_address(address))
        self.assertEqual(self.cuda.cudaMemcpy(values, ctypes.c_void_p(address), ctypes.c_size_t(4 * count), 4), 0)
        return list(values)

    def lend_workspace(self):
        size = self.needs.workspace
        native.set_workspace(self.context, self.array(ctypes.c_uint8, [255] * (size + 1)), size)

    def plan(self, edges):
        size = sizes.plan_bound(CUDA_INDEX, False, True, True).bytes(3, 3, 3)
        graph = native.Graph(False, True, False, self.array(ctypes.c_uint8, [0] * size), size)
        rows = [(self.array(ctypes.c_int64, row), True) for row in edges]
        edges = native.Edges(*rows, (), 3, 3, True, 3)
        native.plan_needs(self.context, edges, graph, self.needs)
        self.lend_workspace()
        native.plan(self.context, edges, graph)
        native.check(self.context)
        return graph

    def test_forward_and_backward_after_a_bad_index(self):
        self.context, self.needs = native.Context(CUDA_INDEX), native.MemoryNeeds()
        self.cuda = ctypes.CDLL(f"{package.__path__[0]}/libflashgat_python.so")  # Its runtime is found through it.
        with self.assertRaisesRegex(IndexError, "edge 1"):
            self.plan([[0, 3, 0], [2, 2, 1]])
        graph = self.plan([[0, 1, 0], [2, 2, 1]])
        output, gradient = (self.array(ctypes.c_float, [9] * 3) for _ in range(2))
        call = native.AttentionCall(1, 1, output=(output,), slope=0.2, training=True)
        call.inputs.values = (self.array(ctypes.c_float, [1, 2, 3]),)
        call.inputs.source_vector = (self.array(ctypes.c_float, [1]),)
        call.saved_bytes = sizes.saved_bound(("values", "source_vector"), 1, 1, 0, False, False).bytes(3, 3, 3)
        call.saved = self.array(ctypes.c_uint8, [255] * call.saved_bytes)
        gradients = native.AttentionGradients((self.array(ctypes.c_float, [1] * 3),))
        gradients.inputs.values = (gradient,)
        native.attend_needs(self.context, graph, call, None, self.needs)
        self.lend_workspace()
        native.attend(self.context, graph, call)
        native.attend_needs(self.context, graph, call, gradients, self.needs)
        self.lend_workspace()
        native.attend_backward(self.context, graph, call, gradients)
        # With w = sigmoid(1), the last output is 1 + w, and its derivatives are 1 - w - w (1 - w) and w + w (1 - w).
        expected = [0, 1, 1.731059, 1.072329, 0.927671, 0]
        for actual, wanted in zip(self.floats(output, 3) + self.floats(gradient, 3), expected, strict=True):
            self.assertAlmostEqual(actual, wanted, delta=1e-5)

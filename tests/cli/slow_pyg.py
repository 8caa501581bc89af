"""Our models load strictly into PyG, and give the same logits there. Needs torch, PyG and safetensors."""

import numpy
import torch
from harness import CommandTest
from safetensors.torch import load_file
from torch_geometric.nn import GATConv, GATv2Conv


class StrictLoading(CommandTest):
    def test_each_kind_of_model(self):
        torch.manual_seed(0)
        x, edge_index = torch.rand(50, 1433), torch.randint(50, (2, 300))
        numpy.savez(self.folder / "graph.npz", x=x, edge_index=edge_index)
        for flags, conv, options in (
            (["--recipe", "pyg"], GATConv, {}),
            (["--recipe", "pyg", "--residual"], GATConv, {"residual": True}),
            (["--attention", "gatv2"], GATv2Conv, {}),
            (
                ["--attention", "gatv2", "--residual", "--share-weights"],
                GATv2Conv,
                {"residual": True, "share_weights": True},
            ),
        ):
            self.train("demo", "--epochs", 30, "--out", "model.safetensors", *flags)
            self.succeed("predict", "model.safetensors", "graph.npz", "--directed", "--out", "logits.npy")
            model = torch.nn.ModuleDict(
                {"conv1": conv(1433, 8, 8, **options), "conv2": conv(64, 7, concat=False, **options)}
            )
            model.load_state_dict(load_file(self.folder / "model.safetensors"), strict=True)
            hidden = torch.nn.functional.elu(model.conv1(x / x.sum(1, keepdim=True), edge_index))
            self.assert_close(
                numpy.load(self.folder / "logits.npy").tolist(), model.conv2(hidden, edge_index).tolist(), 1e-5
            )

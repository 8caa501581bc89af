"""The layers in PyG's surroundings. Each test runs a model with our layers, and again with PyG's."""

import pytest
import torch
from support import assert_all_near, assert_near, pyg, random_graph

import flashgat

geometric = pyg()
explain = pytest.importorskip("torch_geometric.explain")


class Net(torch.nn.Module):
    def __init__(self, conv, inputs=5, heads=2, **options):
        super().__init__()
        self.first, self.second = conv(inputs, 8 // heads, heads, **options), conv(8, 3, **options)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


def assert_same_with_either(kind, results):
    both = []
    for library in (flashgat, geometric.nn):
        torch.manual_seed(7)
        both.append(results(getattr(library, kind)))
    assert_all_near(*both)


def test_batches_and_sequential(device, kind):
    graphs = [geometric.data.Data(*random_graph(nodes, 3 * nodes)) for nodes in (4, 1, 9)]
    batch = next(iter(geometric.loader.DataLoader(graphs, batch_size=3))).to(device)

    def results(conv):
        steps = [(conv(5, 4, heads=2), "x, edge_index -> x"), torch.nn.ELU(), (conv(8, 3), "x, edge_index -> x")]
        model = geometric.nn.Sequential(
            "x, edge_index, batch", [*steps, (geometric.nn.global_mean_pool, "x, batch -> x")]
        )
        return [model.to(device)(batch.x, batch.edge_index, batch.batch)]

    assert_same_with_either(kind, results)


def test_heterogeneous_models(device, kind):
    x = {"user": torch.randn(9, 5, device=device), "item": torch.randn(6, 2, device=device)}
    buys = torch.stack([torch.randint(9, (30,)), torch.randint(6, (30,))]).to(device)
    edges = {("user", "buys", "item"): buys, ("item", "sold_to", "user"): buys.flip(0)}

    def results(conv):
        model = geometric.nn.to_hetero(Net(conv, (-1, -1), add_self_loops=False), (list(x), list(edges)))
        by_hand = geometric.nn.HeteroConv({relation: conv((-1, -1), 3, add_self_loops=False) for relation in edges})
        return [*model.to(device)(x, edges).values(), *by_hand.to(device)(x, edges).values()]

    assert_same_with_either(kind, results)


def test_sampled_blocks_and_edge_index_objects(device, kind):
    x, _ = random_graph(device=device)
    block = torch.stack([torch.randint(30, (50,)), torch.randint(8, (50,))]).to(device)

    def results(conv):
        layer = conv(5, 4, heads=2, residual=True).to(device)
        wrapped = geometric.EdgeIndex(block, sparse_size=(30, 30)).sort_by("col")[0]
        return [layer((x, x[:8]), block), layer(x, wrapped)]

    assert_same_with_either(kind, results)


@pytest.mark.parametrize("options", [{"aggr": "mean"}, {"aggr": "max", "flow": "target_to_source", "residual": True}])
def test_other_aggregations(device, kind, options):
    x, edge_index = random_graph(device=device)

    def results(conv):
        model = Net(conv, **options).to(device)
        output = model(x, edge_index)
        return [output, *torch.autograd.grad(output.square().sum(), list(model.parameters()))]

    assert_same_with_either(kind, results)


@pytest.mark.parametrize("name", ["GNNExplainer", "AttentionExplainer", "GraphMaskExplainer"])
def test_explainers(device, kind, name):
    x, edge_index = random_graph(device=device)
    edge_index = geometric.utils.remove_self_loops(edge_index)[0]
    options = {"GNNExplainer": {"epochs": 3}, "GraphMaskExplainer": {"num_layers": 2, "epochs": 2, "log": False}}

    def results(conv):
        model = Net(conv, heads=1 if name == "GraphMaskExplainer" else 2).to(device)  # As it needs with PyG's too.
        model(x, edge_index)
        explainer = explain.Explainer(
            model,
            getattr(explain, name)(**options.get(name, {})),
            explanation_type="model",
            node_mask_type=None if name == "AttentionExplainer" else "object",
            edge_mask_type="object",
            model_config={"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"},
        )
        mask = explainer(x, edge_index, index=3).edge_mask
        assert mask.any()
        return [mask, explainer.get_masked_prediction(x, edge_index, edge_mask=mask), model(x, edge_index)]

    assert_same_with_either(kind, results)


def test_a_subclass_may_change_messages_but_not_scores():
    class Doubled(flashgat.GATConv):
        def message(self, x_j, alpha):
            return 2 * super().message(x_j, alpha)

    class Rescored(flashgat.GATConv):
        def edge_update(self):
            pass

    doubled, plain, graph = Doubled(5, 4), flashgat.GATConv(5, 4), random_graph()
    plain.load_state_dict(doubled.state_dict())
    assert_near(doubled(*graph), 2 * plain(*graph))
    plain.message = doubled.message
    assert_near(plain(*graph), doubled(*graph))
    plain.register_edge_update_forward_hook(print)
    for layer in (Rescored(5, 4), plain):
        with pytest.raises(NotImplementedError, match="edge_update"):
            layer(*graph)


def test_an_edge_index_object_gives_the_number_of_targets():
    x, edge_index = random_graph()
    edges = geometric.EdgeIndex(edge_index % 8, sparse_size=(30, 8))
    assert_same_with_either("GATConv", lambda conv: [conv(5, 4, add_self_loops=False)((x, None), edges)])


def test_an_aggregation_may_be_changed_later(kind):
    graph = random_graph()

    def results(conv):
        layer = conv(5, 4)
        layer.aggr_module = geometric.nn.MaxAggregation()
        return [layer(*graph)]

    assert_same_with_either(kind, results)

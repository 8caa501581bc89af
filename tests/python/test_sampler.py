import pytest
import torch

import flashgat

NODES = 200


@pytest.fixture
def edges():
    return torch.randint(NODES, (2, 3000))


def test_every_neighbour_gives_the_whole_graphs_outputs(edges, kind, device):
    convs = [getattr(flashgat, kind)(4, 2, heads=2, edge_dim=3).to(device) for _ in range(2)]
    x, attributes = torch.randn(NODES, 4, device=device), torch.randn(edges.shape[1], 3, device=device)
    expected = convs[1](convs[0](x, edges.to(device), attributes), edges.to(device), attributes)
    nodes = torch.tensor([17, 3, 120])
    sample = flashgat.NeighbourSampler(edges, NODES).sample(nodes, [-1, -1])
    rows = x[sample.nodes]
    for conv, block in zip(convs, sample.blocks, strict=True):
        rows = conv((rows, rows[: block.num_targets]), block.edge_index.to(device), attributes[block.edge_ids])
    torch.testing.assert_close(rows, expected[nodes])


def test_keeps_to_its_fanouts_and_repeats_a_seed(edges):
    edges = edges[:, edges[0] != edges[1]]
    sampler, nodes = flashgat.NeighbourSampler(edges.int(), NODES), torch.arange(20)
    sample = sampler.sample(nodes, [3, 2], seed=7)
    first, last = sample.blocks
    assert last.edge_index[1].bincount().tolist() == [3] * 20
    assert first.edge_index[1].bincount().tolist() == [3] * 20 + [2] * (first.num_targets - 20)
    assert torch.equal(sample.nodes[first.edge_index], edges[:, first.edge_ids])
    assert len(first.edge_ids.unique()) == len(first.edge_ids)
    assert torch.equal(sampler.sample(nodes, [3, 2], seed=7).nodes, sample.nodes)
    assert not torch.equal(*(sampler.sample(nodes, [3]).blocks[0].edge_ids for _ in range(2)))
    assert sampler.sample(nodes[:0], [3]).blocks[0].edge_index.shape == (2, 0)


def test_refuses_what_is_out_of_range(edges):
    with pytest.raises(IndexError, match="out of range"):
        flashgat.NeighbourSampler(edges, NODES - 1)
    sampler = flashgat.NeighbourSampler(edges, NODES)
    with pytest.raises(IndexError, match="node 200"):
        sampler.sample(torch.tensor([NODES]), [2])
    with pytest.raises(ValueError, match="distinct"):
        sampler.sample(torch.tensor([1, 1]), [2])
    with pytest.raises(ValueError, match="fan-out"):
        sampler.sample(torch.tensor([1]), [-2])

import os
from concurrent.futures import ThreadPoolExecutor

import torch
from support import assert_all_near, gradients, random_graph, run_python

import flashgat


def test_runs_on_torchs_threads_and_starts_none():
    printed = run_python("""
        import os, sys
        sys.modules["torch_geometric"] = None
        import torch, flashgat
        layer = flashgat.GATConv(1, 8, heads=8)
        x, edge_index = torch.randn(2000, 1), torch.randint(2000, (2, 200_000))
        for threads in (1, 3):
            torch.set_num_threads(threads)
            torch.randn(1 << 20).exp().sum()
            before = set(os.listdir("/proc/self/task"))
            layer(x, edge_index.clone()).sum().backward()
            print(len(set(os.listdir("/proc/self/task")) ^ before))
    """)
    assert printed.split() == ["0", "0"]


def test_the_number_of_threads_changes_no_bit(kind):
    layer = getattr(flashgat, kind)(1, 8, heads=4)
    x, edge_index = random_graph(2000, 100_000, 1)
    original, results = torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            output = layer(x, flashgat.Graph(edge_index))
            results.append([output, gradients(layer, output)[0]])
    finally:
        torch.set_num_threads(original)
    assert_all_near(*results, 0)


def test_threads_share_a_layer_and_edges(device, kind):
    layer = getattr(flashgat, kind)(5, 8, heads=2).to(device)
    x, edge_index = random_graph(500, 20_000, device=device)

    def step(index):
        output = layer(x, edge_index if index % 2 else edge_index.clone())
        return output, *torch.autograd.grad(output.square().sum(), list(layer.parameters()))

    expected = step(0)
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(step, range(40)):
            assert_all_near(results, expected, 1e-5)


def test_works_after_a_fork():
    printed = run_python("""
        import os, signal, sys
        sys.modules["torch_geometric"] = None
        import torch, flashgat
        torch.set_num_threads(2)
        layer = flashgat.GATConv(1, 8, heads=8)
        x, edge_index = torch.randn(3000, 1), torch.randint(3000, (2, 100_000))
        expected = layer(x, edge_index)
        if os.fork() == 0:
            signal.alarm(30)
            os._exit(0 if torch.equal(layer(x, edge_index.clone()), expected) else 1)
        print(os.wait()[1])
    """)
    assert printed == "0\n"


class Smoothed(torch.utils.data.Dataset):
    def __init__(self):
        self.layer, self.graph = flashgat.GATConv(5, 8, heads=8), random_graph(2000, 100_000)

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return self.layer(*self.graph).detach(), os.getpid()


def test_works_in_a_data_loaders_workers():
    dataset = Smoothed()
    expected, own_process = dataset[0]
    loader = torch.utils.data.DataLoader(dataset, None, num_workers=2, multiprocessing_context="fork", timeout=60)
    for output, process in loader:
        assert process != own_process
        assert_all_near([output], [expected], 1e-6)

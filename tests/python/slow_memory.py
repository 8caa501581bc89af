import pytest
from support import run_python


@pytest.mark.parametrize("dropout", [0, 0.6])
def test_ten_million_edges_train_within_a_gigabyte(kind, dropout):
    source = """
        import re, sys, torch, flashgat
        def resident(field):
            return 1024 * int(re.findall(field + r":\\s*(\\d+)", open("/proc/self/status").read())[0])
        x, edge_index = torch.randn(10_000, 128), torch.randint(10_000, (2, 10_000_000))
        layer = getattr(flashgat, sys.argv[1])(128, 64, heads=8, dropout=float(sys.argv[2]))
        adam, before, losses = torch.optim.Adam(layer.parameters()), resident("VmRSS"), []
        for _ in range(3):
            adam.zero_grad()
            losses.append((layer(x, edge_index) - 1).square().mean())
            losses[-1].backward()
            adam.step()
        assert losses[-1] < losses[0]
        print(resident("VmHWM") - before)
    """
    rise = int(run_python(source, kind, dropout))
    print(f"{kind} with dropout {dropout}: {rise / 1e6:.0f} MB above the inputs")
    assert rise < 1e9

import pytest
import torch
from drawn import START, scene

from tracker_ros.frame import Frame
from tracker_ros.networks.identity import CROP, FILTERS, STRIPE_CHANNELS, STRIPES
from tracker_ros.training.networks import load_network


@pytest.mark.parametrize("brightness", [1, 0])
@torch.no_grad()
def test_descriptors_have_unit_length_and_responses_are_their_products(brightness):
    crop = Frame(scene(START) * brightness, 0).crop(START.grown(4), *CROP)
    generator = torch.Generator().manual_seed(0)
    filters = torch.randn(FILTERS, STRIPES, STRIPE_CHANNELS, generator=generator)
    network = load_network("identity", None)[0].eval()
    stripes, responses = network.compare(torch.from_numpy(crop[None]), filters)
    descriptors = stripes.unfold(0, STRIPES, 1).transpose(2, 3).flatten(2)
    assert descriptors.norm(dim=2).numpy() == pytest.approx(1, abs=1e-3)
    products = (descriptors @ filters.flatten(1).T).permute(2, 0, 1)
    torch.testing.assert_close(responses, products, atol=1e-4, rtol=0)

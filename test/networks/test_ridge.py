import numpy as np
import pytest
import torch

from tracker_ros.networks.fourier import ColumnDft, RealDft
from tracker_ros.networks.ridge import RidgeLayer, respond, ridge_terms


def random(*shape, seed=0):
    return torch.tensor(np.random.default_rng([seed, *shape]).normal(size=shape))


@pytest.mark.parametrize("shape", [(4, 6), (5, 5), (1, 13), (48, 48)])
def test_the_matrix_dft_is_the_dft(shape):
    maps, dft = random(2, 3, *shape).float(), RealDft(*shape)
    expected = torch.view_as_real(torch.fft.rfft2(maps, dim=(-1, -2))).movedim(-1, -3)
    torch.testing.assert_close(dft(maps), expected, atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(dft.inverse(dft(maps)), maps, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("rows", [6, 13])
def test_the_column_dft_is_the_dft_of_each_column(rows):
    signals, dft = random(rows, 5).float(), ColumnDft(rows)
    expected = torch.view_as_real(torch.fft.rfft(signals, dim=0)).movedim(-1, 0)
    torch.testing.assert_close(dft(signals), expected)
    torch.testing.assert_close(dft.inverse(dft(signals)), signals)


def all_shifts(maps):
    """The matrix whose product with a flat filter is that filter's circular response."""
    shifts = list(np.ndindex(maps.shape[1:]))
    return np.stack(
        [np.roll(channel, shift, (0, 1)).ravel() for channel in maps.numpy() for shift in shifts], 1
    )


@pytest.mark.parametrize(("channels", "context_weight"), [(1, 0.5), (1, 25.0), (3, 0.0)])
def test_the_solve_is_the_least_squares_solution(channels, context_weight):
    target, probe = (random(channels, 4, 5, seed=seed) for seed in (1, 2))
    contexts, label, ridge = random(4, channels, 4, 5), random(4, 5), 0.3
    system = [all_shifts(target), *(context_weight**0.5 * all_shifts(c) for c in contexts)]
    system = np.vstack([*system, ridge**0.5 * np.eye(20 * channels)])
    direct = np.linalg.lstsq(system, np.pad(label.ravel(), (0, len(system) - 20)), rcond=None)[0]

    dft = RealDft(4, 5).double()
    spectra = dft(target[None]), dft(contexts.flatten(0, 1)[None]), dft(label[None, None])
    numerator, denominator = ridge_terms(*spectra, ridge, context_weight)
    response = respond(dft, numerator, probe[None], denominator)
    np.testing.assert_allclose(response.ravel(), all_shifts(probe) @ direct, atol=1e-5)


def test_the_derived_backward_pass_is_the_gradient():
    inputs = [random(2, 2, channels, 2, 3, 2) for channels in (2, 3, 1)]
    inputs += [torch.tensor(value).double() for value in (0.7, 0.3)]
    mixing = random(2, 3, 2).softmax(2)
    assert torch.autograd.gradcheck(
        RidgeLayer.apply, [*(x.requires_grad_() for x in inputs), mixing]
    )

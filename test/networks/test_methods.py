"""Each network against a direct statement of its method."""

import torch
from torch.nn import functional

from tracker_ros.networks import cfnet, vit
from tracker_ros.networks.masked_decoder import MaskedDecoder
from tracker_ros.training.losses.siamese import balanced_logistic


@torch.no_grad()
def test_cached_templates_equal_masked_attention_over_all_tokens():
    torch.manual_seed(0)
    encoder = vit.Encoder(16, 3, 2, template=32, search=48)
    templates, search = torch.rand(2, 32, 32, 3) * 255, torch.rand(1, 48, 48, 3) * 255
    summary, maps = encoder.encode_search(search, encoder.encode_templates(templates)[1])

    table = encoder.template_pos_embed
    x = torch.cat(
        [
            encoder.cls_token + table[:, :1],
            (encoder._patches(templates) + table[:, 1:]).reshape(1, 8, 16),
            encoder._patches(search) + encoder.search_pos_embed,
        ],
        1,
    )
    reads = torch.ones(18, 18, dtype=torch.bool)
    reads[1:9, 0] = reads[1:9, 9:] = False
    for block in encoder.blocks:
        qkv = block.attn.qkv(block.norm1(x)).view(1, 18, 3, 2, 8).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*qkv, reads)
        x = x + block.attn.proj(attended.transpose(1, 2).flatten(2))
        x = x + block.mlp["fc2"](functional.gelu(block.mlp["fc1"](block.norm2(x))))
    x = encoder.norm(x)
    torch.testing.assert_close(summary, x[:, 0])
    torch.testing.assert_close(maps.flatten(2).mT, x[:, 9:])


def test_the_decoder_sees_only_a_quarter_of_the_tokens():
    tokens = torch.randn(1, 16, 8, requires_grad=True)
    order = torch.randperm(16)[None]
    MaskedDecoder(8, 4, 32, 1)(tokens, torch.randn(1, 3, 64, 64), order).backward()
    assert torch.equal(tokens.grad.abs().sum(2) > 0, order >= 12)


def test_cfnets_response_is_a_correlation_with_its_cropped_template():
    torch.manual_seed(0)
    net, box, reach = cfnet.Cfnet(), torch.tensor([[80.0, 95, 48, 48]]), cfnet.TEMPLATE_REACH
    first, search = torch.randn(2, 1, cfnet.FEATURES, cfnet.CELLS, cfnet.CELLS)
    template = net.template(first, box)
    torch.testing.assert_close(template, net.eval().template(first, box))
    kernel = net.dft.inverse(template).roll((reach, reach), (2, 3))
    kernel = kernel[..., : 2 * reach + 1, : 2 * reach + 1].flip(2, 3)
    torch.testing.assert_close(net.correlate(search, template), functional.conv2d(search, kernel))


def test_one_positive_weighs_as_much_as_all_negatives():
    logits, is_near = torch.zeros(1, 1, 9, 9, requires_grad=True), torch.zeros(1, 1, 9, 9) > 0
    is_near[..., 4, 4] = True
    balanced_logistic(logits, is_near, torch.ones(1)).backward()
    torch.testing.assert_close(logits.grad[is_near].sum(), -logits.grad[~is_near].sum())

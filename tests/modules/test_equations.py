"""Each module against a loop written from its equation, in float64."""

import math

import pytest
import torch
from torch import nn, tanh
from torch.testing import assert_close

from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.modules.attention import AdditiveAttention
from fairseq_mmt.modules.coattention import CoAttention, RegionEncoder
from fairseq_mmt.modules.conditional_gru import ConditionalGru, PictureMemory
from fairseq_mmt.modules.grounding_loss import RegionScores, grounding_hits, grounding_loss
from fairseq_mmt.modules.gru import BidirectionalGru
from fairseq_mmt.modules.memory import Memory
from fairseq_mmt.modules.revisions import use_equations
from fairseq_mmt.modules.specification import Concatenation, Projection, specifying_vectors
from fairseq_mmt.modules.translation_loss import translation_loss

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True, params=["on", "off"])
def seeded_with_and_without_kernels(request, monkeypatch):
    monkeypatch.setenv("FAIRSEQ_MMT_KERNELS", request.param)
    torch.manual_seed(1)


def randn(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def memory(lengths, size):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return Memory(randn(*mask.shape, size), mask)


def own(padded, sentence):
    return list(padded.states[sentence][padded.mask[sentence]])


def softmax(scores):
    exponentials = [score.exp() for score in scores]
    return [each / sum(exponentials) for each in exponentials]


def weighted(weights, vectors):
    return sum(weight * vector for weight, vector in zip(weights, vectors, strict=True))


def assert_same_gradients(fast, slow, parameters):
    parameters, direction = list(parameters), torch.randn_like(fast)
    assert_close(fast, slow)
    found, wanted = (torch.autograd.grad((x * direction).sum(), parameters) for x in (fast, slow))
    assert_close(found, wanted)


def slow_attention(layer, vectors, state):
    """Eq. 1-3, with the context projected afterwards."""
    query = layer.query.weight @ state
    weights = softmax(layer.score.weight[0] @ tanh(layer.key.weight @ v + query) for v in vectors)
    return layer.value.weight @ weighted(weights, vectors), weights


def slow_gru(cell, given, state):
    (r_x, z_x, n_x) = (cell.input.weight @ given + cell.input.bias).chunk(3)
    (r_h, z_h, n_h) = (cell.state.weight @ state + cell.state.bias).chunk(3)
    keep = torch.sigmoid(z_x + z_h)
    return (1 - keep) * tanh(n_x + torch.sigmoid(r_x + r_h) * n_h) + keep * state


def test_additive_attention():
    layer, words, states = AdditiveAttention(5, 4, 3).double(), memory([3, 1], 5), randn(2, 4)
    contexts, weights = layer.reader(layer.project(words))(states)
    for sentence in range(2):
        context, expected = slow_attention(layer, own(words, sentence), states[sentence])
        assert_close(contexts[sentence], context)
        assert_close(weights[sentence][words.mask[sentence]], torch.stack(expected))
    assert not weights[~words.mask].any()


@pytest.mark.parametrize("kind", [None, PictureMemory(6), PictureMemory(6, True)], ids=str)
def test_conditional_gru_with_hierarchical_attention(kind):
    decoder = ConditionalGru(3, 5, 4, kind).double()
    words, embeddings = memory([4, 2, 3], 5), randn(3, 4, 3)
    picture = kind and memory([1, 1, 1] if kind.is_single_vector else [3, 0, 2], 6)
    expected = []
    for sentence in range(3):
        state = torch.zeros(4).double()
        for embedding in embeddings[sentence]:
            state = slow_gru(decoder.first, embedding, state)
            contexts = [slow_attention(decoder.word_attention, own(words, sentence), state)[0]]
            if kind and (cells := own(picture, sentence)):
                layer, mixer = decoder.picture_attention, decoder.hierarchy
                if kind.is_single_vector:
                    contexts.append(layer.value.weight @ cells[0])
                else:
                    contexts.append(slow_attention(layer, cells, state)[0])
                query = mixer.query.weight @ state
                scores = [mixer.score.weight[0] @ tanh(each + query) for each in contexts]  # Eq. 4
                contexts = [weighted(softmax(scores), contexts)]  # Eq. 5 and 6
            state = slow_gru(decoder.second, contexts[0], state)
            expected.append(state)
    found = decoder(embeddings, decoder.project(words, picture)).states.flatten(0, 1)
    assert_same_gradients(found, torch.stack(expected), decoder.parameters())


def test_encoder_equals_torchs_gru_on_each_sentence_alone():
    encoder, words = BidirectionalGru(3, 4, 2).double(), memory([5, 2, 4], 3)
    alone = [nn.GRU.forward(encoder, torch.stack(own(words, at)))[0] for at in range(3)]
    assert_same_gradients(encoder(*words)[words.mask], torch.cat(alone), encoder.parameters())


@pytest.mark.parametrize("equations", [1, 2])
def test_coattention(equations):
    layer = CoAttention(5, 4, 3).double()
    use_equations(layer, equations)

    def product(h, v):
        return h @ v if equations == 1 else 2 * h @ v / (h.norm() * v.norm())

    words, regions = memory([3, 4, 2], 5), memory([2, 3, 0], 4)
    found = layer(words, regions)
    for sentence in range(3):
        hs, vs = own(words, sentence), own(regions, sentence)
        a = [[tanh(product(layer.bilinear.weight @ h, v)) for v in vs] for h in hs]  # Eq. 7
        wh, wv = (
            [layer.from_words.weight @ h for h in hs],
            [layer.from_regions.weight @ v for v in vs],
        )
        to_word, to_region = layer.word_score.weight[0], layer.region_score.weight[0]
        on_words = softmax(to_word @ tanh(wh[i] + weighted(a[i], wv)) for i in range(len(hs)))
        on_regions = softmax(
            to_region @ tanh(wv[j] + weighted([row[j] for row in a], wh)) for j in range(len(vs))
        )
        assert_close(found.words[sentence], weighted(on_words, hs))  # Eq. 8
        assert_close(found.regions[sentence], 0 * randn(4) + weighted(on_regions, vs))  # Eq. 9
        for i in range(len(hs)):
            for j in range(len(vs)):
                by_word = to_region @ tanh(wv[j] + a[i][j] * wh[i])
                assert_close(found.region_scores[sentence, i, j], by_word)


@pytest.mark.parametrize(("equations", "centred", "length"), [(1, 0, 3), (2, 1, 3 / 8)])
def test_region_encoder_sees_only_the_direction_of_features(equations, centred, length):
    encoder, features = RegionEncoder(9, 4).double(), memory([2, 1], 9)
    use_equations(encoder, equations)
    vector = features.states[0, 1] - centred * features.states[0, 1].mean()
    expected = tanh(encoder.layer.weight @ (length * vector / vector.norm()) + encoder.layer.bias)
    assert_close(encoder(Memory(7 * features.states, features.mask)).states[0, 1], expected)


def test_grounding_loss_worked_out_on_paper():
    # The fourth region is padding. Word 0 has two boxes, word 1 has one, and word 2 has none.
    probabilities = torch.tensor([[[0.5, 0.3, 0.2, 9], [0.1, 0.6, 0.3, 9], [0.2, 0.2, 0.6, 9]]])
    rated = RegionScores(probabilities.log(), torch.tensor([[True, True, True, False]]))
    linked = torch.tensor([[[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]]).bool()
    loss, words = grounding_loss(rated, linked)
    assert (loss.item(), words) == (pytest.approx(-math.log(0.8) - math.log(0.3)), 2)
    assert grounding_hits(rated, linked) == (1, 2)


def test_grounding_loss_without_a_region_has_a_gradient_of_zero():
    scores = torch.randn(1, 2, 1, requires_grad=True)
    rated = RegionScores(scores, torch.zeros(1, 1).bool())
    loss, _ = grounding_loss(rated, torch.zeros(1, 2, 1).bool())
    loss.backward()
    assert loss == 0 and not scores.grad.any()


def test_specification():
    embeddings, words, linked = randn(1, 2, 3), memory([2], 4), memory([2], 4)
    linked.mask[0, 0] = False
    vectors, layer = specifying_vectors(words, linked), Projection(3, 4).double()
    for at, vector in enumerate([words.states[0, 0], linked.states[0, 1]]):
        projected = embeddings[0, at] + layer.affine.weight @ vector + layer.affine.bias
        assert_close(layer(embeddings, vectors)[0, at], projected)
        joined = torch.cat([embeddings[0, at], vector])
        assert_close(Concatenation(3, 4)(embeddings, vectors)[0, at], joined)


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("has_bias", [True, False])
def test_translation_loss(smoothing, has_bias, monkeypatch):
    monkeypatch.setattr("fairseq_mmt.kernels.fused_loss._LOGITS_AT_ONCE", 14)
    features, weight, bias = (randn(*shape).requires_grad_() for shape in ((5, 3), (7, 3), (7,)))
    target = torch.tensor([1, 6, 0, 1, 3])
    slow = slow_nll = 0
    for row, word in zip(features, target, strict=True):
        logs = [p.log() for p in softmax(weight @ row + has_bias * bias)]
        slow -= (1 - smoothing) * logs[word] + smoothing / 6 * (sum(logs) - logs[word])
        slow_nll -= logs[word]
    loss, nll = translation_loss(features, weight, bias if has_bias else None, target, smoothing)
    assert_close(nll, slow_nll)
    assert_same_gradients(loss, slow, [features, weight, bias][: 2 + has_bias])


def test_translation_loss_of_a_word_too_unlikely_for_a_float():
    features, target = torch.tensor([[1.0], [0.0]]), torch.tensor([1, 1])
    _, nll = translation_loss(features, torch.tensor([[0.0], [-500.0]]), None, target, 0)
    assert nll.item() == pytest.approx(500 + torch.tensor(2.0).log().item())


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = Dropout(0.3)(torch.ones(100_001))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert Dropout(0.3).eval()(torch.ones(9)).sum() == 9

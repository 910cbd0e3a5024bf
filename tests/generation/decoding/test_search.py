import pytest
import torch
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from generation.decoding.search import sample
from generation.recipes.schema import Sample


@pytest.mark.parametrize("spread", [0.3, 4])
@pytest.mark.parametrize(
    "search",
    [Sample(), Sample(temperature=0.5), Sample(top_k=7), Sample(top_p=0.8), Sample(temperature=2, top_k=50, top_p=0.6)],
)
def test_sampling_follows_the_distribution_that_transformers_samples_from(search, spread):
    """Evenly spaced draws give each token its exact share. A flat distribution has a nucleus of hundreds of tokens."""
    scores = torch.randn(1, 400, generator=torch.Generator().manual_seed(0)) * spread
    scores[0, :20] = -torch.inf
    draws = (torch.arange(4000) + 0.5) / 4000
    shares = sample(scores.expand(4000, -1), search, draws).flatten().bincount(minlength=400) / 4000

    for warper in (
        TemperatureLogitsWarper(search.temperature),
        TopKLogitsWarper(search.top_k or 400),
        TopPLogitsWarper(search.top_p),
    ):
        scores = warper(None, scores)
    torch.testing.assert_close(shares, scores.softmax(-1)[0], atol=1 / 3000, rtol=0)


def test_the_extreme_draws_never_pick_an_impossible_token():
    scores = torch.tensor([[-torch.inf, 0.0, -1.0, -torch.inf]]).expand(2, -1)
    assert sample(scores, Sample(), torch.tensor([0.0, 1.0])).flatten().tolist() == [1, 2]

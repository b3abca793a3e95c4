"""Where the sampler spends its effort, and where it does not."""

import numpy as np
import pytest
from plain_densities import Plain

from armaspec.sampling import one_mode, screening
from armaspec.sampling.averaging import is_enough
from armaspec.sampling.candidate import Candidate
from armaspec.sampling.chains import Chains, Request
from armaspec.sampling.convergence import Convergence
from armaspec.sampling.evidence import by_bridge_sampling
from armaspec.sampling.modes import Mode
from armaspec.sampling.samples import Sample
from armaspec.sampling.tuning import TUNING

REQUEST = Request(draws=1000, chains=4)


def made_up(count=1000, ess=800.0, r_hat=1.002, divergences=0, depth=4, mixed=True):
    chains = Chains(np.zeros((count, 1)), None, {"tree_depth": np.full(count, depth)})
    return Sample(chains, Convergence(r_hat, ess, divergences, 0.0, mixed, smooth=divergences < 10))


def test_divergences_bring_shorter_steps_and_slow_mixing_a_longer_run():
    first = TUNING.careful_and_wide
    divergent = one_mode.raised(first, made_up(divergences=30))
    slow = one_mode.raised(first, made_up(ess=40, mixed=False))
    cut_short = one_mode.raised(first, made_up(ess=300, mixed=False, depth=first.nuts.maxdepth))
    assert divergent.nuts.target_accept > slow.nuts.target_accept > first.nuts.target_accept
    assert [own.thinning for own in (divergent, slow, cut_short)] == [1, 4, 1]
    assert [own.nuts.maxdepth - first.nuts.maxdepth for own in (divergent, slow, cut_short)] == [1, 0, 1]


def test_steps_over_an_edge_do_not_bring_shorter_steps():
    first = TUNING.careful_and_wide
    assert one_mode.beside_an_edge(first, made_up()) == first
    assert (
        one_mode.beside_an_edge(first, made_up(divergences=30)).nuts.target_accept < first.nuts.target_accept
    )


def test_a_model_whose_weight_has_grown_is_sampled_again_only_if_its_draws_fall_short():
    assert is_enough(made_up(), 0.8, REQUEST)
    for lacking in (made_up(ess=300), made_up(r_hat=1.015), made_up(divergences=8)):
        assert is_enough(lacking, 0.25, REQUEST)
        assert not is_enough(lacking, 0.8, REQUEST)


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_models_integral_is_right_although_its_normal_approximation_is_too_narrow(seed):
    size = 30
    exact = size * np.log(2 * np.pi) / 2
    narrow = Mode.at(np.zeros(size), 0.0, 0.72 * np.eye(size))
    candidate = Candidate(Plain(dimensions=size), [narrow], 0.0, np.random.default_rng(seed))
    assert candidate.integral.log < exact - 9
    candidate.draw(Request(300, 2), weight=1.0, is_heaviest=True)
    assert candidate.integral.method == "bridge"
    assert candidate.integral.log == pytest.approx(exact, abs=min(0.8, 4 * candidate.integral.error))


def test_a_mixture_that_misses_the_posterior_gives_no_estimate_of_the_integral():
    density = Plain(dimensions=30)
    rng = np.random.default_rng(1)
    points = density.exact_draws(400, rng)
    drawn = made_up()._replace(chains=Chains(points, density.evaluate(points), {}))
    far = Mode.at(np.full(30, 10.0), 0.0, 1e-3 * np.eye(30))
    proposal = screening.screen(density, [far], 0, 200, rng).proposal
    assert by_bridge_sampling(density, drawn, proposal, 0.05, rng).error == np.inf


def test_a_stand_in_is_probed_once_for_a_model(monkeypatch):
    probes = []
    likeness_at = screening.likeness_at
    for module in (screening, one_mode):
        monkeypatch.setattr(module, "likeness_at", lambda *given: probes.append(1) or likeness_at(*given))
    # Without a way to the mixture's draws, the candidate goes on to the driver.
    monkeypatch.setattr(Candidate, "_with_descendants", lambda *given: None)
    density = Plain(cheaper=Plain(share=1.0, centre=0.1))
    candidate = Candidate(density, [Mode.at(np.zeros(2), 0.0, np.eye(2))], 0.0, np.random.default_rng(1))
    candidate.draw(Request(300, 2), weight=1.0, is_heaviest=True)
    assert candidate.drawn.convergence.converged
    assert len(probes) == 1

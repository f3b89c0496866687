"""The pages, paragraphs and figures of fits and comparisons."""

import html
import re

import numpy as np
import pytest

import spikeising as si
from tests import references as ref

MODEL = ref.random_model(6, seed=0)
HOSTILE = "<script>$x^$</script>"


def states(seed):
    x = ref.exact_samples(MODEL, 6000, seed).matrix
    return si.States.from_array(x, unit_ids=[HOSTILE, *"bcdef"], bin_width=0.02)


def text_of(subject, tmp_path):
    si.write_report(subject, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.count("<script>") == 1  # which makes the downloads
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_a_fits_page_has_its_findings_and_methods(tmp_path):
    fit = si.fit(states(0), si.KPairwise(l2=2), rng=3)
    text, paragraph = text_of(fit, tmp_path), si.methods_paragraph(fit)
    entropy = si.information(fit).table.loc["entropy"]
    assert f"Entropy {entropy.value:.4f} {entropy.low:.4f} to {entropy.high:.4f}" in text
    assert HOSTILE in text
    assert paragraph.splitlines()[0] in text
    stated = ["20 ms bins of 6 units", "6,000", "K-pairwise", "precision 2", "seed 3", "about 12 s"]
    assert all(each in paragraph for each in [*stated, f"{fit.details['rms_z_activity']:.2f} for"])
    assert "PLoS Comput Biol" in paragraph


@pytest.mark.parametrize(
    ("fit", "name"),
    [
        (si.fit_potts, "Potts"),
        (si.fit_gaussian, "Gaussian"),
        (lambda x: si.fit(x, "kinetic"), "kinetic"),
        (lambda x: si.fit(x.moments(), "bethe"), "Bethe"),
    ],
)
def test_every_family_has_a_page(fit, name, tmp_path):
    text = text_of(fit(states(0)), tmp_path)
    assert name in text
    assert "cross-validation" not in text or name == "Bethe"


def test_a_fit_that_fell_short_says_so(tmp_path):
    with pytest.warns(si.SpikeisingWarning):
        fit = si.fit(states(0), si.Pseudolikelihood(max_steps=1))
    assert "did not converge" in si.methods_paragraph(fit)
    assert fit.convergence_message in text_of(fit, tmp_path)


def test_a_comparisons_page_has_its_similarity(tmp_path):
    comparison = si.compare(si.fit(states(0)), si.fit(states(1)), names=[HOSTILE, "sleep"])
    row, text = comparison.similarity.iloc[0], text_of(comparison, tmp_path)
    assert f"correlation {row.value:.2f} (95% interval {row.low:.2f} to {row.high:.2f})" in text
    assert "Pearson correlation of the 15 couplings" in text
    assert "subtracted" not in text
    without = si.compare(*comparison.fits.values(), remove_unit_terms=True)
    assert "subtracted" in si.methods_paragraph(without)


def test_the_figures_show_the_compared_couplings():
    comparison = si.compare(*(si.fit(states(seed)) for seed in range(3)), names=list("abc"))
    a, b, c = (fit.couplings for fit in comparison.fits.values())
    np.testing.assert_allclose(
        si.plot.coupling_scatter(comparison).collections[0].get_offsets(), np.c_[a, c]
    )
    drawn = np.vstack(
        [each.get_offsets() for each in si.plot.changes(comparison, ("b", "c")).collections]
    )
    np.testing.assert_allclose(np.sort(drawn[:, 0]), np.sort(c - b))
    with pytest.raises(si.InputError, match="no contrast"):
        si.plot.changes(comparison, ("c", "a"))


def test_a_report_needs_a_path_that_is_free(tmp_path):
    fit = si.fit(states(0))
    (mine := tmp_path / "mine.html").write_text("mine")
    for arguments in ([], [tmp_path / "page.txt"], [mine]):
        with pytest.raises(si.InputError):
            si.write_report(fit, *arguments)
    assert mine.read_text() == "mine"

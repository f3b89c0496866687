"""The chosen Ising method gives the couplings that the tests compare."""

from dataclasses import dataclass

import numpy as np
import pytest

import spikeising as si
from spikeising.replay import result as result_module
from tests.recordings import SAMPLE

MEMBERS = (2, 5, 11, 14, 17)


@dataclass(frozen=True)
class Correlation:
    """A laboratory's own method. It can be blind to some units, and can claim to fall short."""

    blind_to: tuple = ()
    message: str | None = None

    def estimate(self, data, rng):
        moments = data.moments()
        variance = np.diag(moments.covariance)
        sees = np.array([unit not in self.blind_to for unit in data.unit_ids])
        J = moments.covariance * np.outer(sees / variance, sees / variance)
        np.fill_diagonal(J, 0)
        return si.Estimate(si.IsingModel(np.zeros(len(J)), J, data.unit_ids), self.message)


def test_a_method_that_is_blind_to_the_assembly_finds_neither_it_nor_the_network(sample):
    seeing, blind = (
        si.detect_replay(sample, method=Correlation(units), rng=0) for units in ((), MEMBERS)
    )
    assert (seeing.detected, seeing.assemblies[0].units) == (True, MEMBERS)
    assert (blind.detected, blind.candidates[0].units) == (False, MEMBERS)
    assert blind.candidates[0].failed[0] == "change"
    assert "Correlation" in si.methods_paragraph(seeing)


def test_each_usual_method_finds_the_sample_with_numbers_of_its_own(sample, sample_result):
    table = si.replay_by_method(sample, sample_result)
    assert table.index.tolist() == ["mean_field", "bethe", "trw", "pseudolikelihood"]
    assert (table.verdict == "reactivation").all()
    assert table.assemblies.tolist() == [(MEMBERS,)] * 4
    assert table.effect.round(4).is_unique
    assert table.effect["mean_field"] == pytest.approx(sample_result.effect)
    assert table.effect["trw"] == pytest.approx(
        si.network_reactivation(sample, method="trw").effect
    )
    ax = si.plot.by_method(table)
    assert [line.get_xdata()[0] for line in ax.lines[1:8:2]] == table.effect.tolist()


@pytest.mark.parametrize("analyse", [si.detect_replay, si.network_reactivation])
def test_the_independent_model_is_refused(sample, analyse):
    with pytest.raises(si.InputError, match="no couplings"):
        analyse(sample, method="independent")


def test_fits_that_fall_short_give_one_caution(sample):
    found = si.network_reactivation(sample, method=Correlation(message="Stopped."), bin_width=0.05)
    [caution] = found.cautions
    assert (caution.check, "30 pieces" in caution.message) == ("convergence", True)


def test_a_result_fits_whole_epochs_only_when_they_are_read(sample, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(result_module, "fit_epochs", None)
        result = si.detect_replay(sample, method="bethe", rng=0)
        si.methods_paragraph(result)
        si.plot.replay_summary(result)
        si.save(result, tmp_path / "result.nc")
    loaded = si.load(tmp_path / "result.nc").fits["post"]
    assert isinstance(loaded.method, si.Bethe)
    np.testing.assert_array_equal(loaded.model.J, result.fits["post"].model.J)


def test_a_batch_takes_a_laboratorys_method_and_never_reuses_its_results(
    unrendered, batch_in_this_process, sample, tmp_path
):
    (manifest := tmp_path / "study.csv").write_text(f"path\n{SAMPLE}")
    for _ in range(2):
        row = si.run_batch(manifest, tmp_path / "out", method=Correlation()).table.iloc[0]
        assert row.status == "analysed"
    assert row.network_effect == si.network_reactivation(sample, method=Correlation()).effect


def test_settings_that_were_given_are_kept_in_the_fits_and_in_the_table(sample):
    result = si.detect_replay(sample, method=si.MeanField(shrinkage=0.5), rng=0)
    assert result.fits["task"].method.shrinkage == 0.5
    own = si.detect_replay(sample, method=si.Bethe(shrinkage=0.1), rng=0)
    assert si.replay_by_method(sample, own).effect["bethe"] == own.effect


def test_controls_refuse_a_method_that_a_file_could_not_hold(sample, tmp_path):
    si.save(si.detect_replay(sample, method=Correlation(), rng=0), tmp_path / "own.nc")
    with pytest.raises(si.InputError, match="cannot hold the code"):
        si.replay_controls(sample, si.load(tmp_path / "own.nc"))

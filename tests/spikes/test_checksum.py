"""A recording is known by its spikes, whatever their order and whichever release saw them."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

import spikeising as si
from spikeising.spikes.trains import is_same_recording


def rebuilt(recording, trains):
    return si.Recording.from_spike_times(trains, time_unit="s", epochs=recording.epochs)


def as_release_0_8_read_it(recording):
    return replace(recording, source=zlib.crc32(np.concatenate(recording.trains).tobytes()))


def test_the_order_of_the_units_does_not_make_another_recording(sample):
    assert is_same_recording(sample.source, rebuilt(sample, sample.trains[::-1]).source)
    one_spike_fewer = rebuilt(sample, [sample.trains[0][1:], *sample.trains[1:]])
    assert not is_same_recording(sample.source, one_spike_fewer.source)
    earlier = [as_release_0_8_read_it(each).source for each in (sample, one_spike_fewer)]
    assert not is_same_recording(*earlier)
    assert not is_same_recording(None, None)


def test_epochs_overlap_although_the_units_come_in_another_order(sample):
    turned = rebuilt(sample, dict(zip(sample.unit_ids[::-1], sample.trains[::-1], strict=True)))
    with pytest.raises(si.InputError, match="overlap"):
        si.compare(*(si.fit(si.binarize(each, epoch="task")) for each in (sample, turned)))


def test_a_result_is_not_drawn_with_units_that_were_numbered_anew(sample, sample_result):
    with pytest.raises(si.InputError, match="another recording"):
        sample_result.analysed_part(rebuilt(sample, sample.trains[::-1]))


def test_results_of_earlier_releases_still_match_their_recording(sample, sample_result):
    earlier = as_release_0_8_read_it(sample)
    result, sequences = si.detect_replay(earlier, rng=0), si.detect_sequences(earlier, rng=0)
    assert result.analysed_part(sample).unit_ids == result.unit_ids
    assert result.checksum == sample_result.checksum  # which saved controls hold
    si.compare(result.fits["pre"], sample_result.fits["post"], recording=sample)
    si.methods_paragraph(sample_result, sequences=sequences)
    with pytest.raises(si.InputError, match="no events to draw"):
        si.plot.sequences(sample, sequences)
    with pytest.raises(si.InputError, match="under two animals"):
        si.cohort_test({"a": result, "b": sample_result})


def test_a_saved_checksum_keeps_all_its_bits(sample_result, tmp_path):
    si.save(sample_result, tmp_path / "result.nc")
    loaded = si.load(tmp_path / "result.nc")
    assert loaded.source == loaded.network.source == sample_result.source > 2**53

import neo
import numpy as np
import pytest
import quantities as pq

import spikeising as si


def train(name, times, start=0.0, stop=10.0, **annotations):
    return neo.SpikeTrain(times, units="s", t_start=start, t_stop=stop, name=name, **annotations)


def block_of(*segments):
    block = neo.Block()
    for name, trains in segments:
        block.segments.append(neo.Segment(name=name))
        block.segments[-1].spiketrains.extend(trains)
    return block


def test_each_train_keeps_its_own_unit_and_annotations():
    trains = [train("a", [1.5], electrode=3), train("b", [2.0], electrode=4).rescale("ms")]
    recording = si.Recording.from_neo(trains)
    assert recording.spike_times("b").tolist() == [2.0]
    assert recording.units["electrode"].to_dict() == {"a": 3, "b": 4}


def test_segments_are_matched_by_id_and_name_the_epochs():
    block = block_of(
        ("pre", [train("a", [1.5]), train("b", [2.5])]),
        ("post", [train("b", [21.5], 20, 30), train("a", [22.5], 20, 30)]),
    )
    recording = si.Recording.from_neo(block)
    assert recording.spike_times("a").tolist() == [1.5, 22.5]
    assert recording.epochs["post"] == si.Intervals([(20, 30)])
    assert si.binarize(recording, 1.0).n_bins == 20


def test_neo_epochs_with_repeated_labels_and_mixed_units():
    epoch = neo.Epoch([0, 2, 6] * pq.s, [1000, 3000, 500] * pq.ms, np.array(["sws", "run", "sws"]))
    segment = block_of((None, [train("a", [1.5])])).segments[0]
    given = si.Recording.from_neo(segment, epochs=epoch)
    segment.epochs.append(epoch)
    for recording in (given, si.Recording.from_neo(segment)):
        assert recording.epochs["sws"] == si.Intervals([(0, 1), (6, 6.5)])


def test_restarting_clocks_need_offsets():
    block = block_of(("pre", [train("a", [1.5])]), ("post", [train("a", [2.5])]))
    with pytest.raises(si.InputError, match="offsets="):
        si.Recording.from_neo(block)
    recording = si.Recording.from_neo(block, offsets=[0, 1] * pq.min)
    assert recording.spike_times("a").tolist() == [1.5, 62.5]
    assert recording.epochs["post"] == si.Intervals([(60, 70)])


def test_position_is_used_across_segments_only_on_request():
    block = block_of((None, [train(None, [1.5])]), (None, [train(None, [12.5], 10, 20)]))
    with pytest.raises(si.InputError, match="match_by_position"):
        si.Recording.from_neo(block)
    assert si.Recording.from_neo(block, match_by_position=True).n_spikes == 2
    assert si.Recording.from_neo(block.segments[0]).unit_ids == (0,)


def test_repeated_names_and_plain_arrays_are_refused():
    with pytest.raises(si.InputError, match="repeated ids"):
        si.Recording.from_neo([train("a", [1.5]), train("a", [2.5])])
    with pytest.raises(si.InputError, match="from_spike_times"):
        si.Recording.from_neo([np.array([1.5])])


def test_unobserved_time_is_not_silence():
    recording = si.Recording.from_neo([train("a", [1.5, 8.5]), train("b", [2.5], stop=5)])
    with pytest.raises(si.InputError, match="'b' was not being recorded"):
        si.binarize(recording, 1.0)
    assert si.binarize(recording, 1.0, recording.shared_time).n_bins == 5
    assert si.binarize(recording.select(["a"]), 1.0).n_bins == 10
    with pytest.warns(si.SpikeisingWarning, match="20 s outside the recording"):
        assert si.binarize(recording.select(["a"]), 1.0, si.Intervals([(0, 30)])).n_bins == 10


def test_lazy_proxies_are_loaded():
    reader = neo.io.ExampleIO("made-up.fake")
    lazy = si.Recording.from_neo(reader.read_segment(lazy=True))
    eager = reader.read_segment(lazy=False).spiketrains
    assert lazy.n_units == len(eager)
    for times, expected in zip(lazy.trains, eager, strict=True):
        np.testing.assert_allclose(times, expected.rescale("s").magnitude)

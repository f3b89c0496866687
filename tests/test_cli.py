import subprocess
import sys

import pandas as pd
import pytest

import spikeising as si
from spikeising.cli import main
from tests.recordings import SAMPLE


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["spikeising", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def listed(output, heading):
    return [line.split(":")[1].strip() for line in output.splitlines() if line.startswith(heading)]


def test_the_demo_recovers_its_planted_assembly(run):
    code, out, err = run("demo")
    assert (code, err) == (0, "")
    assert listed(out, "Recovered") == listed(out, "Planted")


def test_the_demo_without_replay_reports_none(run):
    code, out, _ = run("demo", "--no-replay")
    assert (code, listed(out, "Recovered")) == (0, ["none"])
    assert pd.read_csv("spikeising-demo/assemblies.csv").empty


def test_replay_writes_its_files(run, tmp_path):
    code, out, _ = run(
        "replay", SAMPLE / "spikes.csv", "--epochs", SAMPLE / "epochs.csv", "--out", "o"
    )
    assert code == 0
    assert "1 reactivated assembly" in out
    assert si.load("o/result.nc").assemblies[0].units == (2, 5, 11, 14, 17)
    assert pd.read_csv("o/assemblies.csv").units.tolist() == ["2 | 5 | 11 | 14 | 17"]
    assert (tmp_path / "o/replay.png").read_bytes().startswith(b"\x89PNG")


def test_unit_names_cannot_become_formulas(run):
    spikes = pd.read_csv(SAMPLE / "spikes.csv")
    spikes.assign(unit="=" + spikes.unit.astype(str)).to_csv("formulas.csv", index=False)
    run("replay", "formulas.csv", "--epochs", SAMPLE / "epochs.csv", "--out", "o")
    assert pd.read_csv("o/assemblies.csv").units[0].startswith("'=2 | =5")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([SAMPLE, "--post", "nap"], "no epoch 'nap'"),
        ([SAMPLE, "--post", "task"], "overlap"),
        ([SAMPLE, "--bin-width", "25"], "'25ms'"),
        ([SAMPLE, "--method", "magic"], "Unknown method"),
        ([SAMPLE, "--epochs", "none.csv"], "does not exist"),
        (["bare.csv"], "give --time-unit or --sampling-rate."),
        (["bare.csv", "--time-unit", "s"], "with --epochs."),
        (["nowhere"], "does not exist"),
    ],
)
def test_bad_input_gives_one_message_and_no_files(run, tmp_path, arguments, cause):
    (tmp_path / "bare.csv").write_text("unit,time\n1,0.5\n")
    code, _, err = run("replay", *arguments, "--out", "o")
    assert code == 1
    assert err.startswith("Error: ")
    assert cause in err
    assert not (tmp_path / "o").exists()


def test_importing_the_package_loads_nothing_heavy():
    check = "import spikeising, sys; print({'numba', 'numpy', 'xarray'} & set(sys.modules))"
    result = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert result.stdout.strip() == "set()"

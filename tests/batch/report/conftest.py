import numpy as np
import pytest

from rngwatch.simulation.catalogue import stream
from tests.batch.burnin.bench import Bench, setup_for

LONG = "usb-Maker_Hardware_Random_Number_Generator_0123456789ABCDEF-if00-port0"


@pytest.fixture(scope="package")
def tray_report():
    """A minute's run, with a unit for each way to fail."""
    fair, size = np.random.default_rng(3).bytes, 2000
    options = {"min_rate": 12_000, "silence_timeout": 2}
    setup = setup_for({"tray/absent": "SN-1"}, options, {"lot": '22"07</style>'}, for_=60)
    bench, biased = Bench(setup), stream("bias-5e-2", 61 * 8 * size, 400_000, seed=1)
    for second in range(61):
        arrivals = {
            "slot-1": fair(size),
            "slot-2": fair(size // 2),
            "slot-3": fair(1200 if 20 < second <= 40 else size),
            LONG: biased[second * size :][:size],
        }
        arrivals |= dict.fromkeys(["clone-1", "clone-2"], fair(size))
        if not 20 < second < 30:
            arrivals["pauses"] = fair(size)
        if second <= 45:
            arrivals["stops"] = fair(size)
        bench.second(**{f"tray/{name}": data for name, data in arrivals.items()})
    return bench.report()


@pytest.fixture(scope="package")
def units(tray_report):
    """The tray's units, by short names."""
    names = (
        unit.stream.removeprefix("tray/").replace(LONG, "biased") for unit in tray_report.units
    )
    return dict(zip(names, tray_report.units, strict=True))

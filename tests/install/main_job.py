"""What a user does first with the installed package: open, filter, normalise, mask and save."""

import importlib.metadata
import importlib.resources
import sys
from pathlib import Path

import numpy as np

import cryokern

assert Path(cryokern.__file__).is_relative_to(sys.prefix)
assert cryokern.__version__ == importlib.metadata.version("cryokern")
assert importlib.resources.files("cryokern").joinpath("py.typed").is_file()

Path("in.star").write_text("data_\nloop_\n_rlnImageName\n3@particles.mrcs\n1@particles.mrcs\n")
with cryokern.open("in.star", stack_dir=sys.argv[1]) as particles:
    radius = 0.4 * particles.shape[-1]
    lowpass = cryokern.Lowpass(12, pixel_size=particles.pixel_size)
    steps = [lowpass, cryokern.Normalize(radius), cryokern.Mask(radius, fill=0)]
    expected = cryokern.process(particles[:], steps, backend="reference")
    for name in "out.mrcs", "out.tif":
        cryokern.save(name, cryokern.process(particles[:], steps), like=particles)
        saved = cryokern.open(name)
        assert np.isclose(saved.pixel_size, particles.pixel_size)
        assert np.abs(saved[:] - expected).max() <= 1e-4
        assert saved[0][0, 0] == 0
        assert saved[0].std() > 0.5
        Path(name).unlink()

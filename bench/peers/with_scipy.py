"""The operations in NumPy and SciPy: float32, BLAS sums, threaded transforms, few temporaries."""

import images
import numpy as np
from arrays import Array, Library, Operation
from images import Box
from scipy import fft, ndimage  # type: ignore[import-not-found, import-untyped, unused-ignore]


def weighted_means(x: Array, weights: Array) -> Array:
    """Row by row, since one float32 sum over a whole map loses too many digits."""
    rows = np.matmul(x.reshape(len(x), len(weights), 1, -1), weights[:, :, None])
    return rows.reshape(len(x), -1).sum(axis=1).reshape(-1, *[1] * (x.ndim - 1))


def make_mask(x: Array) -> Array:
    solid = ndimage.distance_transform_edt(x[0] < images.THRESHOLD) < images.EXTEND
    distances = ndimage.distance_transform_edt(~solid)
    return 1 - images.cosine_edge(distances, 0, images.SOFT_EDGE)[None]


def masks(box: Box) -> tuple[Operation, Operation]:
    """The mask out of place and in place."""
    weights = images.mask_weights(box)
    kept = 1 - weights
    averaging = images.mean_weights(weights).reshape(box.side if box.is_map else 1, -1)

    def blend(x: Array, out: Array) -> Array:
        mean = weighted_means(x, averaging)
        out = np.subtract(x, mean, out=out)
        out *= kept
        out += mean
        return out

    return lambda x: blend(x, None), lambda x: blend(x, x)


class Scipy(Library):
    name = "scipy"

    def operations(self, box: Box) -> dict[str, Operation]:
        mask, mask_in_place = masks(box)
        both = {"mask": mask, "mask-in-place": mask_in_place}
        if box.is_map:
            return both | {"make-mask": make_mask}

        averaging = images.mean_weights(images.background(box).astype(np.float32))[None]
        lowpass, rows = images.lowpass_gains(box), images.cropped_rows(box, box.cropped_side)
        highpass = images.highpass_gains(box, images.HIGHPASS_SHELL)

        def normalize(x: Array) -> Array:
            centred = x - weighted_means(x, averaging)
            centred /= np.sqrt(weighted_means(np.square(centred), averaging))
            return centred

        def filtered(x: Array, gains: Array) -> Array:
            spectra = fft.rfft2(x, workers=-1)
            spectra *= gains
            return fft.irfft2(spectra, box.shape, workers=-1, overwrite_x=True)

        def crop(x: Array) -> Array:
            spectra = fft.rfft2(x, norm="forward", workers=-1)[:, rows, : len(rows) // 2 + 1]
            return fft.irfft2(spectra, norm="forward", workers=-1, overwrite_x=True)

        return both | {
            "normalize": normalize,
            "normalize-mask": lambda x: mask_in_place(normalize(x)),
            "filter": lambda x: filtered(x, highpass),
            "lowpass": lambda x: filtered(x, lowpass),
            "chain": lambda x: mask_in_place(normalize(filtered(x, lowpass))),
            "crop": crop,
            "one-image": mask_in_place,
        }

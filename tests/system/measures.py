"""How good a result is, worked out without the program."""

import numpy as np


def moved(image, rows, columns):
    down, across = np.fft.fftfreq(image.shape[-2])[:, None], np.fft.fftfreq(image.shape[-1])
    return np.fft.ifft2(np.fft.fft2(image) * np.exp(-2j * np.pi * (rows * down + columns * across)))


def misfit(result, frames):
    """By the formula in docs/result.md."""
    height, width = frames.shape[1:]
    residual = 0.0
    for corner, counts in zip(result.positions_px, frames, strict=True):
        r, c = np.rint(corner).astype(int)
        wave = moved(result.probe, corner[0] - r, corner[1] - c) * result.object[r : r + height, c : c + width]
        model = np.fft.fftshift(np.sum(np.abs(np.fft.fft2(wave, norm="ortho")) ** 2, axis=0))
        residual += np.sum((np.sqrt(model) - np.sqrt(counts, dtype=float)) ** 2)
    return residual / frames.sum(dtype=float)


def object_error(result, scan):
    """The relative RMS error of the scanned part, after fitting a complex factor, a small ramp and a small shift."""
    edge = result.probe.shape[-1] // 2 + 4
    inner = np.s_[edge:-edge, edge:-edge]
    truth = scan.object[inner].astype(complex)
    y, x = np.indices(truth.shape) - np.array(truth.shape)[:, None, None] / 2
    shift, ramp = np.zeros(2), np.zeros(2)
    for _ in range(30):  # Gauss-Newton
        whole = moved(result.object, *shift)
        tilt = np.exp(1j * (ramp[0] * y + ramp[1] * x))
        factor = tilt * np.vdot(whole[inner] * tilt, truth) / np.linalg.norm(whole[inner]) ** 2
        image = whole[inner] * factor
        slopes = [(moved(whole, *step) - whole)[inner] * factor / 0.01 for step in ((0.01, 0), (0, 0.01))]
        columns = np.stack([*slopes, 1j * y * image, 1j * x * image]).reshape(4, -1)
        change = np.linalg.solve((columns.conj() @ columns.T).real, (columns.conj() @ (truth - image).ravel()).real)
        shift, ramp = shift + change[:2], ramp + change[2:]
    return np.linalg.norm(image - truth) / np.linalg.norm(truth)

import numpy as np

from edgeclf.optimize.quantize.rounding import WeightEncoding, encode


def test_compensated_rounding_beats_plain_rounding_on_correlated_inputs():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(500, 4)) @ random.normal(size=(4, 32)) + 0.1 * random.normal(size=(500, 32))
    kernel = random.normal(size=(32, 16)).astype(np.float32)
    plain, compensated = (
        np.abs(inputs @ (encode(kernel, WeightEncoding(), table=False, gram=gram).values - kernel)).mean()
        for gram in (None, inputs.T @ inputs)
    )
    assert compensated < plain / 2

"""The greatest errors of tanh and sigmoid at all float32 inputs, for docs/spec/runs.md."""

import numpy as np
import onnx.parser
import onnxruntime
import torch

CHUNK = 2**20
HEADER = '<ir_version: 9, opset_import: ["": 20]>'

for name in ("Tanh", "Sigmoid"):
    text = f"{HEADER} g (float[n] x) => (float[n] y) {{y = {name}(x)}}"
    session = onnxruntime.InferenceSession(onnx.parser.parse_model(text).SerializeToString())
    function, worst = getattr(torch, name.lower()), np.zeros(2)
    for start in range(0, 2**32, CHUNK):
        x = (np.arange(CHUNK, dtype=np.uint32) + start).view(np.float32)
        if np.isfinite(x[0]):  # A chunk has one exponent.
            found = np.stack([session.run(None, {"x": x})[0], function(torch.tensor(x)).numpy()])
            errors = abs(found - function(torch.tensor(x).double()).numpy())
            worst = np.maximum(worst, errors.max(axis=1) * 2**24)
    print(f"{name}, in units of 2^-24: onnxruntime {worst[0]:.3f}, PyTorch {worst[1]:.3f}")

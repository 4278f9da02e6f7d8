"""Writes seeds for tensor_fuzzer into the folder that the argument names."""

import sys
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for kind in ("f2", "f4", "f8", "i1", "u1", "i4", "i8", "b1"):
    array = np.arange(6).reshape(2, 3).astype(kind)
    proto = numpy_helper.from_array(array)
    np.save(folder / f"{kind}.npy", array)
    np.save(folder / f"{kind}-turned.npy", array.astype(">" + kind).T)
    (folder / f"{kind}-raw.pb").write_bytes(proto.SerializeToString())
    typed = helper.make_tensor("x", proto.data_type, array.shape, array.ravel().tolist())
    (folder / f"{kind}-typed.pb").write_bytes(typed.SerializeToString())
external = TensorProto(data_type=TensorProto.FLOAT, dims=[4], data_location=TensorProto.EXTERNAL)
for key, value in {"location": "weights", "offset": "8", "length": "16"}.items():
    external.external_data.add(key=key, value=value)
(folder / "external.pb").write_bytes(external.SerializeToString())

"""A model as an ONNX graph, written from its kernel's formula."""

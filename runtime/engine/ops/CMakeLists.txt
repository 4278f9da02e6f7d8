target_sources(infer_objects PRIVATE
  activation.cpp arithmetic.cpp axes.cpp blocks.cpp branches.cpp conversion.cpp convolution.cpp
  einsum.cpp functions.cpp grid_sample.cpp
  indexing.cpp lines.cpp matrix.cpp movement.cpp normalization.cpp operator.cpp
  padding.cpp pictures.cpp pooling.cpp quantized.cpp reduction.cpp registry.cpp resize.cpp
  shapes.cpp softmax.cpp window.cpp)

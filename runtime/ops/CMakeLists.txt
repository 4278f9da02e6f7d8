target_sources(infer_objects PRIVATE
  activation.cpp arithmetic.cpp axes.cpp conversion.cpp convolution.cpp matrix.cpp movement.cpp
  normalization.cpp operator.cpp padding.cpp pooling.cpp reduction.cpp registry.cpp shapes.cpp
  window.cpp)

target_sources(infer_objects PRIVATE
  batch_norm.cpp channels_last.cpp concatenate_in_place.cpp fold_constants.cpp fold_padding.cpp
  fuse_epilogues.cpp passes.cpp remove_identities.cpp)

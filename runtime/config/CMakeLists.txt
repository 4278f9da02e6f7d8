target_sources(infer_objects PRIVATE
  json.cpp labels.cpp pipelines.cpp presets.cpp recipe.cpp sources.cpp)

// Classifier.
#include <fmt/core.h>

#include <limits>

#include "encoded.h"
#include "options.h"

namespace infer::python {
namespace {

using namespace nb::literals;

/// A file, or an array of pixels.
class Picture {
 public:
  Picture(nb::handle picture, std::string_view order) {
    if (order != "rgb" && order != "bgr") {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("order must be rgb or bgr, not '{}'", order));
    }
    if (PyObject_CheckBuffer(picture.ptr()) != 0) array_.emplace(picture, PyBUF_RECORDS_RO);
    if (!array_ || (*array_)->ndim < 2) {
      file_.emplace(picture);
      return;
    }
    if (!has_dense_rows()) array_.emplace(picture.attr("copy")("C"), PyBUF_RECORDS_RO);
    const View& array = *array_;
    using enum Pixels::Order;
    const bool is_bgr = order == "bgr";
    pixels_ = {static_cast<const std::uint8_t*>(array->buf), side(1), side(0), array->strides[0],
               channels() == 1   ? gray
               : channels() == 3 ? (is_bgr ? bgr : rgb)
                                 : (is_bgr ? bgra : rgba)};
  }

  /// Needs no GIL.
  [[nodiscard]] Tensor prepare(const Classifier& classifier, bool compact) const {
    if (!file_) return compact ? classifier.prepare_compact(pixels_) : classifier.prepare(pixels_);
    const PictureLimits& limits = classifier.setup().limits;
    PictureReader reader = file_->contents ? PictureReader(file_->contents->bytes(), limits)
                                           : PictureReader::open(file_->path, limits);
    return compact ? classifier.prepare_compact(reader) : classifier.prepare(reader);
  }

 private:
  [[nodiscard]] Py_ssize_t channels() const {
    return (*array_)->ndim > 2 ? (*array_)->shape[2] : 1;
  }

  [[nodiscard]] int side(int axis) const {
    constexpr Py_ssize_t most = std::numeric_limits<int>::max();  // Past the library's limit.
    return static_cast<int>(std::min((*array_)->shape[axis], most));
  }

  /// Throws if the array is no picture at all.
  [[nodiscard]] bool has_dense_rows() const {
    const View& array = *array_;
    if (std::string_view(array->format) != "B" || array->ndim > 3 ||
        (channels() != 1 && channels() != 3 && channels() != 4)) {
      throw Error(ErrorCode::bad_image,
                  "pixels must be uint8, of shape (height, width) or (height, width, 1, 3 or 4)");
    }
    return array->strides[1] == channels() && (channels() == 1 || array->strides[2] == 1) &&
           std::abs(array->strides[0]) >= array->shape[1] * channels();
  }

  std::optional<Encoded> file_;
  std::optional<View> array_;
  Pixels pixels_;
};

using SharedClassifier = Exclusive<Classifier>;

nb::object to_python(const Ranking& ranking) {
  if (ranking.error) return python::to_python(*ranking.error);
  nb::list list;
  for (const Prediction& p : ranking.predictions) {
    list.append(call("infer._types", "Prediction", p.index, text(p.label), p.score));
  }
  return list;
}

Tensor input_for(const SharedClassifier& self, nb::handle given, std::string_view order,
                 bool compact = true) {
  const Picture picture(given, order);
  return without_gil([&] { return picture.prepare(self.shared(), compact); });
}

nb::object classify(SharedClassifier& self, nb::handle given, std::string_view order) {
  const Tensor input = input_for(self, given, order);
  const Ranking ranking = self.use([&](Classifier& classifier) {
    return classifier.classify_batch({&input, 1})[0];
  });
  if (ranking.error) throw Error(*ranking.error);
  return to_python(ranking);
}

nb::list classify_batch(SharedClassifier& self, const std::vector<nb::object>& pictures,
                        std::string_view order) {
  std::vector<Ranking> rankings(pictures.size());
  std::vector<Tensor> inputs;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    try {
      inputs.push_back(input_for(self, pictures[i], order));
    } catch (const Error& error) {
      rankings[i].error = error;
    }
  }
  const auto ranked = self.use([&](Classifier& each) { return each.classify_batch(inputs); });
  nb::list results;
  for (auto next = ranked.begin(); const Ranking& failed : rankings) {
    results.append(to_python(failed.error ? failed : *next++));
  }
  return results;
}

nb::object prepare(const SharedClassifier& self, nb::handle given, std::string_view order) {
  return to_array(input_for(self, given, order, /*compact=*/false));
}

nb::list labels(const SharedClassifier& self) {
  nb::list list;
  for (const std::string& label : self.shared().setup().labels) list.append(text(label));
  return list;
}

}  // namespace

void bind_pictures(nb::module_& module) {
  nb::class_<SharedClassifier>(module, "Classifier", "Decodes pictures, and ranks their classes.")
      .def(
          "__init__",
          [](SharedClassifier* self, const Model& model, const nb::kwargs& keywords) {
            ClassifierOptions options;
            set_keywords(options::of_classifier(options), keywords);
            new (self) SharedClassifier(without_gil([&] { return Classifier(model, options); }));
          },
          "model"_a, "options"_a)
      .def("classify", classify, "picture"_a, nb::kw_only(), "order"_a = "rgb",
           "Ranks a path, a file's contents or an array of pixels. The best comes first.")
      .def("classify_batch", classify_batch, "pictures"_a, nb::kw_only(), "order"_a = "rgb",
           "The same in one run. A bad picture has an Error in its place.")
      .def("prepare", prepare, "picture"_a, nb::kw_only(), "order"_a = "rgb",
           "The model's input for a picture, as a batch of one.")
      .def_prop_ro("labels", labels)
      .def_prop_ro(
          "placement",
          [](SharedClassifier& self) {
            return python::to_python(self.use([](Classifier& each) { return each.placement(); }));
          },
          "Where the last picture was classified.");
}

}  // namespace infer::python

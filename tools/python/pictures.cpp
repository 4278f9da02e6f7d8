// Predictor and Classifier.
#include <fmt/core.h>

#include <limits>

#include "encoded.h"
#include "options.h"
#include "options/names.h"

namespace infer::python {
namespace {

using namespace nb::literals;

/// A file, an array of pixels, or an image of Pillow's.
class Picture {
 public:
  Picture(nb::handle given, std::string_view order, const PictureLimits& limits) : limits_(limits) {
    if (order != "rgb" && order != "bgr") {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("order must be rgb or bgr, not '{}'", order));
    }
    const nb::object of_pillow =
        PyObject_CheckBuffer(given.ptr()) != 0
            ? nb::none()
            : call("infer._pictures", "pillow_pixels", given, limits.pixels);
    const nb::handle picture = of_pillow.is_none() ? given : nb::handle(of_pillow);
    if (PyObject_CheckBuffer(picture.ptr()) != 0) array_.emplace(picture, PyBUF_RECORDS_RO);
    if (!array_ || (*array_)->ndim < 2) {
      file_.emplace(picture, limits);
      return;
    }
    if (!has_dense_rows()) array_.emplace(picture.attr("copy")("C"), PyBUF_RECORDS_RO);
    const View& array = *array_;
    using enum Pixels::Order;
    const bool is_bgr = order == "bgr" && of_pillow.is_none();
    pixels_ = {static_cast<const std::uint8_t*>(array->buf), side(1), side(0), array->strides[0],
               channels() == 1   ? gray
               : channels() == 3 ? (is_bgr ? bgr : rgb)
                                 : (is_bgr ? bgra : rgba)};
  }

  /// Calls `use` with Pixels or a PictureReader. Needs no GIL.
  template <typename Use>
  auto with(const Use& use) const {
    if (!file_) return use(pixels_);
    PictureReader reader = file_->open(limits_);
    return use(reader);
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

  PictureLimits limits_;
  std::optional<Encoded> file_;
  std::optional<View> array_;
  Pixels pixels_;
};

template <typename T>
Predictor::Input input_for(const Exclusive<T>& self, nb::handle given, std::string_view order) {
  const Picture picture(given, order, self.shared().setup().limits);
  const Predictor& predictor = self.shared();
  return without_gil([&] {
    return picture.with([&](auto& source) { return predictor.prepare_compact(source); });
  });
}

/// Threads decode side by side, and take turns only for the model, unless that paints.
template <typename T>
Answer answer_for(Exclusive<T>& self, nb::handle given, std::string_view order) {
  const Predictor::Setup& setup = self.shared().setup();
  if (setup.task == ModelTask::mask || setup.task == ModelTask::picture) {
    const Picture picture(given, order, setup.limits);
    return self.use([&](Predictor& predictor) {
      return picture.with([&](auto& source) { return predictor.predict(source); });
    });
  }
  const Predictor::Input input = input_for(self, given, order);
  Answer answer = self.use([&](Predictor& predictor) {
    return std::move(predictor.predict_batch({&input, 1})[0]);
  });
  if (answer.error) throw Error(*answer.error);
  return answer;
}

nb::object predictions_of(const Answer& answer) {
  nb::list list;
  for (const Prediction& p : answer.predictions) {
    list.append(call("infer._types", "Prediction", p.index, text(p.label), p.score));
  }
  return list;
}

nb::object all_of(const Answer& answer) {
  nb::list detections;
  for (const auto& [index, label, score, box] : answer.detections) {
    detections.append(call("infer._types", "Detection", index, text(label), score,
                           nb::make_tuple(box[0], box[1], box[2], box[3])));
  }
  return call("infer._types", "Answer", predictions_of(answer), detections,
              answer.image ? to_array(*answer.image) : nb::none(),
              answer.embedding.empty() ? nb::none() : to_array(answer.embedding));
}

using Convert = nb::object (*)(const Answer&);

template <typename T, Convert convert>
nb::object one(Exclusive<T>& self, nb::handle given, std::string_view order) {
  return convert(answer_for(self, given, order));
}

template <typename T, Convert convert>
nb::list batch(Exclusive<T>& self, const std::vector<nb::object>& pictures,
               std::string_view order) {
  std::vector<nb::object> faults(pictures.size());
  std::vector<Predictor::Input> inputs;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    try {
      inputs.push_back(input_for(self, pictures[i], order));
    } catch (const Error& error) {
      faults[i] = to_python(error);
    } catch (const nb::python_error& error) {
      if (!error.matches(nb::module_::import_("infer._types").attr("Error"))) throw;
      faults[i] = nb::borrow(error.value());
    }
  }
  const auto answers = self.use([&](Predictor& each) { return each.predict_batch(inputs); });
  nb::list results;
  for (auto next = answers.begin(); const nb::object& fault : faults) {
    if (fault) {
      results.append(fault);
      continue;
    }
    const Answer& answer = *next++;
    results.append(answer.error ? to_python(*answer.error) : convert(answer));
  }
  return results;
}

template <typename T>
nb::object prepare(const Exclusive<T>& self, nb::handle given, std::string_view order) {
  const Picture picture(given, order, self.shared().setup().limits);
  const Predictor& predictor = self.shared();
  return to_array(without_gil(
      [&] { return picture.with([&](auto& source) { return predictor.prepare(source); }); }));
}

template <typename T>
nb::list labels(const Exclusive<T>& self) {
  nb::list list;
  for (const std::string& label : self.shared().setup().labels) list.append(text(label));
  return list;
}

/// With what both classes have.
template <typename T>
nb::class_<Exclusive<T>> bind_class(nb::module_& module, const char* name, const char* help) {
  using Shared = Exclusive<T>;
  return nb::class_<Shared>(module, name, help)
      .def(
          "__init__",
          [](Shared* self, const Model& model, const nb::kwargs& keywords) {
            ClassifierOptions options;
            set_keywords(options::of_classifier(options), keywords);
            new (self) Shared(without_gil([&] { return T(model, options); }));
          },
          "model"_a, "options"_a)
      .def("predict", one<T, all_of>, "picture"_a, nb::kw_only(), "order"_a = "rgb",
           "The answer for a path, a file, its contents, an array or a Pillow image.")
      .def("predict_batch", batch<T, all_of>, "pictures"_a, nb::kw_only(), "order"_a = "rgb",
           "The same in one run. A bad picture has an Error in its place. Not for masks and "
           "pictures.")
      .def("prepare", prepare<T>, "picture"_a, nb::kw_only(), "order"_a = "rgb",
           "The model's input for a picture, as a batch of one.")
      .def_prop_ro("task",
                   [](const Shared& self) { return options::name_of(self.shared().setup().task); })
      .def_prop_ro("labels", labels<T>)
      .def_prop_ro(
          "placement",
          [](Shared& self) {
            return to_python(self.use([](Predictor& each) { return each.placement(); }));
          },
          "Where the last picture ran.");
}

}  // namespace

void bind_pictures(nb::module_& module) {
  bind_class<Predictor>(module, "Predictor", "Decodes pictures, and gives any model's answers.");
  bind_class<Classifier>(module, "Classifier", "Decodes pictures, and ranks their classes.")
      .def("classify", one<Classifier, predictions_of>, "picture"_a, nb::kw_only(),
           "order"_a = "rgb", "Ranks the classes of a picture. The best comes first.")
      .def("classify_batch", batch<Classifier, predictions_of>, "pictures"_a, nb::kw_only(),
           "order"_a = "rgb", "The same in one run. A bad picture has an Error in its place.");
}

}  // namespace infer::python

// Classifier and Moderator.
#include <fmt/core.h>

#include <limits>

#include "arrays.h"
#include "options.h"
#include "server/frames.h"

namespace infer::python {
namespace {

using namespace nb::literals;

/// A file, as its path or its contents.
class Encoded {
 public:
  explicit Encoded(nb::handle picture) {
    if (PyObject_CheckBuffer(picture.ptr()) != 0) {
      contents_.emplace(picture);
    } else if (!nb::try_cast(picture, path_)) {
      throw nb::type_error(
          fmt::format("a picture cannot be a {}", nb::inst_name(picture).c_str()).c_str());
    }
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  [[nodiscard]] PictureReader open(const PictureLimits& limits) const {
    return contents_ ? PictureReader(contents_->bytes(), limits)
                     : PictureReader::open(path_, limits);
  }

 private:
  std::filesystem::path path_;
  std::optional<View> contents_;
};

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
  [[nodiscard]] Tensor prepare(const Classifier& classifier) const {
    if (!file_) return classifier.prepare(pixels_);
    PictureReader reader = file_->open(classifier.setup().limits);
    return classifier.prepare(reader);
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

Tensor input_for(const SharedClassifier& self, nb::handle given, std::string_view order) {
  const Picture picture(given, order);
  return without_gil([&] { return picture.prepare(self.shared()); });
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
  return to_array(input_for(self, given, order));
}

nb::list labels(const SharedClassifier& self) {
  nb::list list;
  for (const std::string& label : self.shared().setup().labels) list.append(text(label));
  return list;
}

class Moderator {
 public:
  Moderator(const Model& model, ClassifierOptions options, const server::PolicyOptions& policy)
      : top_(options.top),
        classifier_(without_gil([&] {
          options.top = std::min(options.top, 0);  // A policy needs every class.
          return Classifier(model, options);
        })),
        policy_(make_policies(policy, {&classifier_.shared().setup().labels, 1})[0]) {
    if (policy_.rules.empty()) {
      throw Error(ErrorCode::bad_config,
                  "the model's labels have no default policy; give 'unsafe' or 'policy'");
    }
  }

  nb::object moderate(nb::handle given) {
    const Encoded file(given);
    server::Assessment assessment(file.path().string(), &policy_, top_);
    const std::string json = classifier_.use([&](Classifier& classifier) {
      try {
        PictureReader picture = file.open(classifier.setup().limits);
        server::examine(picture, classifier, assessment);
      } catch (const Error& error) {
        assessment.fail(server::Refusal(error));
      }
      return to_text(assessment.result());
    });
    return call("json", "loads", json);
  }

 private:
  int top_;
  SharedClassifier classifier_;
  server::Policy policy_;
};

}  // namespace

void bind_pictures(nb::module_& module) {
  nb::class_<SharedClassifier>(module, "Classifier", "Decodes pictures, and ranks their classes.")
      .def(
          "__init__",
          [](SharedClassifier* self, const Model& model, const nb::kwargs& keywords) {
            const ClassifierOptions options = classifier_options(keywords);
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

  nb::class_<Moderator>(module, "Moderator", "Judges pictures by a policy.")
      .def(
          "__init__",
          [](Moderator* self, const Model& model, const nb::kwargs& keywords) {
            const auto [options, policy] = moderator_options(keywords);
            new (self) Moderator(model, options, policy);
          },
          "model"_a, "options"_a)
      .def("moderate", &Moderator::moderate, "picture"_a,
           "What `infer moderate --json` says of a path or a file's contents, bad ones included.");
}

}  // namespace infer::python

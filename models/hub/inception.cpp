// InceptionV3, under timm's names.
#include "hub/networks.h"

namespace infer::hub {
namespace {

using Value = Builder::Value;

class Inception {
 public:
  explicit Inception(Builder& builder) : builder_(builder) {}

  Value features() {
    Value x = unpadded(builder_.input(timm_input, "Conv2d_1a_3x3.conv"), "Conv2d_1a_3x3", 2);
    x = shrink(padded(unpadded(x, "Conv2d_2a_3x3", 1), "Conv2d_2b_3x3"));
    x = shrink(unpadded(padded(x, "Conv2d_3b_1x1"), "Conv2d_4a_3x3", 1));
    for (const std::string name : {"Mixed_5b", "Mixed_5c", "Mixed_5d"}) {
      x = mix(x, name, {chain(x, name + ".branch5x5", 2), chain(x, name + ".branch3x3dbl", 3)});
    }
    x = join({unpadded(x, "Mixed_6a.branch3x3", 2), striding_chain(x, "Mixed_6a.branch3x3dbl", 3),
              shrink(x)});
    for (const std::string name : {"Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e"}) {
      x = mix(x, name, {chain(x, name + ".branch7x7", 3), chain(x, name + ".branch7x7dbl", 5)});
    }
    x = join({striding_chain(x, "Mixed_7a.branch3x3", 2),
              striding_chain(x, "Mixed_7a.branch7x7x3", 4), shrink(x)});
    for (const std::string name : {"Mixed_7b", "Mixed_7c"}) {
      const Value one = chain(x, name + ".branch3x3", 1);
      const Value two = chain(x, name + ".branch3x3dbl", 2);
      x = mix(x, name,
              {padded(one, name + ".branch3x3_2a"), padded(one, name + ".branch3x3_2b"),
               padded(two, name + ".branch3x3dbl_3a"), padded(two, name + ".branch3x3dbl_3b")});
    }
    return builder_.pool(x);
  }

 private:
  Value padded(const Value& x, const std::string& name) {
    return builder_.layer(x, {name + ".conv", name + ".bn"});
  }

  Value unpadded(const Value& x, const std::string& name, int64_t stride) {
    return builder_.layer(x, {name + ".conv", name + ".bn", stride, true, Shape(4, 0)});
  }

  Value chain(Value x, const std::string& name, int length) {
    for (int i = 1; i <= length; ++i) x = padded(x, fmt::format("{}_{}", name, i));
    return x;
  }

  Value striding_chain(const Value& x, const std::string& name, int length) {
    return unpadded(chain(x, name, length - 1), fmt::format("{}_{}", name, length), 2);
  }

  Value shrink(const Value& x) {
    return builder_.node("MaxPool", {x}, {{"kernel_shape", Shape{3, 3}}, {"strides", Shape{2, 2}}});
  }

  Value join(const std::vector<Value>& branches) {
    Value all{builder_.node("Concat", branches, {{"axis", int64_t{1}}}).name};
    for (const Value& branch : branches) all.channels += branch.channels;
    return all;
  }

  /// Concatenates `branches` between the 1x1 branch and the pooling branch, which every block has.
  Value mix(const Value& x, const std::string& name, std::vector<Value> branches) {
    const Value blurred = builder_.node(
        "AveragePool", {x},
        {{"kernel_shape", Shape{3, 3}}, {"pads", Shape(4, 1)}, {"count_include_pad", int64_t{1}}});
    branches.insert(branches.begin(), padded(x, name + ".branch1x1"));
    branches.push_back(padded(blurred, name + ".branch_pool"));
    return join(branches);
  }

  Builder& builder_;
};

}  // namespace

std::string timm_inception(Builder& builder, const Json& /*config*/) {
  builder.style.epsilon = 1e-3F;
  return builder.finish(Inception(builder).features(), "fc");
}

}  // namespace infer::hub

#include "infer/hub.h"

namespace infer::hub {

// models/graphs holds offsets into the ImageNet networks' weights, so a new hash needs a new graph.
std::span<const CatalogueEntry> catalogue() {
  static constexpr CatalogueEntry entries[] = {
      {"nsfw", "Apache-2.0", "ViT-Tiny, NSFW or SFW, 384x384, 22 MB",
       "Marqo/nsfw-image-detection-384", "0c26ec22111b83f106d72a55f611ec35962bcb65",
       "6bf2e0f64a1d20169736c2836e3a787b12379fdc08ba87f7d94a7a3d58eeefce"},
      {"mobilenetv2", "Apache-2.0", "MobileNetV2, ImageNet-1k, 224x224, 14 MB",
       "timm/mobilenetv2_100.ra_in1k", "5afa12513b048c79b9147a5d210e9bdc50035481",
       "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e"},
      {"inceptionv3", "Apache-2.0", "InceptionV3, ImageNet-1k, 299x299, 96 MB",
       "timm/inception_v3.tv_in1k", "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
       "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb"},
      {"resnet50", "Apache-2.0", "ResNet-50, ImageNet-1k, 224x224, 102 MB", "timm/resnet50.a1_in1k",
       "767268603ca0cb0bfe326fa87277f19c419566ef",
       "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"},
      {"resnet18", "Apache-2.0", "ResNet-18, ImageNet-1k, 224x224, 47 MB", "timm/resnet18.a1_in1k",
       "491b427b45c94c7fb0e78b5474cc919aff584bbf",
       "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
  };
  return entries;
}

}  // namespace infer::hub

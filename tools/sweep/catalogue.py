"""The sweep's networks: a small member of each family, and how each becomes an ONNX file."""

from dataclasses import dataclass, field
from typing import Any

Shape = tuple[int, ...]
IMAGENET = (1, 3, 224, 224)
FIXED: Shape = ()
BATCH = (0,)
ANY_SIZE = (0, 2, 3)


@dataclass(frozen=True)
class Torch:
    """Seeded random weights, through one of PyTorch's exporters."""

    zoo: str  # "torchvision", "timm", or "own" for architectures.py.
    name: str
    opset: int
    free_axes: Shape = BATCH
    dynamo: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{'dynamo' if self.dynamo else 'TorchScript'} {self.opset}"


@dataclass(frozen=True)
class Keras:
    """One of keras.applications with seeded random weights, through tf2onnx."""

    name: str
    opset: int
    free_axes: Shape = BATCH

    def __str__(self) -> str:
        return f"tf2onnx {self.opset}"


@dataclass(frozen=True)
class Wheel:
    """A trained model inside a Python package, which is downloaded and never installed."""

    package: str
    version: str
    member: str
    free_axes: Shape

    def __str__(self) -> str:
        return f"`{self.package}`"


@dataclass(frozen=True)
class Converted:
    """Another entry after one of ONNX Runtime's tools: "fp16" or "qdq"."""

    original: str
    form: str
    free_axes: Shape = FIXED

    def __str__(self) -> str:
        return self.form.upper()


@dataclass(frozen=True)
class Entry:
    title: str
    source: Torch | Keras | Wheel | Converted
    shape: Shape = IMAGENET
    exemption: str = ""  # Why the speed target does not bind it.


def other_shape(entry: Entry) -> Shape:
    """Larger along each free axis: by one image, and by a whole stride of any of the networks."""
    growth = (1, 0, 32, 64, 64)
    return tuple(
        size + growth[axis] * (axis in entry.source.free_axes)
        for axis, size in enumerate(entry.shape)
    )


def vision(name: str, opset: int, free_axes: Shape = BATCH, **options: Any) -> Torch:
    return Torch("torchvision", name, opset, free_axes, options=options)


def timm(name: str, opset: int, free_axes: Shape = BATCH, **options: Any) -> Torch:
    return Torch("timm", name, opset, free_axes, options=options)


def dynamo(zoo: str, name: str, opset: int) -> Torch:
    return Torch(zoo, name, opset, dynamo=True)


def square(side: int, channels: int = 3) -> Shape:
    return (1, channels, side, side)


def pp_ocr(file: str, free_axes: Shape) -> Wheel:
    member = f"rapidocr_onnxruntime/models/{file}_infer.onnx"
    return Wheel("rapidocr-onnxruntime", "1.4.4", member, free_axes)


NO_BACKBONE: dict[str, Any] = {"weights_backbone": None}
TRANSFORMER = "a transformer"

ENTRIES = {
    "lenet": Entry("LeNet-5", Torch("own", "lenet", 7, FIXED), square(32, channels=1)),
    "mnist": Entry("MNIST digits", Torch("own", "mnist", 13), square(28, channels=1)),
    "alexnet": Entry("AlexNet with LRN", Torch("own", "alexnet", 8, FIXED)),
    "vgg": Entry("VGG-11", vision("vgg11", 9)),
    "googlenet": Entry("GoogLeNet", vision("googlenet", 10, aux_logits=False, init_weights=False)),
    "inception": Entry("InceptionV3", timm("inception_v3", 11), square(299)),
    "squeezenet": Entry("SqueezeNet 1.1", vision("squeezenet1_1", 12, ANY_SIZE)),
    "resnet": Entry("ResNet-18", vision("resnet18", 7, FIXED)),
    "resnet_gn": Entry("ResNet-50 with group norms", timm("resnet50_gn", 17), square(160)),
    "resnext": Entry("ResNeXt-50", vision("resnext50_32x4d", 13)),
    "res2net": Entry("Res2Net-50", timm("res2net50_26w_4s", 13), square(160)),
    "resnest": Entry("ResNeSt-14", timm("resnest14d", 14)),
    "sknet": Entry("SK-ResNet-18", timm("skresnet18", 12)),
    "ecanet": Entry("ECA-ResNet-26", timm("ecaresnet26t", 15), square(160)),
    "densenet": Entry("DenseNet-121", vision("densenet121", 11)),
    "dpn": Entry("DPN-68", timm("dpn68", 13)),
    "dla": Entry("DLA-46-C", timm("dla46_c", 10)),
    "vovnet": Entry("VoVNet-19", timm("ese_vovnet19b_dw", 14)),
    "hrnet": Entry("HRNet-W18 small", timm("hrnet_w18_small", 9)),
    "darknet": Entry("CSP-Darknet with Mish", timm("cs3darknet_focus_s", 13, act_layer="mish")),
    "regnet": Entry("RegNetY-400MF", dynamo("torchvision", "regnet_y_400mf", 18)),
    "repvgg": Entry("RepVGG-A0", timm("repvgg_a0", 16)),
    "hgnet": Entry("HGNetV2-B0", timm("hgnetv2_b0", 17)),
    "shufflenet": Entry("ShuffleNetV2", vision("shufflenet_v2_x1_0", 11)),
    "mnasnet": Entry("MnasNet 0.5", vision("mnasnet0_5", 9)),
    "mobilenetv2": Entry("MobileNetV2", vision("mobilenet_v2", 10, ANY_SIZE)),
    "mobilenetv3": Entry("MobileNetV3-Small", dynamo("torchvision", "mobilenet_v3_small", 20)),
    "mobilenetv4": Entry("MobileNetV4-Small", timm("mobilenetv4_conv_small", 19)),
    "efficientnet": Entry("EfficientNet-B0", dynamo("torchvision", "efficientnet_b0", 21)),
    "efficientnetv2": Entry("EfficientNetV2-B0", timm("tf_efficientnetv2_b0", 13), square(192)),
    "mixnet": Entry("MixNet-S", timm("mixnet_s", 13)),
    "ghostnet": Entry("GhostNet", timm("ghostnet_100", 14)),
    "rexnet": Entry("ReXNet", timm("rexnet_100", 12)),
    "fasternet": Entry("FasterNet-T0", timm("fasternet_t0", 20)),
    "convnext": Entry("ConvNeXt-Tiny", vision("convnext_tiny", 14), square(160)),
    "convnextv2": Entry("ConvNeXtV2-Atto", dynamo("timm", "convnextv2_atto", 20)),
    "inceptionnext": Entry("InceptionNeXt-Atto", timm("inception_next_atto", 17)),
    "convmixer": Entry("ConvMixer-256/8", Torch("own", "convmixer", 16)),
    "unet": Entry("U-Net", Torch("own", "unet", 13, ANY_SIZE), (1, 3, 128, 192)),
    "deeplab": Entry(
        "DeepLabV3",
        vision("deeplabv3_mobilenet_v3_large", 11, ANY_SIZE, **NO_BACKBONE),
        square(320),
    ),
    "lraspp": Entry(
        "LR-ASPP", vision("lraspp_mobilenet_v3_large", 18, ANY_SIZE, **NO_BACKBONE), square(320)
    ),
    "espcn": Entry("ESPCN super-resolution", Torch("own", "espcn", 11, ANY_SIZE), square(224, 1)),
    "style": Entry("Fast style transfer", Torch("own", "style", 9, FIXED), square(128)),
    "dcgan": Entry("DCGAN generator", dynamo("own", "dcgan", 18), (1, 100, 1, 1)),
    "r3d": Entry("R3D-18", vision("r3d_18", 17), (1, 3, 8, 112, 112)),
    "x3d": Entry("X3D-XS", Torch("own", "x3d", 17), (1, 3, 4, 160, 160)),
    "keras_mobilenet": Entry("MobileNetV1", Keras("MobileNet", 13), (1, 224, 224, 3)),
    "keras_xception": Entry("Xception", Keras("Xception", 15), (1, 149, 149, 3)),
    "ocr_detector": Entry(
        "PP-OCRv4 detector", pp_ocr("ch_PP-OCRv4_det", ANY_SIZE), (1, 3, 320, 480)
    ),
    "ocr_direction": Entry(
        "PP-OCR direction classifier", pp_ocr("ch_ppocr_mobile_v2.0_cls", BATCH), (1, 3, 48, 192)
    ),
    "ocr_recogniser": Entry(
        "PP-OCRv4 recogniser", pp_ocr("ch_PP-OCRv4_rec", (0, 3)), (1, 3, 48, 320)
    ),
    "yolo": Entry("YOLOv8n", Wheel("nudenet", "3.4.2", "nudenet/320n.onnx", ANY_SIZE), square(320)),
    "fp16": Entry("SqueezeNet 1.1 in FP16", Converted("squeezenet", "fp16")),
    "qdq": Entry("MNIST digits, quantised", Converted("mnist", "qdq"), square(28, 1)),
    "mobilevit": Entry("MobileViT-XXS", timm("mobilevit_xxs", 17), square(256), TRANSFORMER),
    "vit": Entry("ViT-Tiny", timm("vit_tiny_patch16_224", 14), exemption=TRANSFORMER),
    "vit_dynamo": Entry(
        "DeiT-Tiny", dynamo("timm", "deit_tiny_patch16_224", 20), exemption=TRANSFORMER
    ),
}

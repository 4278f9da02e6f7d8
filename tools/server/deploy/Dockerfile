# An image of the release's tarball. From the top of the checkout, after tools/release:
#   docker build -f tools/server/deploy/Dockerfile -t infer:0.1.0 build/release
#   docker run -p 127.0.0.1:8000:8000 -v "$PWD/my-model:/model:ro" infer:0.1.0 /model/model.onnx
# A model by name is stored in /cache: give that a volume.
# For a GPU, build with --build-arg WITH_CUDNN=1, and run with --gpus all.
FROM debian:12-slim AS unpacked
ARG WITH_CUDNN=""
COPY infer-*-linux-x86_64.tar.gz /infer.tar.gz
# hadolint ignore=DL3008
RUN mkdir /opt/infer /opt/nvidia && tar -xf /infer.tar.gz -C /opt/infer --strip-components 1 \
    && if [ -n "$WITH_CUDNN" ]; then \
      apt-get update && apt-get install --yes --no-install-recommends python3-pip \
      && pip install --no-cache-dir --target /opt/nvidia 'nvidia-cudnn-cu12>=9.10,<10'; \
    fi

FROM debian:12-slim
# Downloads, and the codecs that the tarball leaves to the system.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends \
      ca-certificates libavformat59 libavif15 libcurl4 libheif1 libjxl0.7 libswscale6 \
    && rm -rf /var/lib/apt/lists/* && install -d -o 65532 -g 65532 /cache
COPY --from=unpacked /opt /opt
USER 65532:65532
# A container's own loopback cannot be reached from outside it.
ENV INFER_HOST=0.0.0.0 INFER_CUDA_PATH=/opt/nvidia XDG_CACHE_HOME=/cache
EXPOSE 8000
ENTRYPOINT ["/opt/infer/bin/infer", "serve"]

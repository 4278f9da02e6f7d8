# A CPU image. From the top of the checkout:
#   docker build -f tools/server/deploy/Dockerfile -t infer:0.1.0 .
#   docker run -p 127.0.0.1:8000:8000 -v "$PWD/my-model:/model:ro" infer:0.1.0 /model/model.onnx
# A model by name is stored in /cache: give that a volume.
FROM debian:12-slim AS build
WORKDIR /source
COPY tools/setup tools/setup
RUN tools/setup
COPY CHANGELOG.md CMakeLists.txt LICENSE NOTICE ./
COPY models models
COPY packaging packaging
COPY third_party third_party
COPY runtime runtime
COPY tools tools
RUN cmake -B build -G Ninja -DINFER_CUDA=OFF && cmake --build build \
    && cmake --install build --component runtime --strip --prefix /opt/infer

FROM debian:12-slim
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends \
      ca-certificates libabsl20220623 libavformat59 libavif15 libcurl4 libfmt9 libgif7 libheif1 \
      libjpeg62-turbo libjxl0.7 liblcms2-2 libcsv3 libyaml-cpp0.7 libpng16-16 libprometheus-cpp-core1.0 \
      libseccomp2 libswscale6 libtiff6 libwebpdemux2 \
    && rm -rf /var/lib/apt/lists/* && install -d -o 65532 -g 65532 /cache
COPY --from=build /opt/infer /opt/infer
USER 65532:65532
# A container's own loopback cannot be reached from outside it.
ENV INFER_HOST=0.0.0.0 INFER_DEVICE=cpu XDG_CACHE_HOME=/cache
EXPOSE 8000
ENTRYPOINT ["/opt/infer/bin/infer", "serve"]

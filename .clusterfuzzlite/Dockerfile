FROM gcr.io/oss-fuzz-base/base-builder:v1
RUN apt-get update && apt-get install -y --no-install-recommends \
    bison bzip2 curl flex make patch perl pkg-config zip
COPY . $SRC/tbmfuzz
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/tbmfuzz

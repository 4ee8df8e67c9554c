# Kindling with Java, Python and a Spark. From the top of the checkout:
#   docker build -f packaging/docker/Dockerfile -t kindling .
FROM debian:12 AS build
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
WORKDIR /source
COPY . .
RUN cp -rL "$(scripts/setup.sh)" /opt/spark
# Debian 12 has neither GCC 16 nor CMake 4.4. conda-forge's compiler is pointed at Debian's
# libraries, and loses the specs that would have the programs search its own folder.
RUN create="micromamba create --yes --override-channels --channel conda-forge --prefix" \
    && $create /opt/gcc "gxx_impl_linux-$(uname -m | sed s/x86_//)=16" \
    && rm /opt/gcc/lib/gcc/*/*/specs \
    && $create /opt/cmake cmake=4.4
RUN gnu=/opt/gcc/bin/$(uname -m)-conda-linux-gnu \
    && export CC="$gnu-gcc --sysroot=/" CXX="$gnu-g++ --sysroot=/" PATH="$PATH:/opt/cmake/bin" \
    && cmake --preset release -DKINDLING_TESTS=OFF \
    && cmake --build --preset release --target package

FROM debian:12-slim
COPY --from=build /opt/spark /opt/spark
RUN --mount=from=build,source=/source/build/release/packages,target=/packages \
    apt-get update \
    && apt-get install --yes --no-install-recommends /packages/kindling_*.deb \
       ca-certificates openjdk-17-jre-headless procps python3 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o kindling -g kindling -m 700 /var/lib/kindling/keys \
    && echo "spark.kindling.keys.dir /var/lib/kindling/keys" >>/etc/kindling/spark-defaults.conf
ENV SPARK_HOME=/opt/spark SPARK_WORKER_DIR=/var/lib/kindling/work
USER kindling
WORKDIR /var/lib/kindling
EXPOSE 6066 7077 8080 8081
CMD ["kindling-master"]

# From the repository's root: docker build -f deploy/Dockerfile -t oncely .
# Set ONCELY_REGISTRY to run it. The image listens on 0.0.0.0, where there is no default registry.
FROM debian:12-slim AS build
COPY . /src
RUN /src/run --version

FROM debian:12-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates libcsv3 libcurl4 libfmt9 \
    libhiredis0.14 libmariadb3 libpq5 libprometheus-cpp-core1.0 libspdlog1.10 libsqlite3-0 \
    libssl3 libsimdjson14 libtomlplusplus3 libzookeeper-mt2 \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/build/release/bin/oncely /usr/local/bin/oncely
USER 65534:65534
ENV ONCELY_HTTP=0.0.0.0:8080 ONCELY_RESP=0.0.0.0:6380
EXPOSE 8080 6380
ENTRYPOINT ["oncely"]
CMD ["serve"]

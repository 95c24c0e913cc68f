FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl spirv-tools glslang-tools \
    && rm -r /var/lib/apt/lists/*
COPY --from=build /source/target/release/spirv-review /usr/local/bin/
# The key to the stored forge tokens and webhook secrets is kept here, unless SPIRV_REVIEW_SECRET_KEY is set.
ENV SPIRV_REVIEW_DATA_DIR=/var/lib/spirv-review
RUN install -d -o nobody "$SPIRV_REVIEW_DATA_DIR"
VOLUME /var/lib/spirv-review
USER nobody
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=30s CMD ["curl", "-fsS", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["spirv-review"]
CMD ["serve", "--listen", "0.0.0.0:8080"]

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make deb VERSION="$VERSION"

FROM debian:bookworm-slim
# The package names its own dependencies, and makes the user. tini reaps the guests' processes.
# hadolint ignore=DL3008
RUN --mount=from=build,source=/src/bin,target=/packages \
    apt-get update \
    && apt-get install -y --no-install-recommends tini /packages/certus_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && sed -i 's/^listen: .*/listen: 0.0.0.0:8080/' /etc/certus/server.yaml
USER certus
ENV CERTUS_CONFIG=/etc/certus/server.yaml CERTUS_DATA=/var/lib/certus CERTUS_CACHE=/var/cache/certus
VOLUME ["/var/lib/certus", "/var/cache/certus"]
EXPOSE 8080
ENTRYPOINT ["tini", "--", "certus"]
CMD ["serve"]
